"""Applies the search's corral deadlocks and PI-corral pruning to the pushes that a policy chooses from."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.move_features import DescribedMoves
from qarena.puzzles.sokoban import deadlocks
from qarena.puzzles.sokoban.board import BOX, NEVER, PLAYER, copy, fill, flood, offset
from qarena.puzzles.sokoban.deadlocks import CORRAL_POSITIONS, GRIDS, QUEUE, STATE, STEPS, CorralSearch

_CACHED_RESULTS = 1 << 10


class PruningScratch(NamedTuple):
    """Flat room for levels of any size."""

    empty: np.ndarray
    boxes: np.ndarray
    grids: np.ndarray
    search: CorralSearch


def pruning_scratch(cells: int, boxes: int) -> PruningScratch:
    search = deadlocks.make_corral_search(boxes, _CACHED_RESULTS)
    search = search._replace(positions=search.positions.ravel())
    empty, grids = np.zeros(cells, np.int32), np.zeros(GRIDS * cells, np.int32)
    return PruningScratch(empty, np.zeros(boxes, np.uint16), grids, search)


@helper
def forget_level(scratch: PruningScratch) -> None:
    fill(scratch.search.cache, 0)


@helper
def prune(state: np.ndarray, boxes: np.ndarray, scratch: PruningScratch, moves: DescribedMoves, count: int) -> None:
    """Fills `moves.pruned`, and gives each dead end that it finds the bound `NEVER`.

    With more boxes than `scratch` has room for, only the dead ends that are known already are pruned.
    """
    size, length, (found, keys, pending, cache) = len(state), len(boxes), scratch.search
    for move in range(count):
        moves.pruned[move] = moves.bounds[move] == NEVER
    if length > len(scratch.boxes):
        return
    empty, cells = scratch.empty[:size], scratch.boxes[:length]
    grids = scratch.grids[: GRIDS * size].reshape((GRIDS, size))
    found = found[: CORRAL_POSITIONS * length].reshape((CORRAL_POSITIONS, length))
    copy(state, empty)
    for index in range(len(boxes)):
        empty[boxes[index]] ^= BOX
        cells[index] = boxes[index]
    flood(state, grids[STEPS], grids[QUEUE])
    corral, kept = deadlocks.find_pi_corral(state, grids[STEPS], cells, grids), 0
    for move in range(count):
        moves.pruned[move] |= not deadlocks.borders_corral(grids, corral, moves.actions[move] >> 2)
    for move in range(count):
        if moves.bounds[move] != NEVER:
            box, step = moves.actions[move] >> 2, offset(state, moves.actions[move] & 3)
            for index in range(len(boxes)):
                cells[index] = boxes[index] + step * (boxes[index] == box)
            deadlocks.set_up(empty, cells, grids[STATE])
            grids[STATE, PLAYER] = box
            first = flood(grids[STATE], grids[STEPS], grids[QUEUE])
            if deadlocks.is_corral_deadlock(empty, cells, first, CorralSearch(found, keys, pending, cache), grids):
                moves.bounds[move], moves.pruned[move] = NEVER, True
        kept += not moves.pruned[move]
    if kept == 0:  # The corral cannot be opened, so no other push helps either.
        fill(moves.bounds[:count], NEVER)
