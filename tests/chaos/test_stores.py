"""Whole runs on Ray with each kind of store. tests/store/test_servers.py has the same servers without Ray."""

from contextlib import contextmanager

import pytest

import qarena
from tests.cluster.test_faults import stop_and_count
from tests.live_runs import COUNTING_FLAGS, advancing, command_json, first_move_visits, task_when
from tests.redis_servers import RedisServer, redis_cluster, tls_server
from tests.s3_server import s3_bucket

pytestmark = pytest.mark.slow


@contextmanager
def cluster(_):
    with redis_cluster() as (url, _clients):
        yield url


@contextmanager
def valkey(_):
    with RedisServer(program="valkey-server") as server:
        yield server.url


@pytest.mark.parametrize("server", [cluster, tls_server, valkey])
def test_a_run_is_trained_queried_and_removed_through_its_redis_alone(launch, server, tmp_path):
    with server(tmp_path) as url:
        launch(name="demo", workers=2, redis=url, set={"checkpoint_every": "1s"})
        run = qarena.open_run("demo", runs=tmp_path / "elsewhere", redis=url)
        assert run.folder is None
        task_when(run, lambda task: task.checkpoint)
        assert advancing(run).episodes <= first_move_visits(run)
        assert stop_and_count(run).warnings == []
        assert run.remove_keys() > 0


def test_a_run_lives_on_s3(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with s3_bucket():
        runs = ["--runs", "s3://bucket/runs"]
        trained = command_json("train", "tictactoe", "--name", "demo", "--episodes", 5000, *runs, *COUNTING_FLAGS)
        assert trained["folder"] == "s3://bucket/runs/demo"
        assert command_json("resume", "demo", "--episodes", 7, *runs)["tasks"]["tictactoe"]["episodes"] == 5007
        answer = command_json("query", "s3://bucket/runs/demo@1", "tictactoe", "start")
        assert sum(action["visits"] for action in answer["actions"]) == 5000
        assert [run["state"] for run in command_json("status", *runs)] == ["finished"]
    assert list(tmp_path.iterdir()) == []
