"""A few seeded random games, played as Python so that nothing is compiled. Defaults and warnings draw on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.views import seen_cells

_MOVES, _LONGEST_GAME = 400, 100


class RandomMove(NamedTuple):
    state: State
    cells: tuple[int, ...]
    """What the cells of `state` hold."""
    choices: int
    after: State
    reward: float


def sample_games(game: Game, moves: int = _MOVES) -> list[list[RandomMove]]:
    """There are none if a method fails. It is left to the checker's invariants to explain that."""
    try:
        with np.errstate(over="ignore"), Watch(game.facts().name):
            return list(_random_games(game, moves))
    except Exception:
        return []


def _random_games(game: Game, left: int) -> Iterator[list[RandomMove]]:
    facts, random = game.facts(), seeded(0)
    actions = np.zeros(facts.actions + 1, np.int64)
    while left > 0:
        state, moves = game.start(random), list[RandomMove]()
        while not game.over(state) and len(moves) < _LONGEST_GAME and (count := game.legal(state, actions)):
            with Watch(facts.name):
                cells = seen_cells(game, state, len(facts.cells))
                after, reward = game.play(state, int(actions[random.below(count)]))
                moves.append(RandomMove(state, cells, count, after, reward))
                state = after if game.over(after) else game.sample_outcome(after, random)
        left -= len(moves) + 1
        yield moves
