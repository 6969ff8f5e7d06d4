import shutil
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

import qarena
from qarena.play.levels import Calibration, Difficulty
from qarena.runs.status import Rating, RunStatus, TaskStatus, WorkerStatus
from qarena.runs.stored_levels import write_calibration
from qarena.store.disk.runs import Runs
from qarena.store.disk.sweeps import SweepFolder
from qarena.web.server import WebServer
from tests.redis_servers import redis_server  # noqa: F401
from tests.released.helpers import SAMPLES
from tests.stored_runs import StoredRun
from tests.web.browser import chromium, resize
from tests.web.page import Page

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


@contextmanager
def served(runs, token=None, redis=None):
    """Starts a real server on a free port of loopback, and gives a client for it."""
    server = WebServer("127.0.0.1", 0, token, str(runs), redis)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with httpx.Client(base_url=server.url, timeout=300, trust_env=False) as client:
            yield client
    finally:
        server.stop()
        thread.join()


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(served(*arguments, **options))


@pytest.fixture(scope="session")
def site(_trained, tmp_path_factory):
    """One server for the tests that change no run. It has the released samples too, for a run of each game."""
    folder = shutil.copytree(_trained, tmp_path_factory.mktemp("site") / "runs")
    for name in ("discs", "tiles", "boxes"):
        shutil.copytree(SAMPLES / "runs" / name, folder / name)
    with served(folder) as client:
        client.runs = folder
        yield client


@pytest.fixture(scope="session")
def _browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(_browser, serve):
    """It asks for `serve` so that the page is left before its server ends."""
    resize(_browser, 1280, 900)
    yield (page := Page(_browser))
    errors = page.errors()  # The page's policy also reports here anything that is asked of another site.
    _browser.get("about:blank")
    assert errors == []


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


def add_levels(runs, name):
    temperatures = {"easy": 100, "medium": 0.5, "hard": 0}
    levels = {level: Difficulty(temperature=temperature, rating=0) for level, temperature in temperatures.items()}
    write_calibration(Runs(runs).folder(name), "tictactoe", Calibration(game="tictactoe", levels=levels, checkpoint=1))


def add_sweep(runs, best=None):
    """`tuning` has `solved` twice and `novice` twice, as if they were seeds, and a run that has not begun."""
    members, plan = [], {"tictactoe.game": "tictactoe"}
    for number, name in enumerate(["solved", "solved", "novice", "novice", None], 1):
        members.append(
            {
                "name": f"tuning-{number}",
                "settings": (best or {"epsilon": 0.1}) if number < 3 else {"epsilon": MARKUP},
                "seed": 1,
                "plan": plan,
            }
        )
        if name:
            shutil.copytree(runs / name, runs / f"tuning-{number}")
    SweepFolder.at(runs / "tuning").write("sweep", {"format": 1, "game": "tictactoe", "runs": members})
