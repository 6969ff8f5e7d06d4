"""Finds the turns and mirrors of a board under which a game stays the same, by playing its image beside it."""

from collections.abc import Sequence

import numpy as np

from qarena.core.random import seeded
from qarena.games.contract import Facts, State
from qarena.games.rules import Rules
from qarena.learning.cell_groups import grid_of
from qarena.tables.position_arrays import cells_of_states

_GAMES, _LONGEST_GAME = 3, 120


def image_of(facts: Facts, symmetry: int) -> np.ndarray | None:
    """Where each cell goes. Bit 0 of `symmetry` flips left and right, bit 1 top and bottom, and bit 2 transposes."""
    grid = grid_of(facts)
    image = grid[:: -1 if symmetry & 2 else 1, :: -1 if symmetry & 1 else 1]
    image = image.T if symmetry & 4 else image
    if not grid.size or image.shape != grid.shape or len(set(facts.cells[: grid.size])) > 1:
        return None
    return np.array([*image.ravel(), *range(grid.size, len(facts.cells))])


def find_symmetries(rules: Rules) -> list[int]:
    images = {} if rules.facts.chance else {symmetry: image_of(rules.facts, symmetry) for symmetry in range(1, 8)}
    distinct = {image.tobytes(): symmetry for symmetry, image in images.items() if image is not None}
    distinct.pop(np.arange(len(rules.facts.cells)).tobytes(), None)
    games = range(_GAMES)
    return [one for one in distinct.values() if all(_stays_alike(rules, images[one], seed) for seed in games)]


def _stays_alike(rules: Rules, image: np.ndarray | None, seed: int) -> bool:
    """Whether at each move of a random game, the image of every move is legal in the twin game and pays the same."""
    random = seeded(seed)
    state = twin = rules.start(seeded(0))
    for _ in range(_LONGEST_GAME):
        own, others = _moves(rules, state, None), _moves(rules, twin, image)
        if own.keys() != others.keys():
            return False
        if not own:
            return rules.payoffs(state) == rules.payoffs(twin)
        move = list(own)[random.below(len(own))]
        state, twin = own[move], others[move]
    return True


def _moves(rules: Rules, state: State, image: np.ndarray | None) -> dict[tuple[bytes, float], State]:
    played = [rules.play(state, action) for action in rules.legal(state)]
    afterstates: Sequence[State] = [after for after, _ in played]
    cells = cells_of_states(rules, afterstates, [0] * len(played))
    if image is not None:
        cells[:, : len(image)] = cells[:, image]
    return {(row.tobytes(), reward): after for row, (after, reward) in zip(cells, played, strict=True)}
