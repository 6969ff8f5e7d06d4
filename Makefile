PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A run is many processes, and each would compile every module that it imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test test-slow soak lint install develop pins

train: install  ## Train all four games for a minute; ARGS="2048 --time 2m" for another job.
	@$(BIN)/qarena train $(ARGS)

# Tests of faults mostly wait, so three processes keep two cores busy.
test: develop
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

test-slow: develop
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m slow $(ARGS)

soak: develop  ## Half an hour of real faults, and 10,000 simulated schedules.
	$(BIN)/pytest -m soak $(ARGS)

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pins: install  ## After a change to the dependencies.
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

install: $(VENV)/installed
develop: $(VENV)/developing

# uv is several times quicker. pip is there for a package index that only pip's own settings name.
add = $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt $(2) --editable "$(1)" \
	|| $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable "$(1)"

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "qarena needs Python 3.11 to 3.14: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing qarena into $(VENV)"
	@$(call add,.,--compile-bytecode)
	@$(BIN)/python -m compileall -q qarena actors cluster store
	@touch $@

$(VENV)/developing: $(VENV)/installed
	@echo "Installing the development tools into $(VENV)"
	@$(call add,.[dev])
	@touch $@
