import json
import socket
import subprocess
import sys

import pytest

from qarena.cluster.doctor import check_node, check_ray, check_redis, check_runs
from qarena.cluster.node_check import NodeInfo, make_probe
from tests.redis_servers import RedisServer


def verdicts(findings):
    return [(finding.verdict, finding.message) for finding in findings if finding.verdict != "ok"]


def doctor(*arguments):
    command = [sys.executable, "-c", "from qarena.cli.main import main; main()", "doctor", "--json", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def dead_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def machine():
    versions = make_probe(None)()["versions"]
    return NodeInfo(name="a", cpus=4, versions=versions, free_memory=2**34, free_disk=2**34, redis_problem=None)


@pytest.mark.slow
def test_a_sound_machine_passes_and_keeps_no_trace(tmp_path):
    with RedisServer("--requirepass", "s3cret") as redis:
        code, report = doctor("--runs", str(tmp_path / "runs"), "--redis", redis.url.replace("//", "//:s3cret@"))
        assert redis.client(password="s3cret").keys() == []
    assert (code, report["healthy"]) == (0, True)
    assert {"runs folder", "Redis", "Ray", "node 127.0.0.1"} <= {finding["subject"] for finding in report["findings"]}
    assert "s3cret" not in json.dumps(report) and list(tmp_path.iterdir()) == []


def test_every_problem_is_reported_and_the_exit_status_is_1(tmp_path, dead_address):
    (tmp_path / "file").touch()
    code, report = doctor("--runs", str(tmp_path / "file/runs"), "--redis", dead_address, "--ray", dead_address)
    problems = [finding["subject"] for finding in report["findings"] if finding["verdict"] == "problem"]
    assert (code, report["healthy"], problems) == (1, False, ["runs folder", "Redis", "Ray"])


@pytest.mark.parametrize(
    ("options", "verdict", "mend"),
    [
        (["--maxmemory-policy", "allkeys-lru"], "problem", "noeviction"),
        (["--maxmemory", "100mb"], "warning", "raise maxmemory"),
        (["--maxmemory", "1"], "problem", "is full"),
        (["--rename-command", "INFO", ""], "warning", "make sure"),
        (["--user", "default", "on", "nopass", "~*", "+@all", "-@scripting"], "problem", "+@all"),
    ],
)
def test_a_redis_that_needs_mending(options, verdict, mend):
    with RedisServer(*options) as redis:
        found = verdicts(check_redis(redis.url, for_cluster=False))
    assert any(mend in message for kind, message in found if kind == verdict)


def test_without_a_url_a_cluster_has_a_problem_and_a_laptop_at_most_a_warning(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [finding.verdict for finding in check_redis(None, for_cluster=True)] == ["problem"]
    assert [finding.verdict for finding in check_redis(None, for_cluster=False)] == ["warning"]


def test_nodes_are_compared_with_this_machine(machine):
    assert verdicts(check_node(machine)) == []
    machine.versions |= {"qarena": None, "numpy": "1.0"}
    machine.free_memory = machine.free_disk = 2**20
    found = verdicts(check_node(machine))
    assert [verdict for verdict, _ in found] == ["problem", "warning", "warning", "warning"]
    for (_, message), part in zip(found, ["no qarena", "numpy 1.0", "memory", "disk"], strict=True):
        assert part in message


def test_a_node_that_cannot_reach_redis_says_so(dead_address):
    facts = make_probe(dead_address)()
    [(verdict, message)] = verdicts(check_node(NodeInfo(name="a", cpus=0, **facts)))
    assert verdict == "problem" and "cannot reach Redis" in message


def test_a_ray_address_that_is_not_one():
    assert [finding.verdict for finding in check_ray("nonsense", None)] == ["problem"]


def test_a_runs_url_is_tried(tmp_path):
    assert check_runs(f"memory://{tmp_path.name}").verdict == "ok"
    assert check_runs("nonsense://runs").verdict == "problem"
