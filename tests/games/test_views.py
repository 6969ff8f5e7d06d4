import pytest

from qarena.core.random import seeded
from qarena.games import registry
from qarena.games.rules import Rules

KUHNS = ["tests.games.card_games:Kuhn", "tests.games.card_games:CompiledKuhn"]


@pytest.mark.parametrize("name", KUHNS)
def test_a_view_holds_a_players_own_card_and_the_bets(name):
    rules = Rules(registry.make(name))
    king, jack = rules.parse("KQb"), rules.parse("JQb")
    assert rules.has_views
    assert rules.view_key(king, 1) == rules.view_key(jack, 1) != rules.view_key(rules.parse("QKb"), 0)
    assert rules.view_key(king, 0) != rules.view_key(jack, 0)
    assert rules.game.view_grid(king, 1) == [["Qb"]]
    assert [rules.game.view_cell(king, 1, number) for number in (0, 1)] == [1, 2]
    assert {rules.game.show(rules.game.resample(king, 1, seeded(seed))) for seed in range(20)} == {"KQb", "JQb"}


def test_a_game_without_view_hides_nothing():
    assert not Rules(registry.make("tictactoe")).has_views
