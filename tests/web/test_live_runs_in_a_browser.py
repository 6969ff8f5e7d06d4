"""The dashboard on runs that really train, through Ray and Redis."""

import pytest
from selenium.webdriver import Keys

from tests.chaos.hosts import hosts
from tests.live_runs import COUNTING_FLAGS, _ray_of_the_session, launch, opened, playing, shared_ray, spawn  # noqa: F401
from tests.web.browser import chromium, resize
from tests.web.conftest import served
from tests.web.page import Page

pytestmark = pytest.mark.slow


def visits(page):
    return sum(int(text.replace(",", "")) for text in page.texts("#moves td:last-child"))


def test_the_board_follows_training_and_a_run_without_workers_is_paused(page, serve, launch, tmp_path):  # noqa: F811
    playing(run := launch(name="live", workers=1))
    page.open(client := serve(tmp_path), "/runs/live")
    before = page.until(lambda: visits(page))
    page.until(lambda: visits(page) > before)

    page.type("#scale [name=workers]", "0", Keys.ENTER)
    page.until(lambda: page.text("#heading .qa-state") == "paused" and not run.status().tasks["tictactoe"].workers)
    page.until(lambda: visits(page) == run.status().tasks["tictactoe"].episodes)
    page.until(lambda: page.text("#speed") == "0")
    page.choose("#seat", "X")
    page.play("4")
    assert page.position().count("O") == 1
    page.open(client, "/")
    assert page.text("#run-live .qa-state") == "paused"


def test_a_run_on_another_host_is_served_from_that_hosts_redis(tmp_path):
    with hosts(2) as (far, near):
        redis = far.start_redis()
        far.qarena_json("train", "tictactoe", "--name=far", "--time=1h", *COUNTING_FLAGS, "--redis", redis, "--detach")
        with near.network(), served(tmp_path, redis=redis) as client, chromium() as browser:
            resize(browser, 1280, 900)
            (page := Page(browser)).open(client, "/")
            page.click("#run-far a.task")
            before = page.until(lambda: page.all("#moves td") and visits(page))
            page.until(lambda: visits(page) > before)
            assert "is on another host" in page.text("#figures")
            page.choose("#seat", "O")
            assert page.position().count("X") == 1
            page.click("#stop button")
            browser.switch_to.alert.accept()
            page.until(lambda: page.text("#heading .qa-state") == "stopped")
            page.play(str(page.position().index(".")))  # The table outlives the run on a Redis that the user keeps.
            assert page.position().count("X") == 2
            assert page.errors() == []


def test_a_run_inside_one_process_says_why_it_cannot_be_scaled(page, serve, tmp_path):
    flags = "--name", "alone", "--runs", tmp_path, "--time", "1h", "--in-process", *COUNTING_FLAGS
    with spawn("train", "tictactoe", *flags) as process:
        try:
            playing(opened(tmp_path / "alone"))
            page.open(serve(tmp_path), "/runs/alone")
            page.type("#scale [name=workers]", "2", Keys.ENTER)
            reason, before = page.until(lambda: page.text("#scale output")), page.text("#figures")
            page.until(lambda: page.text("#figures") != before)
            assert "--in-process" in reason and page.text("#scale output") == reason
        finally:
            process.terminate()
            process.communicate()
