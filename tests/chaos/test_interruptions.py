"""A machine that sleeps, a Sentinel failover, and Ctrl-C in compiled code."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import redis

from qarena.store.redis.client import connect
from tests.live_runs import COUNTING_FLAGS, advancing, first_move_visits, opened, spawn, until
from tests.store.redis.test_failover import replicated, sentinel_of

pytestmark = pytest.mark.slow

DEEP_SEARCH = """
import sys
from tests.learning.helpers import SMALL_CONNECT4, make_task, trained_agent
agent = trained_agent(make_task("connect4", tuples=SMALL_CONNECT4), 1)
agent.query("start", 2)
try:
    print(flush=True)
    agent.query("start", 40)
except KeyboardInterrupt:
    sys.exit(130)
"""


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def test_a_sleep_is_neither_training_time_nor_a_fault(tmp_path):
    with spawn(
        "train", "tictactoe", "--time=40s", "--workers=1", "--name=run", "--runs", tmp_path, *COUNTING_FLAGS
    ) as train:
        run = opened(tmp_path / "run")
        before = advancing(run)
        processes = [psutil.Process(train.pid), *psutil.Process(train.pid).children(recursive=True)]
        signal_all(processes, signal.SIGSTOP)
        try:
            time.sleep(45)
        finally:
            signal_all(processes, signal.SIGCONT)
        after = advancing(run)
        status = run.stop()
        train.communicate()
    assert (status.state, status.warnings) == ("stopped", [])
    assert after.workers[0].pid == before.workers[0].pid
    assert first_move_visits(run) == status.tasks["tictactoe"].episodes


def test_a_client_follows_a_sentinel_to_the_new_primary(tmp_path):
    with replicated() as (old, new), sentinel_of(old, tmp_path) as port:
        server = connect(f"redis+sentinel://127.0.0.1:{port}/games?sentinel_password=watch")
        server.call("SET", "key", "before")

        def failed_over():
            with suppress(redis.ResponseError):  # The Sentinel has not met the replica yet.
                return redis.Redis("127.0.0.1", port, password="watch").execute_command("SENTINEL", "FAILOVER", "games")

        until(failed_over)
        until(lambda: old.client().info()["role"] == "slave")
        server.call("SET", "key", "after")
        assert new.client().get("key") == b"after"


def test_ctrl_c_ends_a_deep_search():
    with subprocess.Popen([sys.executable, "-c", DEEP_SEARCH], stdout=subprocess.PIPE) as search:
        try:
            search.stdout.readline()
            time.sleep(1)
            search.send_signal(signal.SIGINT)
            assert search.wait(60) == 130
        finally:
            search.kill()
