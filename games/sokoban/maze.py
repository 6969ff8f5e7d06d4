"""One level made ready for search, as games/puzzle.py describes it.

A position is the cell of each box, then the player's. A move is `box << 17 | its new cell << 2 | the player's side`.
A leap takes one box any distance. Progress is the boxes packed in a workable order, and disorder the number of
regions into which the boxes cut the floor.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit import compiled, inline, kernel
from qarena.games.puzzle import BOUND, CLUTTER, COLUMNS, COST, DISORDER, MOVE, PROGRESS
from qarena.games.sokoban import board
from qarena.games.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, WIDTH, is_free, offset, walks
from qarena.games.sokoban.deadlocks import is_walled_in, only_frozen, urgent_cells
from qarena.games.sokoban.matching import MOST_MATCHED, costs_without, fill_distances, match
from qarena.games.sokoban.packing import peel, progress
from qarena.games.sokoban.slides import (
    CELL,
    LENGTH,
    PREVIOUS,
    SIDES,
    can_move,
    find_blocks,
    find_slides,
    pieces,
    reached_sides,
    single_slides,
    some_side,
)

_CACHE_BYTES = 8 << 20


@compiled
class Maze(NamedTuple):
    empty: np.ndarray
    """A state without boxes, in which whatever the player can never enter is wall."""
    floor: np.ndarray
    salt: int
    scenery: int
    """What the boxes outside the floor add to every key."""
    targets: np.ndarray
    """The goals; and for backward play, the cells where boxes start. No goals if some cannot be filled."""
    stages: np.ndarray
    """For each direction and cell: when it is to be filled, or -1."""
    stage_sizes: np.ndarray
    distances: np.ndarray
    """Tables by cell and target: one for each direction, then a cache of those in which frozen boxes are walls."""
    cached: np.ndarray
    verdicts: np.ndarray

    def pack(self, state: np.ndarray) -> np.ndarray:
        return np.append(self.floor[state[self.floor] & BOX != 0], state[PLAYER]).astype(np.int16)

    def goals(self) -> np.ndarray:
        """The player may end in any region. With every goal a wall, the level is solved before it begins."""
        state = self.empty.copy()
        state[self.targets[0]] |= BOX
        unseen = np.zeros(len(state) - 2, np.bool_)
        unseen[self.floor] = state[self.floor] & BOX == 0
        positions = []
        while unseen.any():
            state[PLAYER] = unseen.argmax()
            unseen &= walks(state) == NEVER
            positions.append(self.pack(state))
        return np.array(positions)

    def weight(self, leaps: bool) -> int:
        boxes, cells = self.targets.shape[1], len(self.floor)
        return 2 + cells // 50 + min(boxes, MOST_MATCHED) ** 2 // 20 + (boxes * cells // 40 if leaps else boxes // 8)

    def identify(self, position: np.ndarray) -> int:
        return _identify(self, position)

    def options(self, position: np.ndarray, backward: bool, leaps: bool) -> np.ndarray:
        return _options(self, position, backward, leaps)

    def advance(self, position: np.ndarray, move: int) -> np.ndarray:
        after, cell = position.copy(), move >> 2 & 0x7FFF
        after[move >> 17], after[-1] = cell, cell + offset(self.empty, move & 3)
        return after

    def trace(self, position: np.ndarray, move: int, backward: bool) -> list[int]:
        state, box = _state(self.empty, position), int(position[move >> 17])
        sides = reached_sides(state, walks(state), box)
        state[box] ^= BOX
        slides = find_slides(state, find_blocks(state, box), box, sides, backward)
        row = np.flatnonzero((slides[:, CELL] == move >> 2 & 0x7FFF) & (slides[:, SIDES] >> (move & 3) & 1 == 1))[0]
        keys = []
        while row:
            keys.append(self.identify(self.advance(position, _move(move >> 17, slides, row))))
            row = slides[row, PREVIOUS]
        return keys[::-1]


def make_maze(state: np.ndarray, ordered: int) -> Maze | None:
    """None if a box or a goal that the player can never get at stands in the way of a solution."""
    empty = state.copy()
    empty[:WIDTH] &= ~BOX
    outside = walks(empty) == NEVER
    if np.isin(state[:WIDTH][outside] & (BOX | GOAL), (BOX, GOAL)).any():
        return None
    empty[:WIDTH][outside] = WALL
    floor = np.flatnonzero(~outside).astype(np.int16)
    targets = np.array([floor[state[floor] & flag != 0] for flag in (GOAL, BOX)])
    matched = targets.shape[1] <= MOST_MATCHED
    stages = np.full((2, len(state)), -1, np.int16)
    slots = min(512, _CACHE_BYTES // (4 * len(state) * targets.shape[1]) + 1)
    distances = np.zeros((2 + slots, len(state), targets.shape[1]) if matched else (2, len(state), 1), np.int32)
    for way, backward in enumerate((False, True)):
        stages[way, targets[way]] = 0
        if matched:
            fill_distances(empty, targets[way], backward, distances[way])
        if matched and ordered:
            stages[way, targets[way]] = peel(empty, targets[way], targets[1 - way], backward, ordered == 2)
    if not matched:
        distances[0, :, 0] = state >> 3
    sizes = np.array([np.bincount(stages[way, targets[way]], minlength=stages.max() + 1) for way in range(2)])
    scenery = state.copy()
    scenery[floor] &= ~BOX
    salt = board.salt(state)
    code = board.key_with_player(scenery, 0) ^ board.player_code(salt, 0)
    return Maze(
        empty,
        floor,
        salt,
        code,
        targets,
        stages,
        sizes,
        distances,
        np.zeros(len(distances), np.int64),
        np.zeros(1 << 17, np.int64),
    )


@inline
def _state(empty: np.ndarray, position: np.ndarray) -> np.ndarray:
    state = empty.copy()
    for index in range(len(position) - 1):
        state[position[index]] |= BOX
    state[PLAYER] = position[-1]
    return state


@inline
def _move(box: int, slides: np.ndarray, row: int) -> int:
    return box << 17 | int(slides[row, CELL]) << 2 | some_side(slides, row)


@kernel
def _identify(maze: Maze, position: np.ndarray) -> int:
    key = maze.scenery ^ board.player_code(maze.salt, board.first_reached(_state(maze.empty, position)))
    for index in range(len(position) - 1):
        key ^= board.box_code(maze.salt, position[index])
    return key


@inline
def _distance_slot(maze: Maze, state: np.ndarray, boxes: np.ndarray) -> int:
    """Which table of distances holds for forward play from here; -1 if a box is frozen off its goal."""
    frozen, code = only_frozen(state, boxes), 0
    for box in boxes:
        if frozen[box] & BOX:
            if not frozen[box] & GOAL:
                return -1
            code ^= board.box_code(maze.salt, box)
    if code == 0 or len(boxes) > MOST_MATCHED:
        return 0
    slot = 2 + code % (len(maze.cached) - 2)
    if maze.cached[slot] != code:
        maze.cached[slot] = code
        fill_distances(frozen, maze.targets[0], False, maze.distances[slot])
    return slot


@inline
def _regions(state: np.ndarray, floor: np.ndarray) -> int:
    blocked, stack, regions = state.copy(), np.empty(len(floor), np.int32), 0
    for seed in floor:
        if is_free(blocked, seed):
            regions, stack[0], top = regions + 1, seed, 1
            blocked[seed] = WALL
            while top:
                top -= 1
                cell = stack[top]
                for direction in range(4):
                    near = cell + offset(state, direction)
                    if is_free(blocked, near):
                        blocked[near], stack[top] = WALL, near
                        top += 1
    return regions


@inline
def _crowding(state: np.ndarray, cell: int) -> int:
    """How a box on `cell` changes regions minus loops of the floor: +1 in a doorway, 0 by a wall, -1 in the open."""
    change = -1
    for direction in range(4):
        one, other = offset(state, direction), offset(state, direction + 1 & 3)
        change += is_free(state, cell + one) and not (
            is_free(state, cell + other) and is_free(state, cell + one + other)
        )
    return change


@kernel
def _options(maze: Maze, position: np.ndarray, backward: bool, leaps: bool) -> np.ndarray:
    way, boxes = int(backward), position[:-1]
    state, clutter, signature = maze.empty.copy(), 0, 0
    stages, sizes = maze.stages[way], maze.stage_sizes[way]
    filled = np.zeros(len(sizes), np.int64)
    for box in boxes:
        clutter += _crowding(state, box)
        state[box] |= BOX
        if stages[box] >= 0:
            filled[stages[box]] += 1
            signature ^= board.box_code(maze.salt, box)
    state[PLAYER] = position[-1]
    slot = 1 if backward else _distance_slot(maze, state, boxes)
    if slot < 0:
        return np.empty((0, COLUMNS), np.int64)
    distances, matched = maze.distances[slot], len(boxes) <= MOST_MATCHED
    total, solution = match(distances, boxes if matched else boxes[:0])
    if not matched:
        for box in boxes:
            if distances[box, 0] == NEVER:
                return np.empty((0, COLUMNS), np.int64)
            total = min(total + distances[box, 0], NEVER // 2)
    if total >= NEVER or (not backward and is_walled_in(maze.empty, position, maze.verdicts)):
        return np.empty((0, COLUMNS), np.int64)
    steps = walks(state)
    urgent = urgent_cells(state, steps, boxes[:0] if backward else boxes)
    regions = _regions(state, maze.floor)
    options, count = np.empty((4 * len(boxes) + (4096 if leaps else 1), COLUMNS), np.int64), 1
    options[0, MOVE], options[0, COST], options[0, BOUND] = signature & 0xFFFFFF, 0, total
    options[0, PROGRESS], options[0, DISORDER], options[0, CLUTTER] = progress(sizes, filled), regions, clutter
    for index in range(len(boxes)):
        box = np.int64(boxes[index])
        sides, movable = reached_sides(state, steps, box), False
        for direction in range(4):
            movable |= can_move(state, box, sides, direction, backward) and maze.empty[box] >= 0
        if not (movable and urgent[box]):
            continue
        state[box] ^= BOX
        if stages[box] >= 0:
            filled[stages[box]] -= 1
        if leaps:
            blocks = find_blocks(state, box)
            slides = find_slides(state, blocks, box, sides, backward)
            rest = regions - pieces(state, blocks, box)
        else:
            blocks = np.empty((0, 2), np.int32)
            slides = single_slides(state, box, sides, backward)
            rest = 0
        others = (
            costs_without(distances, boxes, total, solution, index)
            if matched
            else np.full(1, total - distances[box, 0])
        )
        tidy, unpacked = clutter - _crowding(state, box), progress(sizes, filled)
        for row in range(1, len(slides)):
            cell, bound = slides[row, CELL], NEVER
            for target in range(len(others)):
                bound = min(bound, distances[cell, target] + others[target])
            if bound >= NEVER or (slides[row, LENGTH] > 1 and count >= 4096):
                continue
            options[count, MOVE], options[count, COST] = _move(index, slides, row), slides[row, LENGTH]
            options[count, BOUND], options[count, PROGRESS] = bound, unpacked
            if stages[cell] >= 0:
                filled[stages[cell]] += 1
                options[count, PROGRESS] = progress(sizes, filled)
                filled[stages[cell]] -= 1
            options[count, DISORDER] = rest + pieces(state, blocks, cell) if leaps else 0
            options[count, CLUTTER] = tidy + _crowding(state, cell)
            count += 1
        state[box] ^= BOX
        if stages[box] >= 0:
            filled[stages[box]] += 1
    return options[:count]
