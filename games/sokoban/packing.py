"""In which order the targets should be filled, so that no box blocks the way to another."""

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.games.sokoban.board import BOX, walks
from qarena.games.sokoban.slides import CELL, find_slides, free_sides, reached_sides, slide_scratch


def packing_order(
    empty: np.ndarray, targets: np.ndarray, sources: np.ndarray, backward: bool, strict: bool
) -> np.ndarray:
    """The stage of each target, from 0 for those to fill first.

    With all targets filled, the boxes that could be taken back to a source are the last stage. They are removed, and
    so on inward. A `strict` stage has only the boxes that get to the most sources or, failing any, can move at all.
    """
    state, is_source = empty.copy(), np.zeros(len(empty), np.bool_)
    state[targets] |= BOX
    is_source[sources] = True
    blocks, slides = slide_scratch(len(state))
    removed, stages = np.zeros(len(targets), np.bool_), np.zeros(len(targets), np.int64)
    while not removed.all():
        ease, steps = np.zeros(len(targets), np.int64), walks(state)
        for index in np.flatnonzero(~removed):
            box = int(targets[index])
            near = reached_sides(state, steps, box) if strict else 0
            count = slides_of(state, box, near or free_sides(state, box), not backward, blocks, slides)
            cells = slides[:count, CELL]
            homes = len(set(cells[is_source[cells]].tolist()) - {box})
            ease[index] = ((count > 1) + 2 * homes) * (2 if near else 1) if strict else homes > 0
        if not ease.any():
            break
        outermost = ease == ease.max()
        removed |= outermost
        stages += removed
        state[targets[outermost]] ^= BOX
    return stages


@kernel
def slides_of(state: np.ndarray, box: int, sides: int, backward: bool, blocks: np.ndarray, slides: np.ndarray) -> int:
    """`find_slides` for a box that is in `state`."""
    state[box] ^= BOX
    count = find_slides(state, box, sides, backward, True, blocks, slides)
    state[box] ^= BOX
    return count
