import pytest

from qarena.play.agent import Agent
from qarena.play.evaluation import evaluate_player
from qarena.play.players import baseline, by_table
from tests.learning.helpers import make_task, random_states
from tests.play.conftest import trained


@pytest.fixture(scope="module")
def empty(tictactoe):
    return Agent(tictactoe)


def test_a_table_that_has_learned_its_game_knows_every_position(tictactoe):
    agent = trained(tictactoe, 50_000)
    assert all(agent.query(agent.rules.game.show(state)).known for state in random_states(agent.rules, 500, 8))


def test_an_empty_table_answers_by_search_and_says_so(empty):
    answer = empty.query("X...O...X")  # Only a move on an edge holds the draw.
    assert (answer.known, answer.best in "1357") == (False, True)
    assert all(move.q < -0.4 for move in answer.actions if move.action in "26")
    assert answer == empty.query("X...O...X")
    assert empty.act("X...O...X") == answer.best
    assert "these values come from search" in answer.remark()
    assert not empty.query("X...O...X", depth=3).known


def test_beside_a_win_at_once_a_move_that_was_never_made_has_no_value(empty):
    answer = empty.query("XX.OO....")
    assert not answer.known
    assert {move.action: move.q for move in answer.actions} == {"2": 1, "5": None, "6": None, "7": None, "8": None}


def test_a_full_table_does_not_know_what_it_had_no_room_for():
    agent = trained(make_task("tictactoe", max_rows=50), 5000)
    answers = [agent.query(agent.rules.game.show(state)) for state in random_states(agent.rules, 100, 5)]
    unmet = [answer for answer in answers if not any(move.visits for move in answer.actions)]
    assert unmet
    assert not any(answer.known for answer in unmet)


def test_a_persons_opponent_searches_as_its_agent_does(empty):
    random = baseline(empty.rules, "random", empty)
    results = evaluate_player(empty.rules, by_table("empty", empty), 30, 0, [random]).to_json()
    assert results["against"]["random"]["losses"] == 0
