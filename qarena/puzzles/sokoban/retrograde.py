"""Retrograde analysis: a breadth-first search by pulls from the solved positions, which finds exact distances.

Each arrangement of the boxes has a row with a byte for each cell: 1 + the pushes needed with the player there, 0 if the
search has not come there, and `_BLOCKED` at a wall or a box.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, helper, kernel
from qarena.core.random import Random, mix
from qarena.puzzles.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, WIDTH, offset, walks

_BLOCKED = 255
_MOST_BYTES = 8 << 20
_MOST_DRAWS = 8
"""A start is the hardest of up to 2 to the power of this many positions, drawn at random."""
_STRAY_WORTH = 2
"""A position's hardness is its pushes beyond those that take each box to its nearest goal, and this for each stray."""
_ARRANGEMENTS, _POSITIONS = range(2)
_ROW, _CELL = range(2)


@compiled
class SolvedRoom(NamedTuple):
    """An `Exercise`, as games/patterns.py describes it. Make one with `solve_room`."""

    empty: np.ndarray
    boxes: np.ndarray
    pushes: np.ndarray
    keys: np.ndarray
    slots: np.ndarray
    """A hash table of 1 + each arrangement's row."""
    positions: np.ndarray
    """The row and a cell of the player's for each position, by rising distance."""
    counts: np.ndarray

    def depth(self) -> int:
        last = self.positions[self.counts[_POSITIONS] - 1]
        return int(self.pushes[last[_ROW], last[_CELL]]) - 1

    def start(self, random: Random) -> np.ndarray:
        state = self.empty.copy()
        _draw_start(self, state, 4 << random.below(_MOST_DRAWS - 1), random)
        return state

    def distance(self, state: np.ndarray) -> int:
        return _distance(self, state)


def solve_room(empty: np.ndarray, goals: np.ndarray, most_arrangements: int) -> SolvedRoom:
    """`empty` is a state without boxes, and with walls wherever the player cannot go. Each goal gets a box."""
    rows = min(most_arrangements, _MOST_BYTES // len(empty))
    room = SolvedRoom(
        empty,
        np.empty((rows, len(goals)), np.int32),
        np.empty((rows, len(empty) - 2), np.uint8),
        np.empty(rows, np.int64),
        np.zeros(1 << (2 * rows).bit_length(), np.int32),
        np.empty((2 * rows + len(empty), 2), np.int32),
        np.zeros(2, np.int64),
    )
    room.boxes[0], room.pushes[0] = goals, (empty[:WIDTH] & WALL) * _BLOCKED
    room.pushes[0, goals] = _BLOCKED
    _search(room, np.empty(len(empty), np.int32))
    return room


def emptied(state: np.ndarray) -> np.ndarray:
    """The state without its boxes, and with walls wherever the player can never go."""
    empty = state.copy()
    empty[:WIDTH] &= ~BOX
    empty[:WIDTH][walks(empty) == NEVER] = WALL | NEVER << 3
    return empty


@kernel
def _search(room: SolvedRoom, stack: np.ndarray) -> None:
    """It stops when the room is full. Every distance that it has written is exact all the same."""
    empty, boxes, pushes, keys, slots, positions, counts = room
    keys[0] = 0
    for index in range(boxes.shape[1]):
        keys[0] ^= mix(boxes[0, index])
    slots[_slot(keys, slots, keys[0])] = counts[_ARRANGEMENTS] = 1
    for cell in range(pushes.shape[1]):
        if pushes[0, cell] == 0:
            _add_position(room, 0, cell, 1, stack)
    head = 0
    while head < counts[_POSITIONS]:
        row = positions[head, _ROW]
        mark = pushes[row, positions[head, _CELL]]
        head += 1
        for way in range(4 * boxes.shape[1]):
            box, step = boxes[row, way >> 2], offset(empty, way & 3)
            if pushes[row, box + step] != mark or pushes[row, box + 2 * step] != mark:
                continue
            if counts[_ARRANGEMENTS] == len(keys) or counts[_POSITIONS] == len(positions) or mark + 1 == _BLOCKED:
                return
            pulled = _arrangement(room, row, way >> 2, box + step)
            if pushes[pulled, box + 2 * step] == 0:
                _add_position(room, pulled, box + 2 * step, mark + 1, stack)


@helper
def _slot(keys: np.ndarray, slots: np.ndarray, key: int) -> int:
    slot = key & len(slots) - 1
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = slot + 1 & len(slots) - 1
    return slot


@helper
def _arrangement(room: SolvedRoom, row: int, moved: int, cell: int) -> int:
    """The row for the arrangement of `row` with one box on another cell. It is added if it is new."""
    boxes, pushes = room.boxes, room.pushes
    key = room.keys[row] ^ mix(boxes[row, moved]) ^ mix(cell)
    slot = _slot(room.keys, room.slots, key)
    if not room.slots[slot]:
        new = room.counts[_ARRANGEMENTS]
        room.keys[new], room.slots[slot], room.counts[_ARRANGEMENTS] = key, new + 1, new + 1
        for place in range(pushes.shape[1]):
            pushes[new, place] = (room.empty[place] & WALL) * _BLOCKED
        for index in range(boxes.shape[1]):
            boxes[new, index] = cell if index == moved else boxes[row, index]
            pushes[new, boxes[new, index]] = _BLOCKED
    return room.slots[slot] - 1


@helper
def _add_position(room: SolvedRoom, row: int, player: int, mark: int, stack: np.ndarray) -> None:
    """Marks every cell to which the player can walk."""
    pushes, number = room.pushes[row], room.counts[_POSITIONS]
    room.positions[number, _ROW], room.positions[number, _CELL], room.counts[_POSITIONS] = row, player, number + 1
    pushes[player], stack[0], top = mark, player, 1
    while top:
        top -= 1
        cell = stack[top]
        for direction in range(4):
            near = cell + offset(room.empty, direction)
            if pushes[near] == 0:
                pushes[near], stack[top] = mark, near
                top += 1


@helper
def _draw_start(room: SolvedRoom, state: np.ndarray, draws: int, random: Random) -> None:
    best, hardest = 0, -1
    for _ in range(draws):
        number = random.below(int(room.counts[_POSITIONS]))
        row = room.positions[number, _ROW]
        hardness = int(room.pushes[row, room.positions[number, _CELL]])
        for index in range(room.boxes.shape[1]):
            cell = state[room.boxes[row, index]]
            hardness += _STRAY_WORTH * (cell & GOAL == 0) - (cell >> 3)
        if hardness > hardest:
            best, hardest = number, hardness
    state[PLAYER] = room.positions[best, _CELL]
    for index in range(room.boxes.shape[1]):
        state[room.boxes[room.positions[best, _ROW], index]] |= BOX


@helper
def _distance(room: SolvedRoom, state: np.ndarray) -> int:
    key = 0
    for cell in range(len(state) - 2):
        if state[cell] & BOX:
            key ^= mix(cell)
    row = room.slots[_slot(room.keys, room.slots, key)] - 1
    return NEVER if row < 0 or room.pushes[row, state[PLAYER]] == 0 else room.pushes[row, state[PLAYER]] - 1
