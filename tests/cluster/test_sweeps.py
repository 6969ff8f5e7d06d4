"""Sweeps on a real Ray."""

import json
import os
import signal
from contextlib import contextmanager

import pytest

import qarena
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord, runs_on
from tests.live_runs import (
    COUNTING,
    COUNTING_FLAGS,
    command,
    command_json,
    first_move_visits,
    gone,
    kill,
    opened,
    playing,
    spawn,
    task_when,
    until,
)


@pytest.fixture
def sweep_workers(shared_ray, redis_server, tmp_path):
    where = {"ray": shared_ray.address, "redis": redis_server.url, "runs": tmp_path}
    flags = {"seeds": 1, "episodes": 1001, "set": COUNTING | {"checkpoint_every_episodes": 500}}
    return lambda name, counts: qarena.sweep("tictactoe", vary={"workers": counts}, name=name, **flags, **where)


@pytest.mark.slow
def test_a_run_on_a_cluster_keeps_exact_counts_and_leaves_a_namesake_in_redis_alone(
    sweep_workers, redis_server, tmp_path
):
    server = connect(redis_server.url)
    RunRecord(server, "grid-1").claim("another run", "session")
    results = sweep_workers("grid", [1, 2])
    assert list(results.states.values()) == ["finished", "finished"]
    assert RunRecord(server, "grid-1").read().id == "another run"
    assert [first_move_visits(qarena.open_run(tmp_path / "grid-2"), number) for number in (1, 2, 3)] == [
        500,
        1000,
        1001,
    ]
    assert [name for name in runs_on(server) if name.startswith("grid")] == ["grid-1"]


@pytest.mark.slow
def test_runs_that_do_not_fit_on_the_four_cpus_together_take_turns(sweep_workers, tmp_path):
    logs = [qarena.open_run(tmp_path / name).logs() for name in sweep_workers("packed", [2, 3]).states]
    first, second = sorted((log[0]["at"], log[-1]["at"]) for log in logs)
    assert first[1] < second[0]


PICKY = """
from qarena.learning.kit import Blend, TabularAlgorithm


class Picky(TabularAlgorithm):
    q = Blend()
    rate: float = 0.1

    def update(self, step):
        if self.rate > 1 and self.visits[step.row] > 1000:
            raise ValueError("the rate is too high")
        self.q.learn(step.row, 0.1, step.reward - self.q[step.row])
"""


@pytest.mark.slow
def test_a_run_that_fails_on_a_local_ray_fails_once_and_the_command_exits_with_1(tmp_path):
    (tmp_path / "picky.py").write_text(PICKY)
    words = ["--set=algorithm=picky.py:Picky", "--vary=rate=2,0.5", "--seeds=1", "--episodes=20k", "--name=s", "--json"]
    done = command("sweep", "tictactoe", *words, "--runs=runs", cwd=tmp_path)
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["states"]) == (1, {"s-1": "failed", "s-2": "finished"})
    assert "the rate is too high" in printed["errors"]["s-1"]
    assert qarena.open_run(tmp_path / "runs/s-1").status().resumes == 0


@contextmanager
def started(*words):
    with spawn(*words) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_a_local_sweep_outlives_a_killed_run_and_resumes_after_ctrl_c_and_a_kill(tmp_path):
    words = [
        "sweep",
        "tictactoe",
        "--vary=time=1h,0.2s,0.3s,0.4s",
        "--seeds=1",
        "--name=s",
        f"--runs={tmp_path}",
        *COUNTING_FLAGS,
    ]
    with started(*words, "--json") as process:
        run = opened(tmp_path / "s-1")
        kill(playing(run).workers[0].pid)
        until(lambda: run.status().resumes)
        task_when(run, lambda task: task.episodes)
        assert "already running" in command(*words).stderr
        os.killpg(process.pid, signal.SIGINT)
        printed = json.loads(process.communicate()[0])
    assert (process.returncode, printed["states"]["s-1"]) == (130, "stopped")
    assert set(printed["states"].values()) <= {"finished", "stopped", "waiting"}
    saved = first_move_visits(run)
    assert saved == run.status().tasks["tictactoe"].episodes

    with started(*words) as process:
        until(lambda: run.status().state == "running")
        pid = playing(run).workers[0].pid
    until(lambda: gone(pid) and not qarena.open_sweep(tmp_path / "s").active)

    assert command_json(*words, "--detach")["active"]
    try:
        until(lambda: run.status().state == "running")
    finally:
        stopped = command_json("stop", tmp_path / "s")
    assert (stopped["active"], stopped["states"]["s-1"]) == (False, "stopped")
    assert first_move_visits(run) >= saved
