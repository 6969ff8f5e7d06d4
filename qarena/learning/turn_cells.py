"""Tells from a few random games whether the cells of a zero-sum game with `current_player` show whose turn it is.

A game without that method must have such cells, and one with it need not. Where they do, one value can speak for both
players. Any doubt counts as no, since a value for each seat is always right and only takes more memory.
"""

from typing import Any

import numpy as np

from qarena.core.random import seeded
from qarena.games.contract import State
from qarena.games.rules import Rules

_POSITIONS, _LONGEST_GAME = 400, 100


def cells_show_turn(rules: Rules) -> bool:
    """They do if the players alternate, and either a cell swings with the turn or the turn makes no difference."""
    game, turns, random, actions = rules.game, rules.turns, seeded(0), rules.action_buffer()
    sides, triples, faced = set(), list[Any](), dict[tuple[int, ...], dict[int, State]]()
    with np.errstate(over="ignore"):
        for _ in range(_POSITIONS):
            state, seen = game.start(random), list[tuple[int, ...]]()
            while not game.over(state) and len(seen) < _LONGEST_GAME and len(triples) < _POSITIONS:
                mover = turns.mover(game, state, 0)
                seen.append(_cells(rules, state))
                faced.setdefault(seen[-1], {})[mover] = state
                triples += [seen[-3:]] * (len(seen) > 2)
                state = game.play(state, int(actions[random.below(game.legal(state, actions))]))[0]
                if not game.over(state):
                    sides.add(turns.side(game, state, mover))
                    state = game.sample_outcome(state, random)
        if len(sides) != 1 or not triples:
            return False
        alike = [_moves(rules, both[0]) == _moves(rules, both[1]) for both in faced.values() if len(both) == 2]
    # A cell for the turn changes with each move and back with the next, as do those of a board that is turned round.
    before, now, then = np.moveaxis(np.array(triples), 1, 0)
    changes, returns = (before != now).mean(axis=0), ((before != now) & (before == then)).mean(axis=0)
    return bool(((changes > 0.2) & (returns > 2 / 3 * changes)).any()) or (len(alike) >= 3 and all(alike))


def _cells(rules: Rules, state: State) -> tuple[int, ...]:
    return tuple(rules.game.cell(state, number) for number in range(len(rules.facts.cells)))


def _moves(rules: Rules, state: State) -> set[Any]:
    """Each move as the cells see it."""
    actions = rules.action_buffer()
    played = (rules.game.play(state, action) for action in actions[: rules.game.legal(state, actions)].tolist())
    return {(_cells(rules, after), reward) for after, reward in played}
