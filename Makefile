PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FOLDERS := core games learning arena store actors cluster web cli
TYPED := build/typed

.PHONY: train test chaos lint install

train: install  ## Train all four games for a minute; ARGS="2048 --time 2m" for another job.
	$(BIN)/qarena train $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

chaos: install  ## The long fault tests.
	$(BIN)/pytest -m chaos $(ARGS)

# mypy cannot follow setuptools' folder mapping, so it reads a tree of links laid out as the package installs.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TYPED) && mkdir -p $(TYPED)/qarena
	ln -s $(addprefix ../../../,$(FOLDERS) $(wildcard api/*.py)) $(TYPED)/qarena/
	MYPYPATH=$(TYPED) $(BIN)/mypy -p qarena

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
