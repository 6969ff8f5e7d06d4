"""One level made ready for search, as games/puzzle.py describes it.

A position is the boxes' cells, then the player's. A move is `(box * cells + its new cell) * 4 + the player's side`.
A macro move takes one box any distance. Progress is the number of boxes packed in a workable order, and connectivity
is the number of regions into which the boxes cut the floor.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.jit.linking import helper
from qarena.games.puzzle import BOUND, CLUTTER, CONNECTIVITY, COST, MOVE, PROGRESS
from qarena.games.sokoban import board, deadlocks
from qarena.games.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, WIDTH, copy, fill, flood, is_free, offset, walks
from qarena.games.sokoban.deadlocks import FROZEN, GRIDS, QUEUE, STATE, STEPS, CorralSearch, set_up
from qarena.games.sokoban.matching import MOST_MATCHED, WITHOUT, fill_distances, match, match_without, matching_scratch
from qarena.games.sokoban.packing import packing_order, slides_of
from qarena.games.sokoban.slides import CELL, LENGTH, PREVIOUS, SIDE, find_slides, pieces, reached_sides, slide_scratch

_CACHE_BYTES = 8 << 20
_MOST_MACROS = 4096
_MOST_PACKING_WORK = 20_000_000
"""Boxes squared times cells. A larger level gets no packing order, which would take seconds to find."""


@compiled
class SearchProblem(NamedTuple):
    bare: np.ndarray
    """The state without the boxes that the player can get at."""
    empty: np.ndarray
    """The same, with walls wherever the player can never go."""
    salt: int
    outside_key: int
    """What the boxes outside the floor add to every key."""
    targets: np.ndarray
    """The goals; and for backward play, the cells where boxes start."""
    stages: np.ndarray
    """For each way and cell: when it is to be filled, from 1; 0 if it is no target."""
    stage_sizes: np.ndarray
    distances: np.ndarray
    """Tables by cell and target: one for backward play, then a cache of those in which frozen boxes are walls."""
    cached: np.ndarray
    """For which frozen boxes each table was made; 0 if it has not been."""
    corral_search: CorralSearch
    # The rest is scratch space.
    grids: np.ndarray
    filled: np.ndarray
    matching: np.ndarray
    blocks: np.ndarray
    slides: np.ndarray

    def pack(self, state: np.ndarray) -> np.ndarray:
        return np.append(np.flatnonzero(_on_floor(state, self.empty, BOX)), state[PLAYER]).astype(np.uint16)

    def goals(self) -> np.ndarray:
        """The player may end in any region."""
        state = self.empty.copy()
        state[self.targets[0]] |= BOX
        unseen = state[:WIDTH] & (WALL | BOX) == 0
        positions = []
        while unseen.any():
            state[PLAYER] = unseen.argmax()
            unseen &= walks(state) == NEVER
            positions.append(self.pack(state))
        return np.array(positions)

    def most_options(self) -> int:
        return 4 * self.targets.shape[1] + _MOST_MACROS

    def expansion_cost(self, macros: bool) -> int:
        boxes, cells = self.targets.shape[1], len(self.empty)
        return 2 + cells // 50 + min(boxes, MOST_MATCHED) ** 2 // 25 + (boxes * cells // 250 if macros else boxes // 4)

    def key(self, position: np.ndarray) -> int:
        return _key(self, position)

    def options(self, position: np.ndarray, backward: bool, macros: bool, options: np.ndarray) -> int:
        return _options(self, position, backward, macros, options)

    def advance(self, position: np.ndarray, move: int) -> None:
        box, cell = divmod(move >> 2, len(self.empty))
        position[box], position[-1] = cell, cell + offset(self.empty, move & 3)

    def unroll(self, position: np.ndarray, move: int, backward: bool) -> list[int]:
        index, place = divmod(move, 4 * len(self.empty))
        state, box, slides = self.unpack(position), int(position[index]), self.slides
        count = slides_of(state, box, int(reached_sides(state, walks(state), box)), backward, self.blocks, slides)
        row = 1 + np.flatnonzero(slides[1:count, CELL] << 2 | slides[1:count, SIDE] == place)[0]
        moves = []
        while row:
            moves.append(move - place + int(slides[row, CELL] << 2 | slides[row, SIDE]))
            row = slides[row, PREVIOUS]
        return moves[::-1]

    def unpack(self, position: np.ndarray) -> np.ndarray:
        state = self.bare.copy()
        state[position[:-1]] |= BOX
        state[PLAYER] = position[-1]
        return state


def make_problem(state: np.ndarray, ordering: int) -> SearchProblem | None:
    """None if a box or a goal that the player can never get at stands in the way of a solution.

    With `ordering` 0 targets count as progress in any order; with 1 or 2, in a loose or a strict packing order.
    """
    empty = state.copy()
    empty[:WIDTH] &= ~BOX
    outside = walks(empty) == NEVER
    if np.isin(state[:WIDTH][outside] & (BOX | GOAL), (BOX, GOAL)).any():
        return None
    empty[:WIDTH][outside] = WALL
    targets = np.array([np.flatnonzero(_on_floor(state, empty, flag)) for flag in (GOAL, BOX)], np.uint16)
    cells, boxes = len(state), targets.shape[1]
    stages = np.zeros((2, cells), np.int32)
    for way, backward in enumerate((False, True)):
        ordered = ordering and boxes**2 * cells <= _MOST_PACKING_WORK
        order = packing_order(empty, targets[way], targets[1 - way], backward, ordering == 2) if ordered else 0
        stages[way, targets[way]] = 1 + order
    sizes = np.array([np.bincount(stages[way, targets[way]], minlength=stages.max() + 1) for way in range(2)], np.int32)
    if boxes <= MOST_MATCHED:
        distances = np.zeros((3 + min(512, _CACHE_BYTES // (4 * cells * boxes)), cells, boxes), np.int32)
    else:
        distances = np.array([0 * state, state >> 3])[:, :, None].copy()
    bare, salt = state.copy(), board.salt(state)
    bare[targets[1]] ^= BOX
    code = board.key_with_player(bare, 0) ^ board.player_code(salt, 0)
    tables = targets, stages, sizes, distances, np.zeros(len(distances), np.int64), deadlocks.make_corral_search(boxes)
    scratch = np.zeros((GRIDS, cells), np.int32), sizes[0].copy(), matching_scratch(boxes), *slide_scratch(cells)
    return SearchProblem(bare, empty, salt, code, *tables, *scratch)


def _on_floor(state: np.ndarray, empty: np.ndarray, flag: int) -> np.ndarray:
    return (state[:WIDTH] & flag != 0) & (empty[:WIDTH] & WALL == 0)


@helper
def _key(problem: SearchProblem, position: np.ndarray) -> int:
    grids = problem.grids
    set_up(problem.empty, position, grids[STATE])
    key = problem.outside_key ^ board.player_code(problem.salt, flood(grids[STATE], grids[STEPS], grids[QUEUE]))
    for index in range(len(position) - 1):
        key ^= board.box_code(problem.salt, position[index])
    return key


@helper
def _distance_table(problem: SearchProblem, position: np.ndarray, backward: bool) -> int:
    """Which table of distances holds from here on; -1 if a box is frozen off its goal."""
    walls, boxes, code, table = problem.grids[FROZEN], position[:-1], 1, 0 if backward else 1
    if backward:
        copy(problem.empty, walls)
    else:
        set_up(problem.empty, position, walls)
        deadlocks.keep_frozen(walls, boxes)
    for index in range(len(boxes)):
        if board.is_stray(walls, boxes[index]):
            return -1
        if walls[boxes[index]] & BOX:
            code ^= board.box_code(problem.salt, boxes[index])
    if len(boxes) > MOST_MATCHED:
        return table
    if code != 1:
        table = 2 + code % (len(problem.cached) - 2)
    if problem.cached[table] != code:
        problem.cached[table] = code
        targets = problem.targets[int(backward)]
        fill_distances(walls, targets, backward, problem.distances[table], problem.blocks, problem.slides)
    return table


@helper
def _bound(distances: np.ndarray, boxes: np.ndarray, matching: np.ndarray) -> int:
    if len(boxes) <= MOST_MATCHED:
        return match(distances, boxes, matching)
    total = 0
    for index in range(len(boxes)):
        if distances[boxes[index], 0] == NEVER:
            return NEVER
        total += distances[boxes[index], 0]
    return min(total, NEVER // 2)


@helper
def _regions(state: np.ndarray, grids: np.ndarray) -> int:
    blocked, stack, regions = grids[FROZEN], grids[QUEUE], 0
    copy(state, blocked)
    for seed in range(len(state) - 2):
        if is_free(blocked, seed):
            regions, stack[0], top, blocked[seed] = regions + 1, seed, 1, WALL
            while top:
                top -= 1
                cell = stack[top]
                for direction in range(4):
                    near = cell + offset(state, direction)
                    if is_free(blocked, near):
                        blocked[near], stack[top] = WALL, near
                        top += 1
    return regions


@helper
def _crowding(state: np.ndarray, cell: int) -> int:
    """How a box on `cell` changes regions minus loops of the floor: +1 in a doorway, 0 by a wall, -1 in the open."""
    change = -1
    for direction in range(4):
        one, other = cell + offset(state, direction), offset(state, direction + 1 & 3)
        change += is_free(state, one) > is_free(state, cell + other) & is_free(state, one + other)
    return change


@helper
def _progress(sizes: np.ndarray, filled: np.ndarray, extra: int) -> int:
    """The filled targets of the complete stages and of the first that is not, with one more box in stage `extra`."""
    total = 0
    for stage in range(1, len(filled)):
        count = filled[stage] + (stage == extra)
        total += count
        if count < sizes[stage]:
            break
    return total


@helper
def _options(problem: SearchProblem, position: np.ndarray, backward: bool, macros: bool, options: np.ndarray) -> int:
    grids, boxes, own = problem.grids, position[:-1], options[0]
    table = _distance_table(problem, position, backward)
    own[BOUND] = NEVER if table < 0 else _bound(problem.distances[table], boxes, problem.matching)
    if own[BOUND] >= NEVER:
        return 0
    if not backward and deadlocks.is_corral_deadlock(problem.empty, position, problem.corral_search, grids):
        return 0
    state, stages, filled = grids[STATE], problem.stages[int(backward)], problem.filled
    copy(problem.empty, state)
    fill(filled, 0)
    state[PLAYER], own[CLUTTER] = position[-1], 0
    for index in range(len(boxes)):
        own[CLUTTER] += _crowding(state, boxes[index])
        state[boxes[index]] |= BOX
        filled[stages[boxes[index]]] += 1
    own[PROGRESS], own[CONNECTIVITY] = _progress(problem.stage_sizes[int(backward)], filled, 0), _regions(state, grids)
    flood(state, grids[STEPS], grids[QUEUE])
    corral, count = 0 if backward else deadlocks.find_pi_corral(state, boxes, grids), 1
    for index in range(len(boxes)):
        box = boxes[index]
        if deadlocks.borders_corral(grids, corral, box):
            state[box] ^= BOX
            filled[stages[box]] -= 1
            count = _add_slides(problem, boxes, index, table, backward, macros and count < _MOST_MACROS, options, count)
            state[box] ^= BOX
            filled[stages[box]] += 1
    return count


@helper
def _add_slides(
    problem: SearchProblem,
    boxes: np.ndarray,
    index: int,
    table: int,
    backward: bool,
    macros: bool,
    options: np.ndarray,
    count: int,
) -> int:
    """Adds the options of one box, which has been lifted out of the state, and returns the new count."""
    state, slides, box, own = problem.grids[STATE], problem.slides, boxes[index], options[0]
    sides = reached_sides(state, problem.grids[STEPS], box)
    rows = find_slides(state, box, sides, backward, macros, problem.blocks, slides)
    if rows == 1:
        return count
    distances, others = problem.distances[table], problem.matching[WITHOUT]
    if len(boxes) <= MOST_MATCHED:
        match_without(distances, boxes, own[BOUND], problem.matching, index)
    else:
        others[0] = own[BOUND] - distances[box, 0]
    clutter = own[CLUTTER] - _crowding(state, box)
    regions = own[CONNECTIVITY] - (pieces(state, problem.blocks, box) if macros else 0)
    for row in range(1, rows):
        cell, length, bound = slides[row, CELL], slides[row, LENGTH], NEVER
        if length > 1 and max(count, length) >= _MOST_MACROS:  # Single pushes come first, so all are kept.
            break
        for target in range(distances.shape[1]):
            bound = min(bound, distances[cell, target] + others[target])
        if bound < NEVER:
            option, stage = options[count], problem.stages[int(backward), cell]
            option[MOVE] = (index * len(state) + cell) << 2 | slides[row, SIDE]
            option[COST], option[BOUND] = length, bound
            option[PROGRESS] = _progress(problem.stage_sizes[int(backward)], problem.filled, stage)
            option[CONNECTIVITY] = regions + (pieces(state, problem.blocks, cell) if macros else 0)
            option[CLUTTER] = clutter + _crowding(state, cell)
            count += 1
    return count
