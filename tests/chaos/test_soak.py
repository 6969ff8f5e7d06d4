"""A long run under random faults and steady queries. `QARENA_SOAK=5m` sets its length, 30 minutes by default."""

import os
import random
import signal
import threading
import time
from contextlib import suppress
from statistics import median

import psutil
import pytest
import redis

import qarena
from qarena.cluster.process_reaper import members
from qarena.core.units import parse_duration
from qarena.runs.table_reader import open_table
from qarena.store.redis.client import connect
from qarena.store.redis.table import Table
from tests.live_runs import advancing, first_move_visits, kill, task_when, until

pytestmark = pytest.mark.soak

SECONDS = parse_duration(os.environ.get("QARENA_SOAK", "30m"))
SECONDS_A_FAULT = 20
WORKING_SHARE = 0.12
SETTINGS = {"tictactoe.preset": "classic", "tuples": "0123 4567", "checkpoint_every": "15s", "tournament_share": 0.02}


class Soak:
    def __init__(self, run, server):
        self.run, self.server = run, server
        self.driver = run.status().owner.pid
        self.random = random.Random(0)
        self.over = threading.Event()
        self.table = Table(connect(server.url), run.name, "tictactoe", ())
        self.sources = {}
        self.faults, self.answers, self.memory = [], 0, []

    def workers(self):
        return [worker.pid for task in self.run.status().tasks.values() for worker in task.workers]

    def hold_back(self):
        """Keeps the workers stopped for most of each half second, so that the soak leaves the machine usable."""
        while not self.over.is_set():
            workers = [process for process in members(self.driver) if self._is_worker(process)]
            for number, share in ((signal.SIGSTOP, 1 - WORKING_SHARE), (signal.SIGCONT, WORKING_SHARE)):
                for worker in workers:
                    with suppress(psutil.Error):
                        worker.send_signal(number)
                time.sleep(share / 2)

    @staticmethod
    def _is_worker(process):
        with suppress(psutil.Error):  # a young one is left to start
            return "WorkerActor" in process.name() + "".join(process.cmdline()) and sum(process.cpu_times()[:2]) > 3.5
        return False

    def kill_a_worker(self):
        with suppress(IndexError, ProcessLookupError):
            kill(self.random.choice(self.workers()))

    def scale(self):
        self.run.scale(self.random.choice([1, 2]), "tictactoe")

    def freeze_redis(self):
        with self.server.frozen():
            time.sleep(self.random.uniform(1, 10))

    def drop_connections(self):
        with redis.from_url(self.server.url) as client:
            client.client_kill_filter(_type="normal")

    def delete_a_segment(self):
        with redis.from_url(self.server.url) as client, suppress(IndexError):
            client.delete(self.random.choice(client.keys("*:snapshot:*")))

    def restart_redis(self):
        self.server.restart()

    def kill_the_coordinator(self):
        with suppress(ProcessLookupError):
            kill(self.run.status().coordinator.pid)

    def strike(self, late):
        """In the second half the coordinator and Redis are left alive, or a leak in them could not show."""
        faults = [self.kill_a_worker, self.scale, self.freeze_redis, self.drop_connections, self.delete_a_segment]
        fault = self.random.choice(faults if late else [*faults, self.restart_redis, self.kill_the_coordinator])
        self.faults.append(fault.__name__)
        fault()

    def query(self):
        """An answer may be refused while a table is being restored, but never be wrong."""
        assert self.run.status().active
        with suppress(qarena.QarenaError):
            before = self.table.state()
            (start,) = self.sources["tictactoe"].query(["start"])
            after = self.table.state()
            (corner,) = self.sources["2048"].query(["2,0,0,0/0,0,0,0/0,0,0,0/0,0,0,2"])
            assert all(0 <= action.q <= 1 for action in start.actions)
            assert 0 < corner.value < 10**6
            if before.generation == after.generation and self.sources["tictactoe"].live:
                assert before.stats.episodes <= sum(action.visits for action in start.actions) <= after.stats.episodes
                self.answers += 1

    def weigh(self):
        """Workers come and go, so only the largest counts."""
        sizes = {True: [0], False: [0]}
        for process in [*members(self.driver), psutil.Process(self.server.process.pid)]:
            with suppress(psutil.Error):
                if "IDLE" not in process.name():
                    sizes["Worker" in process.name()].append(process.memory_info().rss)
        self.memory.append(sum(sizes[False]) + max(sizes[True]))


def test_training_goes_on_under_random_faults(redis_server, tmp_path):
    run = qarena.train(
        "tictactoe", "2048", time="30d", threads=1, set=SETTINGS, runs=tmp_path, redis=redis_server.url, detach=True
    )
    soak = Soak(run, redis_server)
    holder = threading.Thread(target=soak.hold_back)
    try:
        for game in ("tictactoe", "2048"):
            task_when(run, lambda task: task.checkpoint, game)
            soak.sources[game] = open_table(run.folder, game)
        holder.start()
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < SECONDS:
            if elapsed > SECONDS_A_FAULT * len(soak.faults):
                soak.strike(late=elapsed > SECONDS / 2)
            soak.query()
            soak.weigh()
            time.sleep(1)
    finally:
        soak.over.set()
        with suppress(RuntimeError):
            holder.join()
        with suppress(AssertionError):
            advancing(run)
        status = run.stop()

    assert (status.state, status.error) == ("stopped", None)
    assert first_move_visits(run) == status.tasks["tictactoe"].episodes
    until(lambda: not members(soak.driver))
    quarter = len(soak.memory) // 4
    third, last = median(soak.memory[-2 * quarter : -quarter]), median(soak.memory[-quarter:])
    print(f"{len(soak.faults)} faults, {soak.answers} answers, memory {third / 1e6:.0f} then {last / 1e6:.0f} MB")
    assert soak.answers > len(soak.memory) / 2
    assert last < third * 1.05
