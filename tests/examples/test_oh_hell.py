"""The rules of `examples/oh_hell.py`, run as Python against a second implementation."""

import numpy as np
import pytest

from qarena.core.random import seeded
from qarena.games.checker.random_games import INVARIANTS, check
from qarena.games.registry import make
from tests.games.helpers import EXAMPLES

OH_HELL = f"{EXAMPLES}/oh_hell.py:OhHell"


def moves_of(game, state):
    actions = np.zeros(41, np.int64)
    return {game.name_action(state, action): action for action in actions[: game.legal(state, actions)].tolist()}


@pytest.mark.parametrize("players", [3, 4])
def test_tricks_and_scores_follow_the_rules(players):
    game, random = make(OH_HELL, {"players": players}), seeded(players)
    for _ in range(10):
        state, bids, won, leader = game.start(random), [], [0] * players, 0
        hands = [{hand[at : at + 2] for at in range(0, 14, 2)} for hand in game.show(state).split("/")[:players]]
        for _ in range(players):
            bids.append(random.below(4))
            state = game.play(state, moves_of(game, state)[str(bids[-1])])[0]
        for _ in range(7):
            trick = {}
            for seat in np.roll(range(players), -leader):
                led = next(iter(trick), "  ")[1]
                allowed = sorted(card for card in hands[seat] if card[1] == led) or sorted(hands[seat])
                assert (game.current_player(state), sorted(moves_of(game, state))) == (seat, allowed)
                twin = game.resample(state, seat, random)
                assert game.show(game.parse(game.show(twin))) == game.show(twin)
                hands[seat].remove(card := allowed[random.below(len(allowed))])
                state, trick[card] = game.play(state, moves_of(game, state)[card])[0], seat
            leader = trick[max(trick, key=lambda card: (card[1] == "s", card[1] == led, "789TJQKA".index(card[0])))]
            won[leader] += 1
        assert game.over(state)
        assert [game.payoff(state, seat) for seat in range(players)] == [
            tricks + 10 * (tricks == bid) for tricks, bid in zip(won, bids, strict=True)
        ]


def test_its_views_hide_the_other_hands():
    chosen = {law: INVARIANTS[law] for law in ("views", "recall", "cells")}
    assert check(make(OH_HELL), 200, chosen=chosen).passed
