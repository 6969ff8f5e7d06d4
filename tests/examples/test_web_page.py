"""The static page in `examples/web`, in headless Chromium with onnxruntime-web."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from qarena.export.export_formats import export_table
from tests.export.networks import calibration, random_agent, random_positions
from tests.learning.network.helpers import random_agent as random_network
from tests.web.browser import chromium, resize

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "examples/web"
WITH_THE_BOT = """
const [items, done] = arguments;
const [{ loadBot }, { EMPTY_BOARD, play }] = [await import("./bot.js"), await import("./connect4.js")];
const bot = await loadBot("bot.onnx");
const board = (position) => [...position].reduce((board, move) => play(board, move - 1), EMPTY_BOARD);
const results = [];
for (const item of items) results.push(await (%s)(item));
done(results);
"""


@pytest.fixture(scope="module")
def agent():
    agent = random_agent("connect4")
    agent.calibration = calibration("connect4", easy=0.5, medium=0.1)
    return agent


@pytest.fixture(scope="module")
def network():
    return random_network("connect4", input_tuples=[[0, 1, 7, 8]])


@pytest.fixture(scope="module")
def site(agent, network, tmp_path_factory):
    """The address of a file server with the page in `with/`, which has a bot, and in `without/`."""
    if not (PAGE / "node_modules/onnxruntime-web").is_dir():
        give_up = pytest.fail if os.environ.get("QARENA_REQUIRE_BROWSER") == "1" else pytest.skip
        give_up("needs `npm install --prefix examples/web`")
    root = tmp_path_factory.mktemp("site")
    for folder in (root / "with", root / "without"):
        folder.mkdir()
        for path in set(PAGE.iterdir()) - {PAGE / "bot.onnx"}:
            (folder / path.name).symlink_to(path)
    for name, one in (("bot", agent), ("network", network)):
        export_table(root / f"with/{name}.onnx", one, [one.value_table.rows()], 32, 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(site):
    with chromium() as browser:
        browser.set_script_timeout(120)
        browser.get(f"{site}/with/?seed=1")
        assert settled(browser) == "Your move, as red."
        yield browser


def settled(browser):
    def status(_):
        text = browser.find_element(By.ID, "status").text
        return not text.startswith(("Loading", "The bot is thinking")) and text

    return WebDriverWait(browser, 120, 0.02).until(status)


def play_game(browser, agent, level, seat):
    """The person always takes the first open column. Returns the moves, and the last status."""
    Select(browser.find_element(By.ID, "level")).select_by_value(level)
    Select(browser.find_element(By.ID, "seat")).select_by_value(str(seat))
    browser.find_element(By.CSS_SELECTOR, "form button").click()
    moves, columns = "", browser.find_elements(By.CSS_SELECTOR, "#board button")
    while True:
        status = settled(browser)
        if len(moves) % 2 != seat and not agent.query(moves).terminal:
            moves += str(columns.index(browser.find_element(By.CSS_SELECTOR, "button:has(.last)")) + 1)
        if (answer := agent.query(moves)).terminal:
            return moves, status
        moves += answer.actions[0].action
        columns[int(moves[-1]) - 1].click()


@pytest.mark.parametrize("file", ["bot.onnx", "network.onnx"])
def test_the_page_values_moves_as_a_query_does(browser, agent, network, file):
    agent, script = agent if file == "bot.onnx" else network, WITH_THE_BOT.replace("bot.onnx", file)
    positions = [position for position in random_positions(agent, 400) if position != "start"]
    rated = browser.execute_async_script(script % "(position) => bot.rate(board(position))", positions)
    assert {move["q"] for moves in rated for move in moves} > {-1, 1}
    for position, moves in zip(positions, rated, strict=True):
        expected = {move.action: move.q for move in agent.query(position).actions}
        assert {str(move["column"] + 1): move["q"] for move in moves} == pytest.approx(expected, abs=1e-4)


def test_a_level_draws_by_its_temperature_and_takes_a_win_in_one(browser, agent):
    choose = WITH_THE_BOT % "([position, level, draw]) => bot.choose(board(position), level, () => draw)"
    draws, answer = (np.arange(100) + 0.5) / 100, agent.query("4453")
    for level, temperature in (("easy", 0.5), ("medium", 0.1), ("hard", 1e-9)):
        chosen = browser.execute_async_script(choose, [["4453", level, draw] for draw in draws])
        weights = np.exp([(move.q - answer.value) / temperature for move in answer.actions])
        assert np.bincount(chosen, minlength=7) / 100 == pytest.approx(weights / weights.sum(), abs=0.011)
    assert set(browser.execute_async_script(choose, [["121212", "easy", draw] for draw in draws[::10]])) == {0}


@pytest.mark.parametrize("seat", [0, 1])
def test_a_person_plays_a_whole_game_against_the_best_moves(browser, agent, seat):
    moves, status = play_game(browser, agent, "hard", seat)
    for ply in range(1 - seat, len(moves), 2):
        answer = agent.query(moves[:ply])
        assert moves[ply] in [move.action for move in answer.actions if move.q > answer.value - 1e-5]
    assert status == ("You won!" if agent.query(moves).result == ("first", "second")[seat] else "You lost.")
    assert len(browser.find_elements(By.CSS_SELECTOR, ".winning")) >= 4
    browser.find_element(By.TAG_NAME, "body").send_keys("7")
    assert len(browser.find_elements(By.CSS_SELECTOR, ".red, .yellow")) == len(moves)


def test_a_seed_repeats_a_game_on_a_page_that_fits_a_phone_and_logs_no_error(browser, agent):
    resize(browser, 390, 800)
    assert play_game(browser, agent, "easy", 1) == play_game(browser, agent, "easy", 1)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_a_double_click_drops_one_disc_which_a_reload_keeps_and_undo_takes_back(browser):
    def discs():
        settled(browser)
        return len(browser.find_elements(By.CSS_SELECTOR, ".red, .yellow"))

    Select(browser.find_element(By.ID, "seat")).select_by_value("1")
    browser.find_element(By.CSS_SELECTOR, "form button").click()
    assert discs() == 1
    box = browser.find_element(By.CSS_SELECTOR, "#board button").rect
    place = {"x": box["x"] + 9, "y": box["y"] + 9, "button": "left"}
    for clicks in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            browser.execute_cdp_cmd("Input.dispatchMouseEvent", place | {"type": kind, "clickCount": clicks})
        assert discs() == 3
    browser.refresh()
    assert (discs(), settled(browser).endswith("as yellow.")) == (3, True)
    for _ in range(2):
        browser.find_element(By.ID, "undo").click()
        assert discs() == 1


def test_without_a_bot_the_page_says_how_to_export_one(browser, site):
    playing = browser.current_window_handle
    browser.switch_to.new_window()
    browser.get(f"{site}/without/")
    assert "bot.onnx is missing. Write it with qarena export" in settled(browser)
    browser.get_log("browser")
    browser.switch_to.window(playing)
