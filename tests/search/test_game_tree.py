"""The flat tree and its exploitability, against OpenSpiel's."""

import numpy as np
import pytest

from qarena.games.kit import game
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.search.game_tree import NoTreeError, game_tree
from qarena.search.sequence_form import exploitability, strategy_from
from qarena.search.tree_size import tree_fits, views_fit
from tests.games.card_games import Kuhn

pyspiel = pytest.importorskip("pyspiel")


@game(compiled=False)
class Forgetful(Kuhn):
    def view(self, state, player):
        return state[player]


@pytest.mark.parametrize(
    "name", ["kuhn_poker", "kuhn_poker(players=3)", "leduc_poker", "liars_dice(dice_sides=3)", "tiny_hanabi"]
)
def test_a_random_strategy_is_as_exploitable_as_openspiel_says(name):
    tree, spiel = game_tree(Rules(make(f"openspiel:{name}"))), pyspiel.load_game(name)
    strategy = strategy_from(tree.form, np.random.default_rng(0).random(tree.form.sequences()) ** 3)
    policy = {
        view.state.value.state.information_state_string(): list(zip(view.actions, strategy[first:], strict=False))
        for view, first in zip(tree.views, tree.form.first_move, strict=False)
    }
    found = exploitability(tree.form, strategy)
    assert found.value == pytest.approx(pyspiel.nash_conv(spiel, policy) / spiel.num_players(), abs=1e-10)
    returns = pyspiel.expected_returns(spiel.new_initial_state(), pyspiel.TabularPolicy(policy), -1, True)
    assert found.returns == pytest.approx(returns, abs=1e-6)


def test_a_player_who_forgets_has_no_tree():
    rules = Rules(make(f"{__name__}:Forgetful"))
    assert not tree_fits(rules)
    with pytest.raises(NoTreeError, match="player 0 has one view of JQ and JQpb, but has forgotten"):
        game_tree(rules)


@pytest.mark.parametrize(
    ("name", "tree", "views"),
    [("liars_dice", True, True), ("liars_dice(numdice=3,dice_sides=3)", False, False), ("hearts", False, False)],
)
def test_a_game_is_sized_without_being_listed(name, tree, views):
    rules = Rules(make(f"openspiel:{name}"))
    assert (tree_fits(rules), views_fit(rules, 100_000)) == (tree, views)
