"""What works without Ray uses no name that Windows lacks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live_runs import command_json

BOT = Path(__file__).parents[1] / "released" / "samples" / "exact.qarena"
AS_WINDOWS = {"PYTHONPATH": str(Path(__file__).parent / "as_windows")}
PROGRAM = """
import sys
import qarena

for name in qarena.__all__:
    getattr(qarena, name)
print(qarena.load_agent(sys.argv[1]).act("XX.OO....", time="20ms"))
"""


def python(*arguments):
    line = [sys.executable, "-c", *arguments]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | AS_WINDOWS, check=False)


@pytest.mark.parametrize("use", ["import resource", "import signal; signal.SIGBUS", "from mmap import MAP_PRIVATE"])
def test_the_names_are_hidden(use):
    assert python(f"__name__ = 'qarena.any'; {use}").returncode == 1
    assert python(use).returncode == 0


def test_a_shipped_bot_plays():
    done = python(PROGRAM, BOT)
    assert done.stdout == "2\n", done.stderr


@pytest.mark.slow
def test_a_run_trains_in_process_and_answers(tmp_path):
    options = {"env": os.environ | AS_WINDOWS, "cwd": tmp_path}
    assert command_json("train", "ttt", "--episodes=20k", "--in-process", "--name=a", **options)["state"] == "finished"
    assert command_json("query", "a", "ttt", "XX.OO....", **options)["best"] == "2"
