"""Gives the product simulated time, threads and random names, in place of the standard library's."""

import concurrent.futures
import queue
import secrets
import sys
import threading
import time
from collections import deque
from functools import partial
from types import SimpleNamespace

from greenlet import getcurrent

from qarena.core import clock
from qarena.store.redis import run_record

_PACKAGES = ("qarena.actors", "qarena.store", "qarena.core.clock", "qarena.runs", "tenacity")
_EPOCH = 1_800_000_000
_PROCESSOR_SHARE = 0.1
_real_awake_clock = clock._process_clock
_start_awake_clock = _real_awake_clock.__wrapped__


class Event:
    def __init__(self, scheduler):
        self._scheduler, self._set, self._waiting = scheduler, False, []

    def is_set(self):
        return self._set

    def set(self):
        self._set = True
        for thread in self._waiting:
            self._scheduler.wake(thread)

    def wait(self, timeout=None):
        if not self._set:
            self._waiting.append(getcurrent())
            self._scheduler.sleep(timeout)
            self._waiting.remove(getcurrent())
        return self._set


class Future(concurrent.futures.Future):
    def __init__(self, scheduler):
        super().__init__()
        self.ended = Event(scheduler)
        self.add_done_callback(lambda future: future.ended.set())

    def result(self):
        self.ended.wait()
        return super().result()

    def exception(self):
        self.ended.wait()
        return super().exception()


class Queue:
    def __init__(self, scheduler):
        self._scheduler, self._items, self._filled = scheduler, deque(), Event(scheduler)

    def put(self, item):
        self._items.append(item)
        self._filled.set()

    def get(self):
        while not self._items:
            self._filled = Event(self._scheduler)
            self._filled.wait()
        return self._items.popleft()


class RLock:
    def __init__(self, scheduler):
        self._scheduler, self._holders = scheduler, []

    def __enter__(self):
        while self._holders and self._holders[0] is not getcurrent():
            self._scheduler.sleep(0.001)
        self._holders.append(getcurrent())

    def __exit__(self, *_):
        self._holders.pop()


def _only_on_this_thread(simulated, real):
    """Real threads that earlier tests have left, such as the one that reads the awake clock, keep the real function."""
    thread = threading.get_ident()
    return lambda *arguments: (simulated if threading.get_ident() == thread else real)(*arguments)


class Runtime:
    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.clock_offset = 0.0
        """The seconds by which the time of day has been set forward."""

    def time_of_day(self):
        return _EPOCH + self._scheduler.now + self.clock_offset

    def install(self, patch):
        """Only the product's own names for these things change, so pytest keeps the real ones."""
        scheduler = self._scheduler
        clocks = {
            "time": self.time_of_day,
            "monotonic": lambda: scheduler.now,
            "thread_time": lambda: scheduler.now * _PROCESSOR_SHARE,
            "process_time": lambda: scheduler.now,
            "sleep": scheduler.sleep,
        }
        clocks = {name: _only_on_this_thread(simulated, getattr(time, name)) for name, simulated in clocks.items()}
        threads = {"Thread": self._thread, "Event": partial(Event, scheduler), "RLock": partial(RLock, scheduler)}
        substitutes = {
            "time": (time, SimpleNamespace(**vars(time) | clocks)),
            "threading": (threading, SimpleNamespace(**vars(threading) | threads)),
            "secrets": (secrets, SimpleNamespace(token_hex=lambda size: scheduler.random.randbytes(size).hex())),
            "Future": (concurrent.futures.Future, partial(Future, scheduler)),
            "wait": (concurrent.futures.wait, lambda futures, timeout: futures[0].ended.wait(timeout)),
            "SimpleQueue": (queue.SimpleQueue, partial(Queue, scheduler)),
        }
        for module in [module for name, module in sys.modules.items() if name.startswith(_PACKAGES)]:
            for name, (real, simulated) in substitutes.items():
                if vars(module).get(name) is real:
                    patch.setattr(module, name, simulated)
        patch.setattr(clock, "_process_clock", _only_on_this_thread(self._awake_clock, _real_awake_clock))
        run_record._await_renewal.cache_clear()

    def _thread(self, target, args=(), **_):
        return SimpleNamespace(start=partial(self._scheduler.spawn, partial(target, *args)))

    def _awake_clock(self):
        process = self._scheduler.process
        process.awake_clock = process.awake_clock or _start_awake_clock()
        return process.awake_clock
