import threading
from contextlib import contextmanager

import numpy as np
import pytest

from qarena.core import watchdog as module
from qarena.core.threads import in_background
from qarena.core.watchdog import Watch, Watchdog
from tests.actors.helpers import FakeClock


@contextmanager
def stuck_in(watch):
    entered, released = threading.Event(), threading.Event()

    def work():
        with watch:
            entered.set()
            released.wait()

    future = in_background(work)
    entered.wait()
    yield
    released.set()
    future.result()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "_is_compiling", lambda: False)
    return FakeClock()


def faults(watchdog, clock, seconds, each_second=lambda: None):
    found = []
    for _ in range(seconds):
        clock.now += 1
        each_second()
        found.append(watchdog.fault())
    return [str(fault) for fault in found if fault]


def test_a_long_call_is_a_hang_only_once_its_scratch_stops_changing(clock):
    watchdog, scratch = Watchdog("nim", 10, clock), np.zeros(1)
    with stuck_in(Watch("nim", scratch)):
        assert faults(watchdog, clock, 100, lambda: scratch.fill(clock.now)) == []
        assert faults(watchdog, clock, 5) == []
        [fault] = faults(watchdog, clock, 100)
    assert fault.startswith("the rules of nim made no move for 10 s")


def test_compiling_is_not_a_hang(clock, monkeypatch):
    monkeypatch.setattr(module, "_is_compiling", lambda: True)
    watchdog = Watchdog("nim", 10, clock)
    with stuck_in(Watch("nim")):
        assert faults(watchdog, clock, 100) == []


def test_another_game_or_an_earlier_run_is_not_blamed(clock):
    other = Watchdog("othello", 10, clock)
    with stuck_in(Watch("nim")):
        assert faults(other, clock, 100) == faults(Watchdog("nim", 10, clock), clock, 100) == []


def test_a_process_looks_after_the_threads_that_no_run_does(clock):
    process, run = Watchdog(None, 10, clock), Watchdog("nim", 10, clock)
    with stuck_in(Watch("nim")):
        assert faults(process, clock, 100) == []
    with Watch("nim"):
        assert faults(run, clock, 100) == []
        assert len(faults(process, clock, 100)) == 1
