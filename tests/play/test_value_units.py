import pytest

from qarena.play.agent import Agent
from tests.learning.helpers import SMALL_2048, make_task


@pytest.mark.parametrize(
    ("game", "settings", "words", "is_score"),
    [
        ("tictactoe", {}, "chance to win, from -1 to 1", True),
        ("tictactoe", {"discount": 0.9}, "chance to win, from -1 to 1, discounted by 0.9 a move", True),
        ("tictactoe", {"preset": "classic"}, "expected result, with 1 for a win", True),
        ("2048", {"preset": "points", "tuples": SMALL_2048}, "points still to come", True),
        ("2048", {"tuples": SMALL_2048}, "preference, not a score", False),
        ("sokoban", {"preset": "classic"}, "preference, not a score", False),
        ("sokoban", {}, "minus the pushes still needed", True),
    ],
)
def test_a_unit_says_whether_values_are_scores(game, settings, words, is_score):
    unit = Agent(make_task(game, **settings)).unit
    assert (unit.name.startswith(words), unit.is_score) == (True, is_score)
