"""The slower faults on one machine. The quick ones are in tests/cluster/test_faults.py."""

import os
import signal
import socket
import time
from contextlib import suppress

import pytest
import redis

import qarena
from qarena.cluster.process_reaper import members
from tests.cluster.test_faults import stop_and_count
from tests.live_runs import (
    COUNTING,
    NIM,
    advancing,
    ended,
    first_move_visits,
    gone,
    kill,
    playing,
    task_when,
    until,
    warned,
)
from tests.store.redis.test_faults import ReplyDropper

pytestmark = pytest.mark.slow

UPLOAD, COMMIT = b"\r\nMSET\r\n", b"overdrawn"


class Ambush(ReplyDropper):
    """Kills `victim` as soon as a request with `sign` in it has gone on to Redis, and before the reply comes."""

    victim, sign = None, b""

    def _pass(self, source, sink, is_reply):
        with suppress(OSError), source:
            while data := source.recv(2**20):
                victim = self.victim if not is_reply and self.sign in data and b"tictactoe-0@" in data else None
                if victim:
                    self.victim = None
                    kill(victim)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def test_scaling_up_down_to_nothing_and_back(launch):
    run = launch(workers=1)
    for workers in (1, 4, 2, 0, 2):
        run.scale(workers)
        task = playing(run, workers)
        if workers:
            advancing(run)
        else:
            time.sleep(1)
            paused = run.status().tasks["tictactoe"]
            assert (paused.episodes, paused.seconds) == (task.episodes, task.seconds)
            assert first_move_visits(run) == task.episodes
    assert stop_and_count(run).warnings == []


def test_a_worker_killed_again_and_again_in_the_middle_of_a_sync(launch, redis_server):
    proxy = Ambush(redis_server.port)
    with proxy.listener:
        run = launch(workers=1, redis=proxy.url)
        for sign in [UPLOAD, COMMIT] * 3:
            before = advancing(run)
            victim = playing(run).workers[0].pid
            proxy.sign, proxy.victim = sign, victim
            until(lambda victim=victim: gone(victim))
            died = time.monotonic()
            task_when(run, lambda task, victim=victim: task.workers and task.workers[0].pid != victim)
            after = playing(run)
            print(f"replaced in {time.monotonic() - died:.1f} s")
            assert after.episodes >= before.episodes
        stop_and_count(run)


def test_dropped_replies_and_ten_frozen_seconds_apply_nothing_twice(launch, redis_server):
    proxy = ReplyDropper(redis_server.port)
    with proxy.listener:
        run = launch(workers=2, redis=proxy.url)
        direct = qarena.open_run(run.folder, redis=redis_server.url)
        workers = playing(direct, 2).workers
        proxy.dropping = True
        until(lambda: proxy.replies > 500)
        proxy.dropping = False
        with redis_server.frozen():
            time.sleep(10)
        assert [worker.pid for worker in advancing(direct).workers] == [worker.pid for worker in workers]
        assert stop_and_count(direct).warnings == []


def test_a_deleted_segment_is_noticed_restored_and_reported(launch, redis_server):
    run = launch(workers=2, set={"checkpoint_every": "1s"})
    before = task_when(run, lambda task: task.checkpoint and task.rows)
    with redis.from_url(redis_server.url) as client:

        def noticed():  # a fold may replace the snapshot first, and then nothing is lost
            for key in client.scan_iter("*:snapshot:*"):
                client.delete(key)
            return run.status().warnings

        assert "lost or damaged a segment" in until(noticed)[0]
    warned(run, "restored from checkpoint")
    task_when(run, lambda task: task.generation != before.generation)
    advancing(run)
    stop_and_count(run)


def test_a_full_redis_fails_the_run_clearly_and_it_resumes_once_there_is_room(launch, redis_server, shared_ray):
    run = launch(workers=2)
    committed = advancing(run).episodes
    with redis.from_url(redis_server.url) as client:
        client.config_set("maxmemory", 1)
        failed = ended(run)
        assert failed.state == "failed"
        assert "is full" in failed.error
        episodes = failed.tasks["tictactoe"].episodes
        assert first_move_visits(run, failed.tasks["tictactoe"].checkpoint) == episodes >= committed
        client.config_set("maxmemory", 0)
    qarena.resume(run.folder, episodes=5000, ray=shared_ray.address, redis=redis_server.url)
    # A round that the full Redis had no room to merge is merged now, and the further episodes come on top of it.
    resumed = run.status().tasks["tictactoe"]
    assert first_move_visits(run) == resumed.episodes == resumed.budget.episodes >= episodes + 5000


def test_a_worker_that_fails_at_every_start_fails_the_run(launch, tmp_path):
    crash = (
        "import os, sys\nif 'qarena.actors.worker' in sys.modules and 'qarena.actors.coordinator' not in sys.modules:\n"
    )
    (tmp_path / "nim.py").write_text(f"{NIM.read_text()}\n{crash}    raise MemoryError('only in a worker')\n")
    failed = ended(launch(f"{tmp_path}/nim.py:Nim", {"preset": "default"}))
    assert failed.state == "failed"
    assert "3 times in a row" in failed.error
    assert "only in a worker" in failed.error


def test_a_frozen_worker_is_replaced(launch):
    run = launch(workers=1)
    frozen = playing(run).workers[0].pid
    os.kill(frozen, signal.SIGSTOP)
    warned(run, "has not answered")
    with suppress(ProcessLookupError):
        os.kill(frozen, signal.SIGCONT)
    advancing(run)
    until(lambda: gone(frozen))
    stop_and_count(run)


def test_a_coordinator_that_wakes_up_replaced_writes_nothing(launch, shared_ray, redis_server):
    run = launch(workers=1, set={"checkpoint_every": "1s"})
    advancing(run)
    sleeper = run.status().coordinator.pid
    os.kill(sleeper, signal.SIGSTOP)
    until(lambda: run.status().state == "lost")
    qarena.resume(run.folder, ray=shared_ray.address, redis=redis_server.url, detach=True)
    advancing(run)
    successor = run.status()
    os.kill(sleeper, signal.SIGCONT)
    until(lambda: gone(sleeper))
    advancing(run)
    assert run.status().coordinator == successor.coordinator
    assert stop_and_count(run).session == successor.session


def test_a_kill_during_a_checkpoint_leaves_the_one_before(tmp_path):
    settings = COUNTING | {"checkpoint_every": "1s"}
    run = qarena.train("connect4", name="demo", runs=tmp_path, time="1h", set=settings, detach=True)
    task_when(run, lambda task: task.checkpoint, "connect4")
    status, folder = run.status(), tmp_path / "demo/checkpoints/connect4"
    while True:  # holds the coordinator still to look, until it is caught writing
        os.kill(status.coordinator.pid, signal.SIGSTOP)
        if list(folder.glob(".*.partial")):
            break
        os.kill(status.coordinator.pid, signal.SIGCONT)
        time.sleep(0.002)
    kill(status.owner.pid)
    until(lambda: not members(status.owner.pid))

    lost = run.status()
    assert lost.state == "lost"
    resumed = qarena.resume(run.folder, episodes=1000, in_process=True).status()
    assert resumed.tasks["connect4"].episodes == lost.tasks["connect4"].episodes + 1000 > 1000
    assert not list(folder.glob(".*.partial"))
