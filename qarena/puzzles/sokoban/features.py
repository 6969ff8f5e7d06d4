"""The features of a push: tuples of the cells round it, and triples of what it does to the outlook.

Cells are read after the push, in its own frame and in the mirror image of that, so all eight symmetries share their
weights. Stored tables are keyed by these hashes: they can change only together with the version of the rules.

        . . . . . . .
        . . . . . . .
        . . . . . . .
        . . . $ . . .      the box has been pushed upwards
        . . . @ . . .
        . . . . . . .
        . . . . . . .
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, helper, kernel
from qarena.core.jit.indirect import address_of, call_at
from qarena.core.random import mix
from qarena.puzzles.move_features import DescribedMoves
from qarena.puzzles.sokoban import outlook as view
from qarena.puzzles.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, WIDTH, copy, flood, is_free, offset
from qarena.puzzles.sokoban.level import MAX_BOXES, MAX_SIDE
from qarena.puzzles.sokoban.matching import matching_scratch
from qarena.puzzles.sokoban.obstacles import fix_obstacles, obstacle_scratch
from qarena.puzzles.sokoban.outlook import (
    BEST_SLIDE,
    BOUND,
    CORRALS,
    FIRST_BOX,
    MOVABLE,
    ON_GOAL,
    OPEN_GOALS,
    PACKED,
    READY,
    SHUT_GOALS,
    STEPS,
    STRAYS,
    Workspace,
    graded,
    has_room,
    is_ready,
    survey,
)
from qarena.puzzles.sokoban.pruning import PruningScratch, forget_level, prune, pruning_scratch
from qarena.puzzles.sokoban.slides import slide_scratch

_SIDE, _CENTRE, _CELL_BITS = 7, 3, 4
_FLOOR, _DEAD, _REACHED = 1, 4, 8
"""A wall is 0, and a box has its flags. Floor has `GOAL` and these: from dead floor no box can reach a goal."""
_RECTANGLES = np.array(
    [
        *((top, left, 2, 2) for top in range(1, 5) for left in (1, 2)),
        *((top, left, 3, 3) for top in (1, 2, 3) for left in (1, 2)),
        *((top, left, 2, 3) for top in (0, 2, 3, 5) for left in (0, 2)),
        *((top, left, 3, 2) for top in (0, 2, 4) for left in (1, 2)),
        (0, 3, 7, 1),
        (3, 0, 1, 7),
        (4, 0, 1, 7),
        (1, 2, 5, 2),
        (2, 2, 4, 3),
    ]
)
"""The top, left, height and width of each tuple."""
_TRAITS = 16
_CROSSED = np.array([(0, one, other) for one, other in combinations(range(1, _TRAITS), 2)])
"""Each pair of traits is joined with the first, which says whether the push brings the bound down."""
_NEIGHBOURS = 4
FEATURES = 2 * len(_RECTANGLES) + len(_CROSSED) + 3 * _NEIGHBOURS
_MOST_CELLS = (MAX_SIDE + 4) ** 2 + 2


class FeatureScratch(NamedTuple):
    """Flat room for the largest level. Only the pages that are written take memory."""

    lists: np.ndarray
    """A row each for the state, its boxes and its goals."""
    grids: np.ndarray
    obstacles: np.ndarray
    spare_obstacles: np.ndarray
    slides: np.ndarray
    pulls: np.ndarray
    matching: np.ndarray
    tables: np.ndarray
    tags: np.ndarray
    outlooks: np.ndarray
    codes: np.ndarray
    pruning: PruningScratch


@compiled
class PushFeatures(NamedTuple):
    """The `MoveFeatures` of games/patterns.py. Make them with `push_features`."""

    moves: DescribedMoves
    scratch: FeatureScratch
    address: int

    def describe(self, state: np.ndarray) -> int:
        return call_at(self.address, (self.moves, self.scratch, state))


def push_features(most_pushes: int) -> PushFeatures:
    actions, bounds = np.zeros((2, most_pushes), np.int64)
    pruned, features = np.zeros(most_pushes, np.bool_), np.zeros((most_pushes, FEATURES), np.uint32)
    moves = DescribedMoves(actions, bounds, pruned, features)
    obstacles, slides = slide_scratch(_MOST_CELLS)
    scratch = FeatureScratch(
        np.zeros((3, _MOST_CELLS), np.int32),
        np.zeros(view.GRIDS * _MOST_CELLS, np.int32),
        obstacles,
        obstacle_scratch(_MOST_CELLS),
        slides,
        np.zeros(slides.shape, slides.dtype),
        matching_scratch(view.MOST_BOXES),
        np.zeros(view.TABLES * view.MOST_TABLE, np.int32),
        np.zeros(view.TABLES + 1, np.int64),
        np.zeros((2, FIRST_BOX + MAX_BOXES), np.int32),
        np.zeros(_TRAITS + 2 * _SIDE, np.int64),
        pruning_scratch(_MOST_CELLS, view.MOST_BOXES),
    )
    return PushFeatures(moves, scratch, address_of(_describe, moves, scratch, np.zeros(1, np.int32)))


@kernel
def _describe(moves: DescribedMoves, scratch: FeatureScratch, given: np.ndarray) -> int:
    size, lists, salt, count, goals = len(given), scratch.lists, mix(given[WIDTH]), 0, 0
    for cell in range(size - 2):
        salt = (salt ^ given[cell] & (WALL | GOAL)) * 0x100000001B3
        if given[cell] & BOX:
            lists[1, count], count = cell, count + 1
        if given[cell] & GOAL:
            lists[2, goals], goals = cell, goals + 1
    if scratch.tags[-1] != salt:  # The tables of another level lie elsewhere in the same memory.
        for slot in range(view.TABLES):
            scratch.tags[slot] = 0
        scratch.tags[-1] = salt
        forget_level(scratch.pruning)
        fix_obstacles(given, WALL, scratch.obstacles)
    rows = view.ROWS_PER_CELL * size
    tables = view.TABLES if count <= view.MOST_BOXES and rows * count <= view.MOST_TABLE else 0
    work = Workspace(
        lists[0, :size],
        lists[1, :count],
        lists[2, :count],
        scratch.grids[: view.GRIDS * size].reshape((view.GRIDS, size)),
        scratch.obstacles,
        scratch.spare_obstacles,
        scratch.slides,
        scratch.pulls,
        scratch.matching,
        scratch.tables[: tables * rows * count].reshape((tables, rows, count)),
        scratch.tags,
        mix(salt),
    )
    copy(given, work.state)
    before, after = scratch.outlooks[0, : FIRST_BOX + count], scratch.outlooks[1, : FIRST_BOX + count]
    pushes = _describe_pushes(work, before, after, scratch.codes, moves)
    prune(given, work.boxes, scratch.pruning, moves, pushes)
    return pushes


@helper
def _describe_pushes(
    work: Workspace, before: np.ndarray, after: np.ndarray, codes: np.ndarray, moves: DescribedMoves
) -> int:
    """Until a push has been surveyed, its place in `bounds` holds the index of its box."""
    state, boxes, count = work.state, work.boxes, 0
    survey(work, before)
    flood(state, work.grids[STEPS], work.grids[view.QUEUE])
    for way in range(4 * len(boxes) if before[BOUND] else 0):
        box, step = boxes[way >> 2], offset(state, way & 3)
        if work.grids[STEPS, box - step] != NEVER and is_free(state, box + step):
            moves.actions[count], moves.bounds[count] = 4 * box + (way & 3), way >> 2
            count += 1
    for move in range(count):
        index, box, direction = moves.bounds[move], moves.actions[move] >> 2, moves.actions[move] & 3
        boxes[index], state[PLAYER] = box + offset(state, direction), box
        state[box] ^= BOX
        state[boxes[index]] ^= BOX
        survey(work, after)
        moves.bounds[move] = NEVER if before[BOUND] == NEVER else after[BOUND]
        if moves.bounds[move] != NEVER:
            _write_features(work, index, direction, before, after, codes, moves.features[move])
        state[box] ^= BOX
        state[boxes[index]] ^= BOX
        boxes[index] = box
    return count


@helper
def _write_features(
    work: Workspace,
    index: int,
    direction: int,
    before: np.ndarray,
    after: np.ndarray,
    codes: np.ndarray,
    features: np.ndarray,
) -> None:
    """A feature is the hash of [ what was seen | the number of its kind: 10 bits ]."""
    traits, window = codes[:_TRAITS], codes[_TRAITS:]
    _read_window(work, work.boxes[index], direction, window)
    _read_traits(index, before, after, window, traits)
    at = 0
    for number in range(len(_CROSSED)):
        code = traits[_CROSSED[number, 0]] << 32 | traits[_CROSSED[number, 1]] << 16 | traits[_CROSSED[number, 2]]
        features[at], at = mix(code << 10 | number), at + 1
    for number in range(2 * len(_RECTANGLES)):
        rectangle = _RECTANGLES[number >> 1]
        top, bits, code = rectangle[0] + _SIDE * (number & 1), _CELL_BITS * rectangle[3], int(traits[0] > 0)
        for row in range(top, top + rectangle[2]):
            code = code << bits | window[row] >> _CELL_BITS * rectangle[1] & (1 << bits) - 1
        features[at], at = mix(code << 10 | len(_CROSSED) + (number >> 1)), at + 1
    _write_neighbours(work, index, direction, before, after, traits, features[at:])


@helper
def _read_window(work: Workspace, box: int, direction: int, window: np.ndarray) -> None:
    """Packs each row into a number, and then each row of the mirror image. Beyond the board all is wall."""
    state, width = work.state, work.state[WIDTH]
    ahead, aside = offset(state, direction), offset(state, direction + 1 & 3)
    x, cells = box % width, len(state) - 2
    for row in range(_SIDE):
        window[row] = window[_SIDE + row] = 0
        for column in range(_SIDE):
            along, across = (_CENTRE - row) * ahead, (column - _CENTRE) * aside
            cell, code = box + along + across, 0
            inside = (0 <= x + (across if direction & 1 else along) < width) & (0 <= cell < cells)
            if inside and not state[cell] & WALL:
                code = state[cell] & (BOX | GOAL)
                if not code & BOX:
                    code |= _FLOOR | _DEAD * (state[cell] >> 3 == NEVER) | _REACHED * (work.grids[STEPS, cell] != NEVER)
            window[row] |= code << _CELL_BITS * column
            window[_SIDE + row] |= code << _CELL_BITS * (_SIDE - 1 - column)


@helper
def _change(before: int, after: int) -> int:
    """From 0 to 7 for how a number of pushes changes, where either may be `NEVER`."""
    if before >= NEVER or after >= NEVER:
        return 4 + (before >= NEVER) + 2 * (after >= NEVER)
    return (after >= before - 1) + (after >= before) + (after > before + 1) + (after > before + 3)


@helper
def _pair(before: int, after: int) -> int:
    """Two counts, each cut off at 3, as one trait."""
    return min(before, 3) << 2 | min(after, 3)


@helper
def _cell(window: np.ndarray, ahead: int, aside: int) -> int:
    """A cell of the window, by its place from the pushed box."""
    return window[_CENTRE - ahead] >> _CELL_BITS * (_CENTRE + aside) & (1 << _CELL_BITS) - 1


@helper
def _flanks(window: np.ndarray, ahead: int) -> int:
    """The cells to the left and the right of the push, in an order that its mirror image shares."""
    left, right = _cell(window, ahead, -1), _cell(window, ahead, 1)
    return min(left, right) << _CELL_BITS | max(left, right)


@helper
def _freed(index: int, before: np.ndarray, after: np.ndarray) -> int:
    """What other boxes gain: [ one on a goal gets a safe slide | a stray gets one | one gets room to move ]"""
    gains = 0
    for other in range(FIRST_BOX, len(after)):
        if other != FIRST_BOX + index:
            gains |= has_room(after[other]) > has_room(before[other])
            gains |= (is_ready(after[other]) > is_ready(before[other])) << 1 + (after[other] & ON_GOAL)
    return gains


@helper
def _read_traits(index: int, before: np.ndarray, after: np.ndarray, window: np.ndarray, traits: np.ndarray) -> None:
    """Each trait is a small number that says one thing about the push of the box with this index."""
    strays_before, strays = before[STRAYS], after[STRAYS]
    traits[0] = graded(after[BOUND] + 1 - before[BOUND])
    traits[1] = _change(before[PACKED], after[PACKED]) << 3 | graded(after[PACKED] - after[BOUND])
    traits[2] = _change(before[BEST_SLIDE], after[BEST_SLIDE]) << 3 | graded(after[BEST_SLIDE] - after[BOUND])
    traits[3], traits[4] = before[FIRST_BOX + index], after[FIRST_BOX + index]
    traits[5] = min(strays, 5) << 2 | strays - strays_before + 1
    traits[6] = graded(before[CORRALS] // 2) << 3 | graded(after[CORRALS] // 2)
    traits[7] = _pair(before[SHUT_GOALS], after[SHUT_GOALS])
    traits[8] = _pair(before[READY], after[READY])
    traits[9] = _pair(strays_before - before[MOVABLE], strays - after[MOVABLE])
    traits[10] = _pair(strays_before - before[OPEN_GOALS], strays - after[OPEN_GOALS])
    traits[11] = _cell(window, 1, 0) << _CELL_BITS | _cell(window, 2, 0)
    traits[12], traits[13] = _flanks(window, 0), _flanks(window, -1)
    traits[14] = _freed(index, before, after) << 3 | _freed(index, after, before)
    traits[15] = _change(before[CORRALS], after[CORRALS]) << 2 | min(strays - after[READY], 3)


@helper
def _write_neighbours(
    work: Workspace,
    index: int,
    direction: int,
    before: np.ndarray,
    after: np.ndarray,
    traits: np.ndarray,
    features: np.ndarray,
) -> None:
    """Describes each of the nearest other boxes: where it is, and how the push changes its profile."""
    boxes, width, last = work.boxes, work.state[WIDTH], -1
    for rank in range(_NEIGHBOURS):
        nearest, place = NEVER << 16, 0
        for other in range(len(boxes)):
            down, right = boxes[other] // width - boxes[index] // width, boxes[other] % width - boxes[index] % width
            along, across = (down, abs(right)) if direction & 1 else (right, abs(down))
            order = abs(along) + across << 16 | other
            if other != index and last < order < nearest:
                nearest, place = order, min(max(along if direction & 2 else -along, -4), 4) + 4 << 3 | min(across, 4)
        last, other = nearest, FIRST_BOX + (nearest & 0xFFFF)
        profiles = before[other] << 6 | after[other] if nearest < NEVER << 16 else 1 << 12
        features[3 * rank] = mix((profiles << 16 | traits[0] << 8 | traits[4]) << 10 | 1000)
        features[3 * rank + 1] = mix((profiles << 16 | place << 1 | (traits[0] > 0)) << 10 | 1001)
        features[3 * rank + 2] = mix((profiles << 16 | traits[3] << 8 | traits[4]) << 10 | 1002)
