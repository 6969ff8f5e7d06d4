"""Sweeps on a real Ray."""

import json
import os
import signal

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


def test_ray_runs_as_many_as_fit_and_a_run_that_cannot_start_stops_no_other(shared_ray, redis_server, tmp_path):
    server = connect(redis_server.url)
    RunRecord(server, "grid-2").claim("another run", "session")
    where = {"ray": shared_ray.address, "redis": redis_server.url, "runs": tmp_path}
    settings = COUNTING | {"checkpoint_every_episodes": 500}
    results = qarena.sweep(
        "tictactoe", vary={"workers": [2, 1, 3]}, seeds=1, episodes=1001, name="grid", set=settings, **where
    )
    assert list(results.states.values()) == ["finished", "failed", "finished"]
    assert "already has another run" in results.errors["grid-2"]
    members = [qarena.open_run(tmp_path / name) for name in ("grid-1", "grid-3")]
    assert [[first_move_visits(run, number) for number in (1, 2, 3)] for run in members] == [[500, 1000, 1001]] * 2
    first, second = sorted((run.logs()[0]["at"], run.logs()[-1]["at"]) for run in members)
    assert first[1] < second[0]  # Their five workers do not fit on the four CPUs together.
    assert [name for name in runs_on(server) if name.startswith("grid")] == ["grid-2"]


@pytest.mark.chaos
def test_a_local_sweep_outlives_a_killed_run_and_resumes_after_ctrl_c_and_a_kill(tmp_path):
    words = [
        "sweep",
        "tictactoe",
        "--vary=time=1h,0.2s",
        "--seeds=3",
        "--name=s",
        f"--runs={tmp_path}",
        *COUNTING_FLAGS,
    ]
    with spawn(*words, "--json") as process:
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

    with spawn(*words) as process:
        until(lambda: run.status().state == "running")
        pid = playing(run).workers[0].pid
        process.kill()
    until(lambda: gone(pid) and not qarena.open_sweep(tmp_path / "s").active)

    assert command_json(*words, "--detach")["active"]
    until(lambda: run.status().state == "running")
    stopped = command_json("stop", tmp_path / "s")
    assert (stopped["active"], stopped["states"]["s-1"]) == (False, "stopped")
    assert first_move_visits(run) >= saved
