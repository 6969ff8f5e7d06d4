"""Real runs for tests: the command as a process, a Ray to share, and ways to wait on a run and to check it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import qarena
from qarena.cluster.process_reaper import members

QARENA = [sys.executable, "-c", "from qarena.cli.main import main; main()"]
NIM = Path(__file__).parents[1] / "examples" / "nim.py"
# A table in which every episode adds exactly one visit to a first move, and no background games to slow a test.
COUNTING = {"preset": "classic", "tournament_share": 0, "evaluation_games": 0}
COUNTING_FLAGS = [f"--set={key}={value}" for key, value in COUNTING.items()]

_RAY = """
import os, sys
from qarena.cluster.process_reaper import reaped_session
from qarena.cluster.private_ray import start_ray
with reaped_session() as scratch:
    print(start_ray(scratch, int(sys.argv[1])), os.environ["RAY_AUTH_TOKEN"], scratch, flush=True)
    sys.stdin.read()
os._exit(0)
"""


def command(*arguments, prefix=(), **options):
    line = [*prefix, *QARENA, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600, check=False, **options)


def command_json(*arguments, **options):
    done = command(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def spawn(*arguments, **options):
    """In a process group of its own, as a shell would start it."""
    line = [*QARENA, *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0, **options)


def until(condition, seconds=240):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.1)
    return value


def opened(folder):
    until((folder / "status.json").exists)
    return qarena.open_run(folder)


def task_when(run, condition, game="tictactoe"):
    """The task's status once `condition` holds of it. The run must stay alive meanwhile."""

    def look():
        status = run.status()
        task = status.tasks[game]
        assert condition(task) or status.active, status
        return condition(task) and task

    return until(look)


def playing(run, workers=1, game="tictactoe"):
    return task_when(run, lambda task: [worker.state for worker in task.workers] == ["playing"] * workers, game)


def advancing(run, game="tictactoe"):
    """Waits for two more commits, so that at least one was begun after this call."""
    for _ in range(2):
        before = run.status().tasks[game].episodes
        task = task_when(run, lambda task, before=before: task.episodes > before, game)
    return task


def ended(run):
    status = run.wait(timeout=600)
    assert not status.active
    return status


def first_move_visits(run, checkpoint=None):
    return sum(action.visits for action in run.agent("tictactoe", checkpoint).query("start").actions)


def warned(run, words):
    return until(lambda: [warning for warning in run.status().warnings if words in warning])


def kill(pid):
    os.kill(pid, signal.SIGKILL)


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


class SharedRay:
    """The launcher's own loopback-only Ray, standing in for a user's cluster of one node."""

    def __init__(self, cpus):
        line = [sys.executable, "-c", _RAY, str(cpus)]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"  # An actor without credentials would otherwise look for some.
        self.process = subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, env=environment
        )
        self.address, token, scratch = self.process.stdout.readline().decode().split()
        self.scratch = Path(scratch)
        self.environment = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}

    def processes(self):
        return members(self.process.pid)

    def ask(self, code):
        """The JSON that `code` prints, run as another driver."""
        script = (
            f"from qarena.cluster.private_ray import join_ray; join_ray({self.address!r}); import json, ray\n{code}"
        )
        return json.loads(subprocess.check_output([sys.executable, "-c", script], env=os.environ | self.environment))

    def close(self):
        self.process.communicate()


@pytest.fixture(scope="session")
def _ray_of_the_session():
    ray = SharedRay(cpus=4)
    yield ray
    ray.close()


@pytest.fixture
def shared_ray(_ray_of_the_session, monkeypatch):
    for name, value in _ray_of_the_session.environment.items():
        monkeypatch.setenv(name, value)
    return _ray_of_the_session


@pytest.fixture
def launch(shared_ray, redis_server, tmp_path):
    """Starts a detached, counting tic-tac-toe run on the shared Ray. Whatever a test leaves running is stopped."""
    started = []

    def start(game="tictactoe", set=(), **flags):
        flags = {"redis": redis_server.url, "runs": tmp_path, **flags}
        flags = flags if "episodes" in flags else {"time": "1h", **flags}
        started.append(qarena.train(game, set=COUNTING | dict(set), ray=shared_ray.address, detach=True, **flags))
        return started[-1]

    yield start
    for run in started:
        with suppress(qarena.QarenaError):
            run.stop()
