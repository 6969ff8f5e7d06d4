"""Simulated threads and processes on a simulated clock. One thread runs at a time, until it waits."""

import heapq
from itertools import count

from greenlet import GreenletExit, getcurrent, greenlet


class Process:
    """Its threads are killed, frozen and cut off from the network together."""

    def __init__(self, name):
        self.name = name
        self.dead = False
        self.frozen_until = self.cut_off_until = 0.0
        self.awake_clock = None


class Scheduler:
    def __init__(self, random):
        self.random, self.now = random, 0.0
        self.outside = Process("outside")
        """It holds the user, the faults and the checks, and no fault strikes it."""
        self.processes, self.trace = [], []
        self._loop, self._threads = getcurrent(), []
        self._queue, self._order = [], count()
        self._closed = False

    @property
    def process(self):
        return getattr(getcurrent(), "process", self.outside)

    def log(self, *words, by=None):
        self.trace.append((self.now, (by or self.process).name, *words))

    def new_process(self, kind):
        self.processes.append(Process(f"{kind}#{len(self.processes)}"))
        return self.processes[-1]

    def spawn(self, work, process=None, delay=0.0):
        thread = greenlet(work, self._loop)
        thread.process = process or self.process
        self._threads.append(thread)
        self.wake(thread, delay)
        return thread

    def wake(self, thread, delay=0.0):
        """The jitter lets the seed decide the order of threads that are due together. It cancels any earlier call."""
        thread.ticket = next(self._order)
        heapq.heappush(self._queue, (self.now + delay + self.random.random() / 5000, thread.ticket, thread))

    def sleep(self, seconds=None):
        """Returns after `seconds`, or when another thread wakes this one."""
        if self._closed:
            raise GreenletExit
        if seconds is not None:
            self.wake(getcurrent(), seconds)
        self._loop.switch()

    def run(self, main):
        """Returns when `main` does. An error that any thread lets through is raised here."""
        first = self.spawn(main)
        while not first.dead:
            due, ticket, thread = heapq.heappop(self._queue)
            if ticket != thread.ticket or thread.process.dead:
                continue
            self.now = due
            if thread.process.frozen_until > due:
                self.wake(thread, thread.process.frozen_until - due)
            else:
                thread.switch()

    def close(self):
        """A killed thread runs no clean-up code until now, when everything has been checked."""
        self._closed = True
        for thread in self._threads:
            thread.throw()
