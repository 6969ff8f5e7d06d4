"""In which order the targets should be filled, so that no box blocks the way to another, and where boxes must wait."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from qarena.puzzles.sokoban.board import BOX, PLAYER, walks
from qarena.puzzles.sokoban.plan import Stage
from qarena.puzzles.sokoban.slides import CELL, free_sides, reached_sides, slide_scratch, slides_of

_MOST_STEPS_A_BOX = 2


def ordered_stages(empty: np.ndarray, targets: np.ndarray, backward: bool, ordering: int) -> list[Stage]:
    """Stages without parking. With `ordering` 0 there is just one; 1 is a loose packing order, and 2 a strict one."""
    own, sources = targets[int(backward)], targets[1 - backward]
    order = _packing_order(empty, own, sources, backward, ordering == 2) if ordering else np.zeros(len(own))
    earlier = [(at, own[order < at].tolist()) for at in np.union1d(order, [0])]
    return [Stage(needed, own[order == at].tolist(), len(needed)) for at, needed in earlier]


def parking_stages(empty: np.ndarray, line: Sequence[np.ndarray], backward: bool) -> list[Stage]:
    """The stages that retrace a line of the relaxation, in which a box that has vanished has a cell beyond the board.

    Boxes that vanish one after another share a stage if each could have been the first to go.
    """
    line = line[: _MOST_STEPS_A_BOX * len(line[0])][::-1]
    scratch, cells = slide_scratch(len(empty)), len(empty)
    layouts = [[cell for cell in position[:-1].tolist() if cell < cells] for position in line]
    # What the line has left on the board is packed first, in any order.
    stages, done = [Stage([], layouts[0], 0)], len(layouts[0])
    entries: list[tuple[int, int]] = []
    for step, (after, before) in enumerate(pairwise(line)):
        box = (after[:-1] != before[:-1]).argmax()
        if after[box] < cells or after[box] == before[box]:
            stages.append(Stage(layouts[step + 1], [], done + step + 1))
            entries = []
            continue
        state = empty.copy()
        state[layouts[step + 1]] |= BOX
        state[PLAYER] = before[-1]
        if not entries or not all(_reaches(state, *entry, backward, scratch) for entry in entries):
            stages.append(Stage(layouts[step], [], done + step))
            entries = []
        entries.append((int(before[box]), int(after[box]) - cells))
        stages[-1].wanted.append(int(before[box]))
    return stages


def _reaches(state: np.ndarray, box: int, cell: int, backward: bool, scratch: tuple[np.ndarray, np.ndarray]) -> bool:
    count = slides_of(state, box, int(reached_sides(state, walks(state), box)), backward, *scratch)
    return cell in scratch[1][:count, CELL]


def _packing_order(
    empty: np.ndarray, targets: np.ndarray, sources: np.ndarray, backward: bool, strict: bool
) -> np.ndarray:
    """The stage of each target, from 0 for those to fill first.

    With all targets filled, the boxes that could be taken back to a source are the last stage. They are removed, and
    so on inward. A `strict` stage has only the boxes that get to the most sources or, failing any, can move at all.
    """
    state, is_source = empty.copy(), np.zeros(len(empty), np.bool_)
    state[targets] |= BOX
    is_source[sources] = True
    obstacles, slides = slide_scratch(len(state))
    removed, stages = np.zeros(len(targets), np.bool_), np.zeros(len(targets), np.int64)
    while not removed.all():
        ease, steps = np.zeros(len(targets), np.int64), walks(state)
        for index in np.flatnonzero(~removed):
            box = int(targets[index])
            near = reached_sides(state, steps, box) if strict else 0
            count = slides_of(state, box, near or free_sides(state, box), not backward, obstacles, slides)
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
