import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games import registry
from qarena.games.rules import Rules
from qarena.search.ismcts import Ismcts


@pytest.fixture(scope="module")
def kuhn():
    return Rules(registry.make("tests.games.card_games:Kuhn"))


def test_a_queen_that_faces_a_bet_is_valued_over_both_cards_that_may_have_made_it(kuhn):
    against_king, against_jack = (Ismcts(kuhn, 2000).rate(kuhn.parse(text))[1] for text in ("KQb", "JQb"))
    assert against_king == against_jack == pytest.approx([-1, 0], abs=0.15)


@pytest.mark.parametrize(("position", "move"), [("QKb", "b"), ("QJb", "p"), ("JKpb", "p")])
def test_it_calls_with_the_king_and_folds_the_jack(kuhn, position, move):
    state = kuhn.parse(position)
    assert kuhn.game.name_action(state, Ismcts(kuhn, 200).choose(state, seeded(1))) == move


def test_it_is_refused_for_a_game_that_hides_nothing():
    with pytest.raises(InputError, match="use mcts:50"):
        Ismcts(Rules(registry.make("tictactoe")), 50)
