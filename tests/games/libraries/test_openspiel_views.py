import pytest

from qarena.core.random import seeded
from qarena.games import registry
from qarena.games.checker.random_games import INVARIANTS, check
from qarena.games.rules import Rules

pyspiel = pytest.importorskip("pyspiel")


@pytest.mark.parametrize(
    "name",
    ["kuhn_poker", "leduc_poker", "liars_dice", "matrix_rps", "goofspiel(num_cards=3)", "hearts", "crazy_eights"],
)
def test_the_views_of_a_game_keep_their_invariants(name):
    chosen = {law: INVARIANTS[law] for law in ("legal moves", "views", "recall", "notation", "cells")}
    report = check(registry.make(f"openspiel:{name}"), 80, chosen=chosen)
    assert [one for one in report.verdicts if one.verdict != "holds"] == []


def test_a_view_is_openspiels_information_state():
    rules = Rules(registry.make("openspiel:kuhn_poker"))
    assert [rules.game.show_view(rules.parse("2,0,1"), player) for player in (0, 1)] == ["2b", "0b"]
    assert rules.grid(rules.parse("2,0,1")) == [["0b"], [""], ["0=Pass  1=Bet"]]


def test_the_second_of_two_simultaneous_moves_is_made_blind():
    rules = Rules(registry.make("openspiel:matrix_rps"))
    assert len({rules.known_key(rules.parse(first)) for first in "012"}) == 1
    assert rules.payoffs(rules.parse("0,1")) == [-1, 1]


def test_without_an_information_state_a_view_is_the_same_whether_played_or_read():
    game, random = registry.make("openspiel:crazy_eights"), seeded(3)
    state, rules = game.start(random), Rules(game)
    for _ in range(12):
        state = rules.sample_outcome(rules.play(state, rules.legal(state)[0])[0], random)
    assert [game.view(state, seat) for seat in range(5)] == [
        game.view(game.parse(game.show(state)), s) for s in range(5)
    ]


@pytest.mark.parametrize("name", ["hearts", "oh_hell(num_tricks_fixed=9)"])
def test_the_cells_of_a_trick_game_sum_up_the_tricks(name):
    rules, random = Rules(registry.make(f"openspiel:{name}")), seeded(1)
    players, state = rules.facts.players, rules.start(random)
    while rules.legal(state):
        last, state = state, rules.play(state, rules.legal(state)[0])[0]
    cells = rules.game.views.cells(last, rules.mover(last))[-3 * 52 - players :]
    gone, led, table = (set(cells[at : at + 52].nonzero()[0]) for at in (0, 52, 104))
    played = last.value.state.history()[1 - players * (13 if name == "hearts" else 9) :]
    assert (gone, led, table) == ({*played[: 1 - players]}, {played[1 - players]}, {*played[1 - players :]})
    assert cells[-players:].argmax() == players - 1
