import shutil
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

import qarena
from qarena.actors.status import Rating, RunStatus, TaskStatus, WorkerStatus
from qarena.store.disk.runs import Runs
from qarena.web.server import WebServer
from tests.redis_servers import redis_server  # noqa: F401
from tests.stored_runs import StoredRun

MARKUP = "<img src=x onerror=\"document.title='broken'\">"


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    """`solved` knows tic-tac-toe, and `novice` has barely begun."""
    folder = tmp_path_factory.mktemp("trained")
    common = {"runs": folder, "in_process": True, "seed": 1}
    quiet = {"tournament_share": 0, "evaluation_games": 20}
    qarena.train("tictactoe", name="solved", episodes="30k", set=quiet, **common)
    qarena.train("tictactoe", name="novice", episodes=5, set=quiet | {"epsilon": 0.25}, **common)
    return folder


@pytest.fixture
def runs(_trained, tmp_path):
    return shutil.copytree(_trained, tmp_path / "runs")


@pytest.fixture
def serve():
    """Starts a real server on a free port of loopback, and returns a client for it."""
    with ExitStack() as stack:

        def start(runs, token=None, redis=None):
            server = WebServer("127.0.0.1", 0, token, str(runs), redis)
            thread = threading.Thread(target=server.run)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return stack.enter_context(httpx.Client(base_url=server.url, timeout=300, trust_env=False))

        yield start


@pytest.fixture
def client(serve, runs):
    return serve(runs)


class LiveRun(StoredRun):
    """`demo`, on a real Redis. The test stands in for its coordinator."""

    def beat(self, **fields):
        """Publishes a status, and returns what has been asked of the run."""
        worker = WorkerStatus(id="tictactoe-0", node="127.0.0.1", pid=4242, threads=1, state="playing")
        tasks = {"tictactoe": TaskStatus(state="running", workers=[worker], **fields)}
        status = RunStatus(
            run="demo", state="running", tasks=tasks, folder="", session="session", updated_at=time.time()
        )
        return self.lease.beat(status.to_json())


@pytest.fixture
def live(runs, redis_server):  # noqa: F811
    run = LiveRun(runs, redis=redis_server.url, preset="classic")
    run.beat()
    return run


def amend_status(runs, name, **fields):
    folder = Runs(runs).folder(name)
    folder.write("status", folder.read("status") | fields)


def add_ratings(runs, name, baseline="random"):
    folder = Runs(runs).folder(name)
    status = RunStatus.model_validate(folder.read("status"))
    status.tasks["tictactoe"].champion = 1
    status.tasks["tictactoe"].ratings = [
        Rating(name="@1", checkpoint=1, rating=410, low=350, high=480),
        Rating(name=baseline, rating=0, low=0, high=0),
    ]
    folder.write("status", status.to_json())
