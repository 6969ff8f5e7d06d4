import pytest

from qarena.core.errors import InputError
from qarena.games.registry import make
from qarena.games.rules import Rules
from tests.games.helpers import NIM, edited_game
from tests.games.turn_games import DICE, TRIO, max_n


def test_a_position_says_who_moves_and_the_end_pays_each_player():
    rules = Rules(make(TRIO))
    after, reward = rules.play(rules.parse("5,1"), 3)
    assert (rules.any_order, rules.mover(after), rules.rewards(1, reward)) == (True, 0, [0, -0.03, 0])
    end = rules.parse("0,2")
    assert (rules.payoffs(end), rules.game.result(end)) == ([0.4, 0, 1], "third")


def test_two_players_alternate_and_pay_each_other_by_default():
    rules = Rules(make(NIM))
    assert (rules.any_order, rules.mover(1, ply=3), rules.rewards(1, 1.0)) == (False, 1, [-1, 1])
    assert rules.payoffs(0) == [0, 0]


def test_a_helper_that_is_only_called_payoff_leaves_a_game_as_it_was(tmp_path):
    helper = ("    def key(", "    def payoff(self):\n        return 1.0\n\n    def key(")
    assert not Rules(edited_game(NIM, tmp_path, helper)).any_order


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("def current_player", "def turn", "add the method current_player"), ("int = 3", "int = 9", "1 to 8 players")],
)
def test_a_game_whose_turns_cannot_be_followed_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        Rules(edited_game(TRIO, tmp_path, (old, new)))


@pytest.mark.parametrize("reference", [TRIO, DICE])
def test_the_test_games_have_one_best_move_in_every_position(reference):
    game = make(reference)
    for state, actions in max_n(game).items():
        own = sorted(values[game.current_player(state)] for values in actions.values())
        assert len(own) == 1 or own[-1] - own[-2] > 0.005, state
