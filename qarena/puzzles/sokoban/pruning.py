"""Applies the search's corral deadlocks and PI-corral pruning to the pushes that a policy chooses from."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.move_features import DescribedMoves
from qarena.puzzles.sokoban import deadlocks
from qarena.puzzles.sokoban.board import BOX, PLAYER, copy, fill, flood
from qarena.puzzles.sokoban.deadlocks import CORRAL_POSITIONS, GRIDS, QUEUE, STEPS, CorralSearch

_CACHED_RESULTS = 1 << 10


class PruningScratch(NamedTuple):
    """Flat room for levels of any size."""

    empty: np.ndarray
    position: np.ndarray
    grids: np.ndarray
    search: CorralSearch


def pruning_scratch(cells: int, boxes: int) -> PruningScratch:
    search = deadlocks.make_corral_search(boxes, _CACHED_RESULTS)
    search = search._replace(positions=search.positions.ravel())
    empty, grids = np.zeros(cells, np.int32), np.zeros(GRIDS * cells, np.int32)
    return PruningScratch(empty, np.zeros(boxes + 1, np.uint16), grids, search)


@helper
def forget_level(scratch: PruningScratch) -> None:
    fill(scratch.search.cache, 0)


@helper
def can_prune(boxes: np.ndarray, scratch: PruningScratch) -> bool:
    """With more boxes than `scratch` has room for, only the dead ends that are known already are pruned."""
    return len(boxes) < len(scratch.position)


@helper
def prune_by_corral(
    state: np.ndarray, boxes: np.ndarray, scratch: PruningScratch, moves: DescribedMoves, count: int
) -> None:
    """Marks the pushes that can wait until a PI-corral is opened, and prepares `scratch` for `is_dead_end`."""
    size = len(state)
    empty, position = scratch.empty[:size], scratch.position[: len(boxes)]
    grids = scratch.grids[: GRIDS * size].reshape((GRIDS, size))
    copy(state, empty)
    for index in range(len(boxes)):
        empty[boxes[index]] ^= BOX
        position[index] = boxes[index]
    flood(state, grids[STEPS], grids[QUEUE])
    corral = deadlocks.find_pi_corral(state, position, grids)
    for move in range(count):
        moves.pruned[move] = not deadlocks.borders_corral(grids, corral, moves.actions[move] >> 2)


@helper
def is_dead_end(state: np.ndarray, boxes: np.ndarray, scratch: PruningScratch) -> bool:
    """Whether the position after a push has a corral deadlock."""
    size, length, (found, keys, pending, cache) = len(state), len(boxes) + 1, scratch.search
    position, grids = scratch.position[:length], scratch.grids[: GRIDS * size].reshape((GRIDS, size))
    for index in range(len(boxes)):
        position[index] = boxes[index]
    position[PLAYER] = state[PLAYER]
    search = CorralSearch(found[: CORRAL_POSITIONS * length].reshape((CORRAL_POSITIONS, length)), keys, pending, cache)
    return deadlocks.is_corral_deadlock(scratch.empty[:size], position, search, grids)
