import pytest

from qarena.core.errors import InputError
from qarena.games.registry import make
from qarena.games.rules import Rules
from tests.games.helpers import NIM, edited_game
from tests.games.turn_games import DICE, TRIO, max_n
from tests.learning.helpers import make_task, trained_agent


def test_a_position_says_who_moves_and_the_end_pays_each_player():
    rules = Rules(make(TRIO))
    after, reward = rules.play(rules.parse("5,1"), 3)
    assert (rules.names_mover, rules.mover(after), rules.rewards(1, reward)) == (True, 0, [0, -0.03, 0])
    end = rules.parse("0,2")
    assert (rules.payoffs(end), rules.game.result(end)) == ([0.4, 0, 1], "third")


def test_a_payoff_and_a_reward_may_be_true_or_false(tmp_path):
    payoff = "1.0 if player == state[1] else 0.4 if player == (state[1] + 1) % self.players else 0.0"
    reward = "-0.07 if action == 2 else -0.03 if action == 3 else 0.0"
    rules = Rules(edited_game(TRIO, tmp_path, (payoff, "player == state[1]"), (reward, "action == 2")))
    end, paid = rules.play(rules.parse("2,1"), 2)
    assert (paid, rules.payoffs(end)) == (1, [0, 1, 0])


def test_two_players_alternate_and_pay_each_other_by_default():
    rules = Rules(make(NIM))
    assert (rules.names_mover, rules.mover(1, ply=3), rules.rewards(1, 1.0)) == (False, 1, [-1, 1])
    assert rules.payoffs(0) == [0, 0]


def test_a_helper_that_is_only_called_payoff_leaves_a_game_as_it_was(tmp_path):
    helper = ("    def key(", "    def payoff(self):\n        return 1.0\n\n    def key(")
    assert not Rules(edited_game(NIM, tmp_path, helper)).names_mover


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


CENTIPEDE = '''
from qarena.games.kit import Facts, game

@game(compiled=False)
class Centipede:
    """Whoever stops gets most of a growing pot. A state is the passes so far, and whether somebody has stopped."""

    def facts(self): return Facts("centipede", players=2, actions=2)
    def start(self, random): return 0, False
    def legal(self, state): return [] if state[1] or state[0] == 6 else ["pass", "stop"]
    def play(self, state, move): return (state[0] + (move == "pass"), move == "stop"), 0
    def payoff(self, state, player): return 2 ** state[0] * (4 if player == state[0] % 2 else 1)
    def parse(self, text): return int(text), False
    def show(self, state): return str(state[0])
'''


@pytest.mark.slow
def test_two_players_with_payoffs_alternate_where_each_position_has_one_mover(tmp_path):
    (tmp_path / "game.py").write_text(CENTIPEDE)
    agent = trained_agent(make_task(f"{tmp_path}/game.py:Centipede"), 50)
    assert [agent.rules.mover(agent.rules.parse(passes)) for passes in "0123"] == [0, 1, 0, 1]
    assert [[move.q for move in agent.query(passes).actions] for passes in "05"] == [[2, 4], [64, 128]]


def test_payoffs_need_current_player_where_both_players_may_face_one_position(tmp_path):
    payoff = ("    def key(", "    def payoff(self, state, player):\n        return 1.0\n\n    def key(")
    with pytest.raises(InputError, match="add the method current_player"):
        Rules(edited_game(NIM, tmp_path, payoff))
