"""A Sokoban position as an array, and what both sets of rules need to know about it.

A state holds its whole board, so a position means the same whichever levels a table was trained on:

    [ cell, cell, ..., cell, width, player's cell ]        cell = pushes to the nearest goal << 3 | BOX | GOAL | WALL

Cells go row by row, inside one more ring of wall, so that a neighbour is always in the array. The directions
0 to 3 are left, up, right and down, so the opposite of one is `direction ^ 2`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qarena.core.jit.decorators import helper, inline, kernel
from qarena.core.random import mix

WALL, GOAL, BOX, _PLAYER = 1, 2, 4, 8
FLAGS = WALL | GOAL | BOX
WIDTH, PLAYER = -2, -1
NEVER = 1 << 20
"""The distance of what cannot be reached."""
unsigned: Any = np.uint64
"""An unsigned index spares Numba's check for a negative one."""

_CELLS = {" ": 0, "#": WALL, ".": GOAL, "$": BOX, "*": BOX | GOAL, "@": _PLAYER, "+": _PLAYER | GOAL}
_ENCODE = bytes.maketrans("".join(_CELLS).encode(), bytes(_CELLS.values()))
_DECODE = bytes.maketrans(bytes(_CELLS.values()), "".join(_CELLS).encode())


def encode(rows: Sequence[str]) -> bytes:
    """Checked rows as a byte for each cell, and one for the width. `unpack` makes a state of them."""
    width = max(map(len, rows)) + 2
    text = "#" * width + "".join(f"#{row.ljust(width - 2)}#" for row in rows) + "#" * width
    return text.encode().translate(_ENCODE) + bytes([width])


@kernel
def unpack(encoded: np.ndarray) -> np.ndarray:
    cells = len(encoded) - 1
    state = np.empty(cells + 2, np.int32)
    state[WIDTH] = encoded[cells]
    queue, count = np.empty(cells, np.int32), 0
    for cell in range(cells):
        state[cell] = encoded[cell] & FLAGS | (0 if encoded[cell] & GOAL else NEVER << 3)
        if encoded[cell] & _PLAYER:
            state[PLAYER] = cell
        if encoded[cell] & GOAL:
            queue[count] = cell
            count += 1
    head = 0
    while head < count:  # A breadth-first search pulls a box away from every goal at once.
        cell = queue[head]
        head += 1
        for direction in range(4):
            step = offset(state, direction)
            if state[cell + step] >> 3 == NEVER and not (state[cell + step] & WALL or state[cell + 2 * step] & WALL):
                state[cell + step] = state[cell + step] & FLAGS | (state[cell] >> 3) + 1 << 3
                queue[count] = cell + step
                count += 1
    return state


def draw(state: np.ndarray) -> list[str]:
    """The rows in XSB, all of one length."""
    cells = (state[:WIDTH] & FLAGS).astype(np.uint8)
    cells[state[PLAYER]] |= _PLAYER
    return [row.tobytes().translate(_DECODE).decode() for row in cells.reshape(-1, state[WIDTH])[1:-1, 1:-1]]


@helper
def offset(state: np.ndarray, direction: int) -> int:
    step = state[WIDTH] if direction & 1 else 1
    return step if direction & 2 else -step


@helper
def is_free(state: np.ndarray, cell: int) -> bool:
    return state[unsigned(cell)] & (WALL | BOX) == 0


@helper
def is_stray(state: np.ndarray, cell: int) -> bool:
    """Whether the cell holds a box that is not on a goal."""
    return state[unsigned(cell)] & (BOX | GOAL) == BOX


@inline
def pushed(state: np.ndarray, box: int, direction: int) -> np.ndarray:
    after = state.copy()
    after[box] ^= BOX
    after[box + offset(state, direction)] ^= BOX
    after[PLAYER] = box
    return after


@helper
def fill(array: np.ndarray, value: int) -> None:
    for index in range(len(array)):
        array[index] = value


@helper
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@helper
def flood(state: np.ndarray, steps: np.ndarray, queue: np.ndarray) -> int:
    """Writes `walks` into `steps`, and returns the first cell that the player can reach."""
    fill(steps, NEVER)
    queue[0], steps[state[PLAYER]] = state[PLAYER], 0
    return spread(state, steps, queue, 1)


@helper
def spread(state: np.ndarray, steps: np.ndarray, queue: np.ndarray, count: int) -> int:
    """Walks on from the `count` cells in `queue`, which have their `steps`. Returns the first cell of all that it met.

    No processor can foresee which neighbours are new, so it writes for each of them, and has no branch.
    """
    first, head, down = NEVER, 0, offset(state, 3)
    while head < count:
        cell = queue[unsigned(head)]
        head, first, further = head + 1, min(first, cell), steps[unsigned(cell)] + 1
        for near in (cell - 1, cell - down, cell + 1, cell + down):
            new = (steps[unsigned(near)] == NEVER) & is_free(state, near)
            steps[unsigned(near)] += (further - NEVER) * new
            queue[unsigned(count)] = near
            count += new
    return first


@kernel
def walks(state: np.ndarray) -> np.ndarray:
    """How many steps the player needs to each cell without pushing; `NEVER` where there is no way."""
    steps = np.empty(len(state) - 2, np.int32)
    flood(state, steps, np.empty(len(steps), np.int32))
    return steps


@inline
def first_reached(state: np.ndarray) -> int:
    steps, cell = walks(state), 0
    while steps[cell] == NEVER:
        cell += 1
    return cell


@kernel
def distance(state: np.ndarray) -> int:
    """The pushes that take each box to its nearest goal: 0 when solved, `NEVER` if some box can reach none."""
    total = 0
    for cell in range(len(state) - 2):
        if state[cell] & BOX:
            total += state[cell] >> 3
            if state[cell] >> 3 == NEVER:
                return NEVER
    return min(total, NEVER - 1)


@kernel
def salt(state: np.ndarray) -> int:
    """A hash of the walls and goals. Keys are made from it, so a level is known by its board, not by its number."""
    code = mix(state[WIDTH])
    for cell in range(len(state) - 2):
        code = mix(code ^ state[cell] & (WALL | GOAL))
    return code


@helper
def box_code(board: int, cell: int) -> int:
    return mix(board ^ 2 * cell)


@helper
def player_code(board: int, cell: int) -> int:
    return mix(board ^ 2 * cell + 1)


@kernel
def key_with_player(state: np.ndarray, player: int) -> int:
    board = salt(state)
    code = player_code(board, player)
    for cell in range(len(state) - 2):
        if state[cell] & BOX:
            code ^= box_code(board, cell)
    return code
