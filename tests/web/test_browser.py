"""The dashboard in a real browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.web.browser import chromium, resize
from tests.web.conftest import MARKUP, add_ratings, amend_status


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, client, path):
        self.browser.get(f"{client.base_url}{path}")

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def until(self, condition):
        return WebDriverWait(self.browser, 120, 0.05, [StaleElementReferenceException]).until(lambda _: condition())

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def click(self, selector):
        self.until(lambda: self.one(selector).click() or True)

    def enter(self, selector, text):
        self.one(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)

    def position(self):
        self.one("#board[aria-busy=false]")
        return self.one("#position").get_property("value")

    def errors(self):
        return [entry["message"] for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.fixture(scope="module")
def _browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(_browser):
    _browser.get("about:blank")
    resize(_browser, 1280, 900)
    _browser.get_log("browser")
    return Page(_browser)


def test_a_position_is_explored_and_a_game_is_played(page, client):
    page.open(client, "/")
    page.click("a.task[href*=solved]")
    assert page.position() == "start"
    page.enter("#position", "X..O.....")
    assert page.position() == "X..O....."
    assert [mark.text for mark in page.all(".qa-mark")] == ["+1.00"] * 3 + ["+0.00"] * 4

    page.click("#reply")
    page.click(".qa-mark[data-move='1']")
    assert page.position() == "XXOO....."  # the agent has blocked
    page.click("#undo")
    assert page.position() == "X..O....."
    page.click("#auto")
    assert page.one(".qa-result").text == "The first player has won."
    assert page.errors() == []

    page.enter("#position", MARKUP)
    assert "<img src=x" in page.until(lambda: page.one("#board-error").text)
    page.click("#new")
    assert (page.position(), page.one("#board-error").is_displayed()) == ("start", False)


def test_a_live_run_is_watched_scaled_and_stopped(page, client, live):
    page.open(client, "/runs/demo")
    assert "4242" in page.one("#workers").text
    assert page.all("#charts svg") == []
    line = {"kind": "evaluation", "task": "tictactoe", "seconds": 1, "episodes": 1234, "measure": "luck", "score": 0.5}
    live.folder.append_metrics([line])
    live.beat(episodes=1234)
    page.until(lambda: page.one("#episodes").text == "1,234" and page.all("#charts svg"))

    page.enter("#scale [name=workers]", "3")
    page.until(lambda: live.beat().workers == {"tictactoe": 3})
    page.click("#stop button")
    page.browser.switch_to.alert.accept()
    page.until(lambda: live.beat().stop)
    assert page.errors() == []


def test_ticked_runs_are_compared(page, client):
    page.open(client, "/")
    for name in ("solved", "novice"):
        page.click(f"#tick-{name}")
    page.click(".heading button")
    page.one("#comparison")
    assert {key.text for key in page.all(".qa-key")} == {"solved", "novice"}
    assert len(page.all(".qa-chart")) == 4


def test_every_page_fits_a_phone_and_keeps_text_as_text(page, client, runs):
    amend_status(runs, "solved", warnings=[MARKUP + "w" * 200], error=MARKUP)
    add_ratings(runs, "solved", baseline=MARKUP)
    name = (runs / "solved").rename(runs / ("é" + "w" * 79)).name
    resize(page.browser, 360, 740)
    for path in ("/", f"/compare?run={name}&run=novice", f"/runs/{name}"):
        page.open(client, path)
        if "/runs/" in path:
            page.position()
            assert page.one(".notice").text == MARKUP
        assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360, path
        assert page.all("main img") == []
        assert page.errors() == []  # the page's policy would have reported anything asked of another site


def test_a_page_of_another_site_cannot_stop_a_run(page, client, live, tmp_path):
    (tmp_path / "index.html").write_text(f'<form method=post action="{client.base_url}/api/runs/demo/stop"><button>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.browser.get(f"http://127.0.0.1:{site.server_port}")
        site.shutdown()
    page.click("button")
    page.until(lambda: "other sites" in page.browser.page_source)
    assert not live.beat().stop
