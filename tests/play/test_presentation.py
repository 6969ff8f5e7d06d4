"""What is worked out about a game that says nothing of its marks or its turn."""

import pytest

from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.presentation import Presentation
from tests.games.turn_games import DICE, TRIO

STICKS = """
from qarena.games.kit import Facts, game

@game(compiled=False)
class Sticks:
    def facts(self): return Facts("sticks", players=2, actions=2)
    def start(self, random): return 9, 0
    def legal(self, state): return [1, 2][: state[0]]
    def play(self, state, move): return (state[0] - move, 1 - state[1]), float(move == state[0])
    def result(self, state): return "first" if state[1] else "second"
    def show(self, state): return f"{state[0]},{state[1]}"
    def parse(self, text): return tuple(map(int, text.split(",")))
"""


def test_a_games_result_tells_who_moves_where_its_board_does_not(tmp_path):
    (tmp_path / "sticks.py").write_text(STICKS)
    shown = Presentation(rules := Rules(make(f"{tmp_path}/sticks.py:Sticks")))
    assert shown.marks == []
    assert [shown.mover(rules.parse(position)) for position in ("5,0", "5,1", "1,0", "1,1")] == [0, 1, 0, 1]


def test_marks_tell_who_moves():
    shown = Presentation(rules := Rules(make("connect4")))
    assert shown.marks == [{"X"}, {"O"}]
    assert [shown.shown_mover(rules.parse(position)) for position in ("44", "445", "1212121")] == [0, 1, None]


@pytest.mark.parametrize("game", [TRIO, DICE, "tictactoe"])
def test_a_payoff_that_means_nothing_before_the_end_is_no_score(game):
    shown = Presentation(Rules(make(game)))
    assert shown.scores(shown._games[0].turns[0]) == []
