"""The board of a run's page, in a real browser."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys

from qarena.search.interruption import SearchStopped
from qarena.web import limits, open_tables, search_budget
from tests.games.turn_games import OCTET, TRIO
from tests.stored_runs import StoredRun
from tests.web.browser import resize
from tests.web.conftest import MARKUP, add_levels
from tests.web.page import SMALLEST_TEXT

pytestmark = pytest.mark.slow

DISCS, TILES, BOXES = "/runs/discs/connect4", "/runs/tiles/2048", "/runs/boxes/sokoban"
SOLVED = "/runs/solved/tictactoe"
EXAMPLES = Path(__file__).parents[2] / "examples"
TWO_PAIRS = "8,8,0,0/0,0,0,0/0,0,0,0/16,16,0,0"


def test_a_position_is_explored(page, site):
    page.open(site, "/")
    page.click("a.task[href*=solved]")
    page.one("#board")
    assert page.position() == "start"
    page.type("#position", "X..O.....", Keys.ENTER)
    assert page.texts(".qa-mark") == ["+1.00"] * 3 + ["+0.00"] * 4
    page.choose("#seat", "X")
    page.play("1")
    assert page.position() == "XXOO....."  # The agent has blocked.
    page.click("#undo")
    assert page.position() == "X..O....."
    page.click("#auto")
    assert (page.text("#status"), len(page.cells("[data-winning]"))) == ("You won! X wins.", 3)


def test_every_click_is_played_in_its_turn(page, site):
    page.open(site, f"{DISCS}?seat=0&position=44")
    with page.slow_server():
        page.play("1", "7", "2")
    assert (page.position()[2::2], len(page.position())) == ("172", 8)
    with page.slow_server():
        page.click("#undo")
        page.click("#undo")
    assert len(page.position()) == 4


def test_a_click_outlasts_a_redrawing_of_the_board(page, site):
    page.open(site, SOLVED)
    with page.slow_server():
        page.type("#depth", "2")
        page.play("4")
        ActionChains(page.browser, duration=0).click_and_hold(page.one("td[data-move='3']")).perform()
    page.settle()
    ActionChains(page.browser, duration=0).release().perform()
    assert page.position() == "...OX...."


def test_a_click_that_cannot_be_played_is_refused_in_words(page, site):
    page.open(site, f"{DISCS}?position=11111")
    with page.slow_server():
        page.play("1", "1", "2")
    assert (page.position(), page.text("#move-error")) == ("1111112", "'1' is not a legal move here")
    page.open(site, f"{DISCS}?position=1212121")
    page.play("3")
    assert page.text("#move-error") == "the game is over"


def test_the_address_follows_the_game(page, site):
    page.open(site, DISCS)
    page.play("4", "4", "5")
    assert page.address() == {"position": "445"}
    page.browser.refresh()
    assert page.position() == "445"
    page.browser.back()
    page.until(lambda: page.position() == "44")
    page.browser.forward()
    page.until(lambda: page.position() == "445")

    page.open(site, "/runs/discs?position=4453")  # A link to a list of moves brings the moves with it.
    assert (page.texts("#line button"), page.cells("[data-last]")) == (["4", "4", "5", "3"], [(5, 2)])
    page.press(Keys.LEFT, Keys.LEFT, Keys.RIGHT)
    assert page.address() == {"position": "445"}
    page.click("#line button")
    assert page.position() == "4"


def test_a_person_keeps_a_seat_and_is_told_how_the_game_stands(page, site):
    page.open(site, f"{DISCS}?position=44553")
    assert page.text("#status") == "Yellow to move"
    page.choose("#seat", "Yellow")
    assert page.text("#status") == "Your move (Yellow)"
    page.play("1")
    assert page.text("#status") == "You lost. Red wins."
    [last], four = page.cells("[data-last]"), page.cells("[data-winning]")
    assert four == sorted([last, (5, 2), (5, 3), (5, 4)])
    for seat in ("Red", "Yellow"):
        page.choose("#seat", seat)
        assert page.text("#status") == "You lost. Red wins."

    page.click("#new")
    assert (len(page.position()), page.text("#status")) == (1, "Your move (Yellow)")
    page.click("#step")
    assert (len(page.position()), page.text("#status")) == (3, "Your move (Yellow)")
    assert page.address()["seat"] == "1"


@pytest.mark.parametrize(
    ("path", "pasted", "position"),
    [
        (TILES, "8 8 0 0\r\n0 0 0 0\r\n0 0 0 0\r\n16 16 0 0\r\n", TWO_PAIRS),
        (BOXES, "  ####\n###  #\n#@$ .#\n######", "  ####|###  #|#@$ .#|######"),
    ],
)
def test_a_pasted_board_of_several_lines_is_shown(page, site, path, pasted, position):
    page.open(site, path)
    page.paste("#position", pasted)
    for _ in range(2):
        page.click("#go button")
        assert (page.position(), page.text("#position-error")) == (position, "")


def test_show_and_reload_keep_the_score_and_the_moves(page, site):
    page.open(site, f"{TILES}?position={TWO_PAIRS}")
    page.press(Keys.LEFT)
    reached = page.position()
    for nothing_new in (lambda: page.click("#go button"), page.browser.refresh):
        nothing_new()
        assert (page.position(), page.text("#status span")) == (reached, "Score 48")
    assert (page.address()["score"], len(page.cells("[data-last]"))) == ("48", 1)
    page.click("#undo")
    assert (page.position(), page.text("#status span")) == (TWO_PAIRS, "Score 0")


def test_a_seed_repeats_the_luck_and_a_finger_plays_too(page, site):
    resize(page.browser, 390, 800)
    games = []
    for seed in (1, 1, 2):
        page.open(site, f"{TILES}?seed={seed}")
        for swipe in (60, -60, 60):
            page.touch(".qa-board", swipe=swipe)
        games.append(page.position())
        assert page.texts("#line button") == ["right", "left", "right"]
    assert games[0] == games[1] != games[2]


def test_a_level_is_walked_and_solved(page, site):
    page.open(site, f"{BOXES}?position=2")
    assert page.chosen("#start") == "Level 2: Two boxes"
    assert sorted(page.texts("#moves button")) == ["C3 ↑", "C3 ↓", "D3 ↑", "D3 ↓"]
    page.press(Keys.UP, Keys.RIGHT)
    assert page.cells("[data-piece='@']") == [(1, 2)]
    page.press(Keys.DOWN, Keys.UP, Keys.RIGHT, Keys.DOWN)
    assert (page.text("#status b"), page.text("#status span")) == ("The level is solved.", "2 pushes")
    assert page.texts("#line button") == ["C3 ↓", "D3 ↓"]

    page.open(site, "/runs/boxes?" + page.browser.current_url.partition("?")[2])
    page.click("#new")
    assert (page.position(), page.text("#status span")) == ("2", "0 pushes")
    page.choose("#start", "Level 1: Corridor")
    page.press(Keys.LEFT)
    assert page.text("#move-error") == "that way is blocked"
    page.click(".qa-mark")
    page.press(Keys.RIGHT)
    page.settle()
    page.click("#next")
    assert page.chosen("#start") == "Level 2: Two boxes"


def test_a_search_by_time_shows_its_depth_and_variation(page, site):
    page.open(site, f"{SOLVED}?position=XX.OO....&time=5s")
    assert re.fullmatch(r"Proved at depth \d, \d+ nodes. Principal variation: 2", page.text("#variation"))
    page.click("#values")
    assert page.text("#variation") == ""


def test_the_unit_is_named_and_so_is_a_position_that_was_never_learned(page, site):
    page.open(site, "/runs/novice?position=XOXOXO...")
    assert page.text("#variation") == "The table has not learned this position, so these values come from search."
    assert page.text("#moves caption") == "Unit: chance to win, from -1 to 1."
    assert page.texts("#moves th")[2:4] == ["value", "behind"]
    page.open(site, f"{TILES}?position={TWO_PAIRS}")
    assert page.text("#moves caption") == "Unit: points still to come."


def test_the_agent_plays_at_the_chosen_level(page, client, runs):
    page.open(client, SOLVED)
    assert not page.one("#level").is_displayed()
    add_levels(runs, "solved")
    replies = {}
    for level in ("Easy", "Hard"):
        page.open(client, f"{SOLVED}?position=X........")
        page.choose("#level", level)
        page.click("#explorer summary")
        for seed in "1231":
            page.type("#seed", seed)
            page.click("#step")
            replies.setdefault(level, []).append(page.position().index("O"))
            page.click("#undo")
    assert replies["Hard"] == [4] * 4 != replies["Easy"]
    assert replies["Easy"][0] == replies["Easy"][-1]


def test_the_agent_takes_every_other_seat_of_a_game_for_three(page, serve, tmp_path):
    StoredRun(tmp_path, TRIO).train(3000).checkpoint()
    page.open(serve(tmp_path), "/runs/demo?position=6,0")
    page.click("#moves [data-move='3']")
    assert page.text("#status b") == "Player 3 to move"  # Taking 3 skips a player.
    page.click("#undo")
    page.choose("#seat", "Player 1")
    page.click("#moves [data-move='2']")
    assert re.fullmatch(r"Your move \(Player 1\)|You lost. Player [23] wins.", page.text("#status b"))
    assert len(page.texts("#line button")) > 1


def test_a_person_takes_the_last_of_eight_seats(page, serve, tmp_path):
    StoredRun(tmp_path, OCTET).train(3000).checkpoint()
    page.open(serve(tmp_path), "/runs/demo?position=4,6")
    page.click("#moves [data-move='2']")
    assert page.text("#status b") == "Player 8 to move"
    page.choose("#seat", "Player 8")
    page.click("#moves [data-move='1']")
    assert page.text("#status b") == "You lost. Player 1 wins."


def test_bad_input_is_explained_and_left_to_correct(page, site):
    for typed, cause in [("99", "there is no such column"), (MARKUP, "<img src=x")]:
        page.open(site, f"{DISCS}?position={quote(typed)}")
        assert (page.position(), len(page.cells(""))) == (typed, 42)
        assert cause in page.text("#position-error")
    page.paste("#position", grid := ".......\n.......\n.......\n...X...")
    page.click("#go button")
    assert (page.position(), page.text("#position-error").partition(", ")[2]) == (grid, "but this one has 4 rows")

    page.type("#depth", "17")
    assert page.text("#search-error").lower() == "depth = '17': it should be less than or equal to 16"
    assert page.value("#depth") == "17"
    page.choose("#seat", "Red")
    page.play("4")
    assert (page.position(), page.text("#move-error")) == ("4", "The agent could not move.")
    page.type("#depth", "1")
    assert (len(page.position()), page.text("#search-error"), page.text("#move-error")) == (2, "", "")


def test_without_values_the_keyboard_meets_the_moves_in_order_and_keeps_its_place(page, site):
    page.open(site, f"{DISCS}?position=333345")
    page.click("#values")
    assert (page.texts(".qa-mark"), page.all(".qa-best")) == ([""] * 7, [])
    page.one("#new").send_keys(Keys.NULL)
    met = []
    for _ in range(7):
        page.press(Keys.TAB)
        met.append(page.focused().text)
    assert met == list("1234567")
    for _ in range(5):
        page.press(Keys.ENTER)
        assert page.focused().text == "7"
    page.press(Keys.ENTER)
    assert (page.position(), page.focused().text) == ("333345777777", "6")  # The full column has gone.


@pytest.mark.parametrize("pasted", ["4453\n", " 4 4 5 3 ", "4\n4\n5\n3"])
def test_pasted_moves_can_be_stepped_through(page, site, pasted):
    page.open(site, DISCS)
    page.paste("#position", pasted)
    assert (page.texts("#line button"), page.position()) == (list("4453"), "4453")


def test_a_pasted_board_takes_an_arrow_key_at_once(page, site):
    page.open(site, TILES)
    page.paste("#position", "8 8 0 0\n0 0 0 0\n0 0 0 0\n16 16 0 0")
    page.press(Keys.LEFT)
    assert page.text("#status span") == "Score 48"


def test_a_reload_during_autoplay_keeps_the_moves(page, site):
    page.open(site, TILES)
    page.click("#auto")
    moves = page.until(lambda: len(page.all("#line button")) > 2 and len(page.all("#line button")))
    page.run(
        "history.replaceState = history.pushState = () => {}; History.prototype.replaceState.call(history, null, '')"
    )
    page.browser.refresh()  # The entry has lost its steps, as it does when it is changed during a reload.
    assert len(page.texts("#line button")) >= moves


def test_a_move_ends_the_search_for_the_position_before(page, site, monkeypatch):
    endings = []

    def search(*arguments):
        try:
            return search_budget.search(*arguments)
        except SearchStopped:
            endings.append(arguments[1])
            raise

    monkeypatch.setattr(limits, "SEARCH_SECONDS", 3600)
    monkeypatch.setattr(open_tables, "search", search)
    page.open(site, DISCS)
    page.run("document.getElementById('time').add(new Option('30m', '30m', true, true))")
    page.play("4")
    page.until(lambda: "qarena_searches 1.0" in site.get("/metrics").text)
    page.run("document.getElementById('time').value = ''")
    page.play("4")
    page.until(lambda: endings)
    assert (endings, page.position()) == ([["4"]], "44")


def test_a_dead_end_is_told_at_the_top_and_a_solution_below(page, site):
    room = quote("######|#    #|# $ .#|#@   #|######")
    for values in ("", "off"):
        page.open(site, f"{BOXES}?position={room}&values={values}")
        assert page.text("#status b") == "Your move"
        page.press(Keys.RIGHT, Keys.UP)
        assert page.text("#status b").startswith("A dead end")
    page.open(site, f"{BOXES}?position=2")
    assert re.fullmatch("The agent solves it: [CD]3 ↓, [CD]3 ↓", page.text("#variation"))


def test_the_board_goes_on_when_the_server_is_back(page, site):
    page.open(site, DISCS)
    with page.no_server():
        page.play("4")
        assert page.text("#move-error") == "The server does not answer."
    page.refresh()
    assert page.text("#move-error") == ""


def test_a_users_game_shows_marks_scores_names_and_passes_on_a_phone(page, serve, tmp_path):
    StoredRun(tmp_path, f"{EXAMPLES}/othello.py:Othello").checkpoint()
    resize(page.browser, 360, 740)
    page.open(client := serve(tmp_path), "/runs/demo?seat=0")
    assert (page.text("#status"), page.texts("#players li")) == ("Your move (X)", ["X (you) 2", "O 2"])
    assert [cell.get_attribute("data-column") for cell in page.all("[data-column]")] == list("abcdef")
    assert page.run(SMALLEST_TEXT) >= 10

    page.open(client, "/runs/demo?seat=0&position=OX..../....../....../....../....../....../X")
    assert page.text("#status") == "You must pass (X)"
    assert page.one("#offboard button").rect["y"] < page.one("#board").rect["y"]
    page.click("#offboard button")
    assert (page.text("#status"), page.texts("#players b")) == ("You lost. O wins.", ["0", "3"])

    page.open(client, "/runs/demo?seat=1&position=OX..../....../....../....../....../....../O")
    assert page.text("#status") == "Your move (O)"
    page.click("#board .qa-mark")
    assert page.text("#status") == "You won! O wins."


def test_a_game_for_three_shows_each_score_and_mover_and_who_shares_the_win(page, serve, tmp_path):
    StoredRun(tmp_path, f"{EXAMPLES}/coins.py:Coins").checkpoint()
    page.open(client := serve(tmp_path), "/runs/demo")
    for move in ("left", "right"):
        page.click(f"#offboard [data-move={move}]")
    assert page.texts("#players li") == ["Player 1 80", "Player 2 36", "Player 3 0"]
    assert [move.get_attribute("data-by") for move in page.all("#line button")] == ["P1", "P2"]
    page.press(Keys.LEFT)
    assert page.texts("#players b") == ["80", "0", "0"]

    page.open(client, "/runs/demo?seat=0&position=4/1,90,90")
    page.click("#offboard button")
    assert page.text("#status b") == "You lost. Player 2 and Player 3 share the win."


def test_backgammon_is_played_checker_by_checker(page, serve, tmp_path):
    def click(*cells):
        for row, column in cells:
            page.click(f"#board tr:nth-child({row}) td:nth-child({column})")
            page.settle()

    StoredRun(tmp_path, f"{EXAMPLES}/backgammon.py:Backgammon").checkpoint()
    page.open(serve(tmp_path), "/runs/demo?position=24x2,13x5,8x3,6x5/24x2,13x5,8x3,6x5/X31")
    click((12, 5), (12, 9))
    assert page.texts("#board tr:nth-child(7) span")[7:13] == ["", "", "1", "", "", ""]
    page.click("#undo")
    click((12, 8), (12, 9), (12, 5), (12, 9))
    assert (page.texts("#line button"), page.text("#status")) == (["8/5 6/5"], "O to move")
    assert page.texts("#players b") == ["163 pips", "167 pips"]
