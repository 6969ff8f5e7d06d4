"""A person at the board is sent nothing but their own view."""

import re

import pytest

from tests.stored_runs import StoredRun
from tests.web.conftest import served

BOARD = "/runs/demo/kuhn/board"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs, "tests.games.card_games:Kuhn").train(200).checkpoint()
    with served(runs) as client:
        yield client


def board(client, **fields):
    reply = client.get(BOARD, params=fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def ticket(drawn):
    [step] = drawn["steps"]
    assert list(step["moment"]) == ["position"]
    return step["moment"]["position"]


def without_ticket(drawn):
    return str(drawn).replace(ticket(drawn), "")


@pytest.mark.parametrize(("seat", "deals"), [(0, ("QK", "QJ")), (1, ("KQ", "JQ")), (1, ("KQb", "JQb"))])
def test_the_board_is_the_same_whatever_the_other_player_holds(client, seat, deals):
    one, other = (board(client, begin=True, position=deal, seat=seat) for deal in deals)
    assert without_ticket(one) == without_ticket(other)
    assert ticket(one) != ticket(other)


def test_a_deal_keeps_its_seat_and_hides_the_moves_of_the_other(client):
    dealt = board(client, begin=True, position="KQ", seat=1)
    assert dealt["moves"] == dealt["offboard"] == ""
    assert board(client, position=ticket(dealt), seat=0) == dealt
    assert "not your move" in client.get(BOARD, params={"position": ticket(dealt), "move": "b"}).text
    replied = board(client, position=ticket(dealt), agent=True)
    assert replied["steps"][0]["label"] == "?"
    assert re.search(r"<span>Q[pb]</span>", replied["board"])


def test_new_games_have_other_cards(client):
    assert len({board(client, begin=True, seed=seed)["board"] for seed in range(20)}) == 3


def test_a_forgotten_deal_says_so(client):
    assert "begin a new game" in client.get(BOARD, params={"position": "hidden-0"}).text


def test_an_answer_is_the_same_whatever_the_other_player_holds(client):
    one, other = client.post("/api/runs/demo/kuhn/query", json=["KQb", "JQb"]).json()
    assert one | {"position": "JQb"} == other
    assert one["view"] == "Qb"
    assert "would see what kuhn hides" in client.get("/api/runs/demo/kuhn/query?position=KQb&depth=2").text


@pytest.mark.slow
def test_a_hand_is_played_in_a_browser_without_the_cards_in_its_address(page, client):
    page.open(client, "/runs/demo/kuhn?position=KJ")
    assert (page.text("#board"), page.position(), page.chosen("#seat")) == ("K", "", "Player 1")
    page.click("#offboard [data-move=b]")
    page.until(lambda: "You won" in page.text("#status"))
    assert "KJ" not in page.run("return location.href + JSON.stringify([history.state, sessionStorage])")
    page.choose("#seat", "Player 2")
    page.until(lambda: page.text("#status") == "Your move (Player 2)")
    assert re.fullmatch("[JQK][pb]", page.text("#board"))
