import os
import re
import signal
from contextlib import closing

import psutil
import pytest

from qarena.core.containment import Container, Ended, on_fault, suspect, tell
from qarena.core.errors import InputError, RulesFault
from qarena.core.watchdog import Watch
from tests.live_runs import until

cleaned = []


def note(*arguments):
    cleaned.append(arguments)


def rules(fault):
    suspect("the rules of nim", "evidence")
    on_fault(note, "run")
    with Watch("nim"):
        if fault == "raise":
            raise KeyError(3)
        if fault == "hold the GIL":
            re.fullmatch("(a+)+b", "a" * 99)
        os.kill(os.getpid(), getattr(signal, fault))


def report(variable):
    tell(os.getcwd())  # noqa: PTH109
    if variable not in os.environ:
        raise InputError("not set")
    return os.environ[variable]


@pytest.fixture
def container():
    with closing(Container()) as container:
        yield container


def test_each_call_runs_in_the_callers_surroundings(container, tmp_path, monkeypatch):
    told = []
    with pytest.raises(InputError, match="not set"):
        container.call(report, "HEAPS", listen=told.append)
    monkeypatch.setenv("HEAPS", "4")
    monkeypatch.chdir(tmp_path)
    assert container.call(report, "HEAPS", listen=told.append) == "4"
    assert told[1] == str(tmp_path) != told[0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("SIGSEGV", r"crashed \(SIGSEGV\)"),
        ("SIGABRT", r"crashed \(SIGABRT\)"),
        ("raise", "raised KeyError: 3"),
        ("hold the GIL", "made no move"),
    ],
)
def test_a_fault_is_blamed_on_the_suspect(container, monkeypatch, fault, words):
    monkeypatch.setenv("QARENA_STALL_LIMIT", "0.5s" if fault == "hold the GIL" else "1h")
    with pytest.raises(RulesFault, match=f"the rules of nim {words}") as raised:
        container.call(rules, fault)
    assert container.suspects == {"the rules of nim": "evidence"}
    container.clean_up(raised.value)
    assert cleaned.pop() == ("run", raised.value)


def test_a_kill_is_not_a_crash(container):
    with pytest.raises(Ended, match="code -9"):
        container.call(rules, "SIGKILL")


def start_another():
    inner = Container()
    tell(inner.call(os.getpid))
    os.kill(os.getpid(), signal.SIGKILL)


def test_the_process_ends_with_its_parent(container):
    told = []
    with pytest.raises(Ended):
        container.call(start_another, listen=told.append)
    until(lambda: not psutil.pid_exists(told[0]) or psutil.Process(told[0]).status() == psutil.STATUS_ZOMBIE)
