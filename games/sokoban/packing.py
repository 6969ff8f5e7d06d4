"""In which order the targets should be filled, so that no box blocks the way to another."""

import numpy as np

from qarena.core.jit import inline, kernel
from qarena.games.sokoban.board import BOX, walks
from qarena.games.sokoban.slides import CELL, find_blocks, find_slides, free_sides, reached_sides


@kernel
def peel(empty: np.ndarray, targets: np.ndarray, sources: np.ndarray, backward: bool, strict: bool) -> np.ndarray:
    """The stage of each target, from 0 for those to fill first.

    With all targets filled, the boxes that could be taken back to a source are the last stage. They are removed, and
    so on inward. A `strict` stage has only the boxes that get to the most sources, or failing any, that can move at all.
    """
    state, is_source = empty.copy(), np.zeros(len(empty), np.bool_)
    for index in range(len(targets)):
        state[targets[index]] |= BOX
        is_source[sources[index]] = True
    stages, ease = np.zeros(len(targets), np.int64), np.zeros(len(targets), np.int64)
    rounds = 0
    while True:
        steps, best = walks(state), 0
        for index in range(len(targets)):
            ease[index] = 0
            if stages[index] == 0:
                box = np.int64(targets[index])
                sides = reached_sides(state, steps, box) if strict else 0
                ease[index] = _ease(state, box, sides or free_sides(state, box), is_source, not backward)
                ease[index] = ease[index] * (2 if sides else 1) if strict else ease[index] > 1
                best = max(best, ease[index])
        if best == 0:
            break
        rounds += 1
        for index in range(len(targets)):
            if ease[index] == best:
                stages[index] = rounds
                state[targets[index]] ^= BOX
    for index in range(len(targets)):
        stages[index] = rounds + 1 - stages[index] if stages[index] else 0
    return stages


@inline
def _ease(state: np.ndarray, box: int, sides: int, is_source: np.ndarray, pulling: bool) -> int:
    """1 if the box can move, and 2 more for each source that it can be taken to."""
    state[box] ^= BOX
    slides = find_slides(state, find_blocks(state, box), box, sides, pulling)
    state[box] ^= BOX
    ease, unseen = int(len(slides) > 1), is_source.copy()
    for row in range(len(slides)):
        cell = slides[row, CELL]
        ease += 2 * (unseen[cell] and cell != box)
        unseen[cell] = False
    return ease


@inline
def progress(sizes: np.ndarray, filled: np.ndarray) -> int:
    """The filled targets of the complete stages, and of the first that is not."""
    total = 0
    for stage in range(len(filled)):
        total += filled[stage]
        if filled[stage] < sizes[stage]:
            break
    return total
