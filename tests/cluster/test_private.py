"""The command with a Ray and a Redis of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import qarena
from qarena.cluster.process_reaper import members
from qarena.core.jit.cache import cache_folder
from tests.live_runs import (
    COUNTING_FLAGS,
    advancing,
    command,
    command_json,
    first_move_visits,
    kill,
    opened,
    playing,
    spawn,
    task_when,
    until,
)
from tests.redis_servers import find_program, lacking

_ISOLATED = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]


def scratch_of(folder):
    return Path(json.loads((folder / "redis.json").read_text())["url"].removeprefix("unix://")).parent


def test_a_run_without_redis_server_is_exact_and_attempts_nothing_but_loopback(tmp_path):
    """It runs in a network namespace with no way out, so that even a failure sends nothing anywhere."""
    unshare, ip, strace, sh = tools = [shutil.which(name) for name in ("unshare", "ip", "strace", "sh")]
    if not all(tools) or subprocess.run([*_ISOLATED, strace, "-qq", "-o", os.devnull, "true"], check=False).returncode:
        lacking("strace, iproute2 and a network namespace")
    home, temporary, trace = tmp_path / "home", tmp_path / ("long" * 25), tmp_path / "trace"
    home.mkdir()
    temporary.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment |= {"HOME": str(home), "PATH": str(home), "TMPDIR": str(temporary), "RAY_ADDRESS": "127.0.0.1:1"}
    environment |= {"QARENA_CACHE": str(cache_folder().parent), "QARENA_REDIS_PASSWORD": "for another server"}
    watch = [
        strace,
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,bind,sendto,sendmsg,sendmmsg",
        "-s0",
        "-o",
        trace,
    ]
    isolated = [unshare, *_ISOLATED[1:], sh, "-c", f'{ip} link set lo up && exec "$@"', "sh", *map(str, watch)]

    job = ["tictactoe", "--name", "demo", "--workers", 3, "--episodes", "300k", *COUNTING_FLAGS]
    done = command("train", *job, "--json", prefix=isolated, env=environment, cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert len([line for line in done.stderr.splitlines() if "fakeredis" in line]) == 1
    assert json.loads(done.stdout)["tasks"]["tictactoe"]["episodes"] == 300_000
    assert first_move_visits(qarena.open_run(tmp_path / "runs/demo")) == 300_000
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert list(home.iterdir()) == []


def test_a_run_trains_on_ray_with_a_real_redis_and_is_read_scaled_and_stopped(tmp_path, monkeypatch):
    find_program()
    monkeypatch.setenv("QARENA_REDIS_PASSWORD", "for another server")
    job = ["tictactoe", "--name", "demo", "--time", "1h", "--runs", tmp_path, *COUNTING_FLAGS]
    with spawn("train", *job, "--json") as process:
        try:
            run = opened(tmp_path / "demo")
            seen = advancing(run).episodes
            assert seen <= first_move_visits(run)
            assert any("-server" in one.name() for one in members(run.status().owner.pid))
            run.scale(2)
            playing(run, 2)
            run.stop(wait=False)
        except BaseException:
            process.kill()
            raise
        output, errors = process.communicate()
    assert (process.returncode, "fakeredis" in errors) == (0, False), errors
    assert first_move_visits(run) == json.loads(output)["tasks"]["tictactoe"]["episodes"] >= seen


@pytest.mark.slow
def test_ctrl_c_loses_nothing_and_kill_9_leaves_nothing(tmp_path):
    folder = tmp_path / "demo"
    job = ["tictactoe", "--name", "demo", "--time", "1h", "--runs", tmp_path, *COUNTING_FLAGS]
    with spawn("train", *job, "--set", "checkpoint_every=1s", "--json") as process:
        try:
            run = opened(folder)
            seen = advancing(run).episodes
            assert seen <= first_move_visits(run)
            driver, scratch = run.status().owner.pid, scratch_of(folder)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate()
    assert process.returncode == 130
    assert f"resume {folder}" in errors
    stopped = json.loads(output)["tasks"]["tictactoe"]
    assert first_move_visits(run) == stopped["episodes"] >= seen
    assert (members(driver), scratch.exists()) == ([], False)

    with spawn("resume", folder) as process:
        try:
            until(lambda: run.status().active)
            task_when(run, lambda task: task.checkpoint > stopped["checkpoint"])
            driver, scratch = run.status().owner.pid, scratch_of(folder)
        finally:
            kill(process.pid)
    until(lambda: not members(driver) and not scratch.exists())
    lost = command_json("status", folder)
    assert lost["state"] == "lost"
    saved = lost["tasks"]["tictactoe"]["episodes"]
    assert saved > stopped["episodes"]
    qarena.resume(folder, episodes=10, in_process=True)
    assert first_move_visits(run) == saved + 10


@pytest.mark.slow
def test_a_detached_run_outlives_its_command_and_its_redis_and_ends_on_stop(tmp_path):
    job = ["tictactoe", "--name", "demo", "--time", "1h", *COUNTING_FLAGS]
    assert command_json("train", *job, "--detach", cwd=tmp_path)["state"] == "starting"
    run = qarena.open_run(tmp_path / "runs/demo")
    try:
        before = advancing(run)
        driver = run.status().owner.pid
        (server,) = [
            process for process in members(driver) if re.search("-server|embedded", " ".join(process.cmdline()))
        ]
        server.kill()
        task_when(run, lambda task: task.generation != before.generation and task.episodes)
    finally:
        status = command_json("stop", "demo", cwd=tmp_path)
    assert status["state"] == "stopped"
    assert first_move_visits(run) == status["tasks"]["tictactoe"]["episodes"]
    until(lambda: not members(driver))
