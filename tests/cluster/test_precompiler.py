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
WORKER_THAT_CANNOT_COMPILE = """
import sys
from qarena.core.jit.linking import KernelLibrary
from qarena.learning.task import Task, TaskSpec

KernelLibrary.finalize = lambda library: sys.exit(f"{library.name} is compiled again")
Task(TaskSpec.model_validate_json(sys.argv[1])).algorithm.learner([0], 1)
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


@pytest.mark.slow
def test_a_learner_finds_what_has_been_compiled_for_it_and_a_later_run_starts_no_process(task):
    before = children()
    with closing(Precompiler([task])):
        [process] = children() - before
        until(lambda: process.status() == psutil.STATUS_ZOMBIE)
    subprocess.run([sys.executable, "-c", WORKER_THAT_CANNOT_COMPILE, task.spec.model_dump_json()], check=True)
    with closing(Precompiler([task])):
        assert children() == before


def test_closing_it_ends_its_process(task, tmp_path):
    (tmp_path / "other.py").write_text(NIM.read_text())
    before = children()
    with closing(Precompiler([make_task(f"{tmp_path / 'other.py'}:Nim"), task])):
        [process] = children() - before
    assert not process.is_running()
