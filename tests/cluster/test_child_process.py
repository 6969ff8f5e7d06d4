from contextlib import closing

import pytest

from qarena.cluster.child_process import ChildProcess
from qarena.cluster.process_reaper import members
from qarena.core.errors import InputError, QarenaError
from tests.live_runs import until


def run(code):
    """The child executes `code`, with `parent` among its names."""
    return closing(ChildProcess(Script(code), advice="try again"))


class Script:
    """It is pickled as a call of `eval`, because the child cannot import the tests."""

    def __init__(self, code):
        self.code = code

    def __reduce__(self):
        return eval, (f"lambda parent: exec({self.code!r})",)


def test_printing_does_not_disturb_messages_and_an_error_keeps_its_kind():
    code = "print('noise'); parent.send(parent.connection.recv() + 1); import qarena; raise qarena.InputError('no')"
    with run(code) as child:
        child.send(1)
        assert child.receive() == 2
        with pytest.raises(InputError, match=r"^no$"):
            child.receive()


def test_a_child_that_dies_is_reported_with_its_last_output():
    code = "import os; print('last words', flush=True); os._exit(7)"
    with run(code) as child, pytest.raises(QarenaError, match=r"code 7: try again\. last words"):
        child.receive()


def test_closing_ends_a_busy_child_and_all_that_it_started():
    code = """
import subprocess
parent.exit_on_disconnect()
sleeper = subprocess.Popen(["sleep", "600"])
parent.send(parent.scratch)
sleeper.wait()
"""
    with run(code) as child:
        scratch = child.receive()
        assert scratch.exists() and members(child.pid)
    until(lambda: not members(child.pid) and not scratch.exists())
