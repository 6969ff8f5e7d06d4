import secrets
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from qarena.cluster.precompiler import Precompiler
from tests.learning.helpers import make_task
from tests.live_runs import until

NIM = Path(__file__).parents[2] / "examples" / "nim.py"
WITHOUT_COMPILING = """
import sys
from qarena.actors.evaluator import compile_evaluations
from qarena.core.jit.linking import KernelLibrary
from qarena.learning.task import Task, TaskSpec

KernelLibrary.finalize = lambda library: sys.exit(f"{library.name} is compiled again")
task = Task(TaskSpec.model_validate_json(sys.argv[1]))
"""


def children():
    return set(psutil.Process().children())


@pytest.fixture
def task(tmp_path):
    """A game that has never been compiled."""
    (tmp_path / "new.py").write_text(
        NIM.read_text().replace("return state == 0", f"return state in (0, -{secrets.randbits(60)})")
    )
    return make_task(f"{tmp_path / 'new.py'}:Nim")


def compile_ahead(tasks, **options):
    before = children()
    with closing(Precompiler(tasks, **options)) as precompiler:
        [process] = children() - before
        precompiler.note_training()
        until(lambda: process.status() == psutil.STATUS_ZOMBIE)


def run_without_compiling(task, code):
    command = [sys.executable, "-c", WITHOUT_COMPILING + code, task.spec.model_dump_json()]
    return subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.slow
def test_actors_find_what_has_been_compiled_for_them_and_a_later_run_starts_no_process(task, tmp_path):
    (tmp_path / "first.py").write_text(NIM.read_text())
    compile_ahead([make_task(f"{tmp_path / 'first.py'}:Nim"), task], evaluated=[task.name])
    assert not run_without_compiling(task, "task.algorithm.learner([0], 1); compile_evaluations(task)")
    before = children()
    with closing(Precompiler([task])):
        assert children() == before


@pytest.mark.slow
@pytest.mark.parametrize("evaluated", [True, False])
def test_beside_a_run_in_process_it_compiles_the_evaluations_if_there_are_any(task, evaluated):
    compile_ahead([task], evaluated=[task.name] * evaluated, in_process=True)
    assert ("is compiled again" in run_without_compiling(task, "compile_evaluations(task)")) != evaluated


def test_closing_it_ends_its_process(task, tmp_path):
    (tmp_path / "other.py").write_text(NIM.read_text())
    before = children()
    with closing(Precompiler([make_task(f"{tmp_path / 'other.py'}:Nim"), task])):
        [process] = children() - before
    assert not process.is_running()
