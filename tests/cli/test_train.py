"""`train`, `resume` and `status` as commands, without Ray."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

import qarena
from tests.live_runs import COUNTING, COUNTING_FLAGS, QARENA, command, command_json, spawn, until


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QARENA_RUNS", raising=False)


def test_training_ends_with_a_table_and_commands_that_work():
    done = command("train", "tictactoe", "--in-process", "--episodes", "12k", *COUNTING_FLAGS)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    assert "12,000" in done.stdout
    suggested = next(line.split()[1:] for line in done.stdout.splitlines() if "qarena query" in line)
    assert command(*suggested).returncode == 0
    assert "checkpoint 1" in command("status", "tictactoe-1").stdout
    assert [(run["run"], run["state"]) for run in command_json("status")] == [("tictactoe-1", "finished")]


def test_in_a_terminal_progress_redraws_and_json_stays_apart():
    screen, terminal = pty.openpty()
    line = [*QARENA, "train", "tictactoe", "--in-process", "--time", "2s", "--json", *COUNTING_FLAGS]
    environment = {name: value for name, value in os.environ.items() if name != "TTY_COMPATIBLE"} | {"TERM": "xterm"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        drawn = b""
        with suppress(OSError):  # how a terminal says that the other side has closed
            while piece := os.read(screen, 4096):
                drawn += piece
        os.close(screen)
        assert json.load(process.stdout)["state"] == "finished"
    assert b"moves/s" in drawn
    assert b"\x1b[2K" in drawn


def test_a_mistake_exits_with_2_and_one_line_before_anything_starts(tmp_path):
    done = command("train", "tictactoe", "--set", "epsilom=1")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "qarena: unknown setting 'epsilom': did you mean 'epsilon'?\n"
    assert list(tmp_path.iterdir()) == []


def test_of_two_resumes_at_once_the_second_is_refused():
    qarena.train("tictactoe", name="demo", episodes=1, in_process=True, set=COUNTING)
    both = [spawn("resume", "demo", "--time", "1h", "--in-process") for _ in range(2)]
    try:
        (refused,) = until(lambda: [process for process in both if process.poll() is not None])
        assert refused.returncode == 2
        assert "already running" in refused.stderr.read()
        assert until(lambda: qarena.open_run("demo").status().owner).pid != refused.pid
    finally:
        for process in both:
            process.kill()
            process.communicate()
