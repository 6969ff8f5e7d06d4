"""Runs on a Ray and a Redis that are somebody else's."""

import signal
from contextlib import suppress

import psutil
import pytest
import s3fs

from qarena.cluster.process_reaper import members
from tests.live_runs import COUNTING_FLAGS, advancing, ended, first_move_visits, gone, opened, spawn, task_when, until
from tests.redis_servers import RedisServer
from tests.s3_server import s3_bucket

_DEMAND = """
from ray.autoscaler.v2.sdk import get_cluster_status
demands = get_cluster_status(ray.get_runtime_context().gcs_address).resource_demands.ray_task_actor_demand
print(json.dumps([shape.bundle["CPU"] for demand in demands for shape in demand.bundles_by_count]))
"""


@pytest.mark.slow
def test_runs_share_a_cluster_and_a_worker_that_does_not_fit_waits_with_its_reason(launch, shared_ray):
    small = launch(name="small")
    large = launch("2048", {"preset": "default", "tuples": "0123 4567"}, name="large", workers=1, threads=4)
    advancing(small)
    (pending,) = task_when(large, lambda task: task.pending and task.pending[0].reason != "starting", "2048").pending
    assert "needs 4 CPU" in pending.reason
    assert "has 3 CPU" in pending.reason
    assert shared_ray.ask(_DEMAND) == [4]

    coordinator = small.status().coordinator.pid
    assert small.stop().tasks["tictactoe"].episodes == first_move_visits(small)
    until(lambda: gone(coordinator))
    task_when(large, lambda task: task.workers and not task.pending, "2048")


@pytest.mark.slow
def test_checkpoints_go_on_while_hundreds_of_workers_wait_for_room(launch):
    run = launch(set={"checkpoint_every": "1s"})
    advancing(run)
    run.scale(500)
    first = task_when(run, lambda task: len(task.pending) > 100).checkpoint or 0
    task_when(run, lambda task: (task.checkpoint or 0) >= first + 3)
    assert run.stop().tasks["tictactoe"].episodes == first_move_visits(run)


@pytest.mark.slow
def test_sigterm_saves_the_run_and_the_password_shows_nowhere(shared_ray, tmp_path):
    with RedisServer("--requirepass", "sesame") as server:
        url = server.url.replace("//", "//:sesame@")
        job = ["tictactoe", "--name", "demo", "--runs", tmp_path, "--time", "1h", *COUNTING_FLAGS]
        with spawn("train", *job, "--ray", shared_ray.address, "--redis", url) as process:
            try:
                run = opened(tmp_path / "demo")  # without the password, it goes by the folder
                task_when(run, lambda task: task.episodes)
                shown = [run.status().model_dump_json()]
                for other in [psutil.Process(process.pid), *members(run.status().owner.pid), *shared_ray.processes()]:
                    with suppress(psutil.Error):
                        shown += other.cmdline()
            finally:
                process.send_signal(signal.SIGTERM)
            shown += process.communicate()
    assert process.returncode == 143
    assert first_move_visits(run) == run.status().tasks["tictactoe"].episodes
    files = [
        path for path in (*tmp_path.rglob("*"), *shared_ray.scratch.glob("session_latest/logs/**/*")) if path.is_file()
    ]
    assert len(files) > 10
    assert [text for text in shown if "sesame" in text] == []
    assert [path for path in files if b"sesame" in path.read_bytes()] == []


@pytest.mark.slow
def test_the_shells_credentials_reach_the_coordinator_and_are_stored_nowhere(launch, shared_ray, monkeypatch):
    with s3_bucket():
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "sesame")
        run = launch(runs="s3://bucket/runs", episodes=100)
        status = ended(run)
        assert (status.state, first_move_visits(run)) == ("finished", 100)
        s3 = s3fs.S3FileSystem()
        stored = [s3.cat_file(path) for path in s3.find("bucket")]
    logs = [path.read_bytes() for path in shared_ray.scratch.glob("session_latest/logs/**/*") if path.is_file()]
    assert stored and logs
    assert not any(b"sesame" in data for data in (*stored, *logs, status.model_dump_json().encode()))
