"""2048. A state is one 64-bit integer with four bits a cell, holding the tile's exponent, or 0 for no tile.

    0 1 2 3
    4 5 6 7        cell n is bits 4n to 4n + 3
    8 9 a b
    c d e f

The largest tile is therefore 32768, and two of those do not merge.
"""

import re
from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones, signed
from qarena.core.errors import InputError
from qarena.core.jit.decorators import inline
from qarena.core.random import Random
from qarena.games.contract import Facts, game, square_images
from qarena.games.notation import hex_tuples, quoted

_NAMES = ("left", "right", "up", "down")
_CELLS = 0x1111_1111_1111_1111
"""A set of cells has the lowest of each cell's four bits."""
_HAS_RIGHT, _HAS_BELOW = 0x0111_0111_0111_0111, 0x0000_1111_1111_1111
_STAGE = 16
"""A seventeenth cell for n-tuples: 1 once the board has a 16384."""
_FOUR_IN_65536 = 6554


def _slide_rows() -> np.ndarray:
    """For each of the 65,536 rows: the row slid left, slid right and the points for either, 16, 16 and 32 bits."""
    shifts = np.arange(0, 16, 4)
    rows = np.arange(65536)[:, None] >> shifts & 15

    def closed_up(tiles: np.ndarray) -> np.ndarray:
        return np.take_along_axis(tiles, np.argsort(tiles == 0, axis=1, kind="stable"), axis=1)

    tiles, points = closed_up(rows), np.zeros(65536, np.int64)
    for near, far in zip(tiles.T, tiles.T[1:], strict=False):
        merges = (near == far) & (near > 0) & (near < 15)
        near += merges
        far[merges] = 0
        points += merges << near
    left, backwards = (closed_up(tiles) << shifts).sum(axis=1), (rows[:, ::-1] << shifts).sum(axis=1)
    return left | backwards[left[backwards]] << 16 | points << 32


_SLIDES = _slide_rows()
_IMAGES = np.array([range(16), *square_images(4)])


@inline
def _transposed(board: int) -> int:
    """Swaps cells across the diagonal within each 2x2 block, then the two blocks that lie off it."""
    swap = (board ^ board >> 12) & 0x0000_F0F0_0000_F0F0
    board ^= swap ^ swap << 12
    swap = (board ^ board >> 24) & 0x0000_0000_FF00_FF00
    return signed(board ^ swap ^ swap << 24)


@inline
def _zeros(board: int) -> int:
    """The set of cells that hold 0."""
    board |= board >> 2
    return ~(board | board >> 1) & _CELLS


@inline
def _can_slide(board: int, step: int, has_next: int) -> tuple[bool, bool]:
    """Whether tiles can move back, and forth, between cells that are `step` bits apart."""
    empty = _zeros(board)
    tiles = _CELLS ^ empty
    pairs = _zeros(board ^ board >> step) & tiles & ~_zeros(~board)
    return (pairs | empty & tiles >> step) & has_next != 0, (pairs | tiles & empty >> step) & has_next != 0


@inline
def _nth(cells: int, n: int) -> int:
    """The nth cell of a set: a multiplication leaves in each cell how many of the set come before it."""
    return _zeros((cells << 4) * _CELLS ^ n * _CELLS) & cells


@inline
def largest_tile(board: int) -> int:
    exponent = 0
    for cell in range(16):
        exponent = max(exponent, board >> 4 * cell & 15)
    return 1 << exponent


def staged_tuples(text: str) -> tuple[tuple[int, ...], ...]:
    """Tuples that have separate weights from the first 16384 on."""
    return tuple((*cells, _STAGE) for cells in hex_tuples(text))


@game
class Twenty48(NamedTuple):
    def facts(self) -> Facts:
        return Facts(
            "2048",
            players=1,
            actions=4,
            chance=True,
            symmetries=8,
            cells=(16,) * 16 + (2,),
            tuples=hex_tuples("012345 456789 012456 45689a"),
            cell_images=tuple((*image, _STAGE) for image in square_images(4)),
            rewards={"merge": 1, "no_merge": -1, "lose": -400, "win": 400, "goal": 2048},
        )

    def start(self, random: Random) -> int:
        return self.sample_outcome(self.sample_outcome(0, random), random)

    def over(self, state: int) -> bool:
        if _zeros(state):
            return state == 0
        return not (_can_slide(state, 4, _HAS_RIGHT)[0] or _can_slide(state, 16, _HAS_BELOW)[0])

    def legal(self, state: int, actions: np.ndarray) -> int:
        count = 0
        for action, possible in enumerate(_can_slide(state, 4, _HAS_RIGHT) + _can_slide(state, 16, _HAS_BELOW)):
            actions[count] = action
            count += possible
        return count

    def play(self, state: int, action: int) -> tuple[int, float]:
        board = _transposed(state) if action >= 2 else state
        after = points = 0
        for row in range(0, 64, 16):
            slide = int(_SLIDES[board >> row & 0xFFFF])
            after |= (slide >> 16 * (action & 1) & 0xFFFF) << row
            points += slide >> 32
        return _transposed(after) if action >= 2 else signed(after), float(points)

    def sample_outcome(self, after: int, random: Random) -> int:
        empty, bits = _zeros(after), random.bits()
        cell = _nth(empty, (bits >> 16) * count_ones(empty) >> 16)
        return after | cell << (bits & 0xFFFF < _FOUR_IN_65536)

    def outcomes(self, after: int) -> int:
        return 2 * count_ones(_zeros(after))

    def outcome(self, after: int, number: int) -> tuple[int, float]:
        empty, four = _zeros(after), number & 1
        return after | _nth(empty, number >> 1) << four, (0.1 if four else 0.9) / count_ones(empty)

    def key(self, state: int) -> int:
        return state

    def apply_symmetry(self, state: int, symmetry: int) -> int:
        image = 0
        for cell in range(16):
            image |= (state >> 4 * cell & 15) << 4 * int(_IMAGES[symmetry, cell])
        return signed(image)

    def cell(self, state: int, number: int) -> int:
        if number == _STAGE:
            return int(_zeros(~(state | _CELLS)) != 0)
        return state >> 4 * number & 15

    def known_value(self, after: int) -> tuple[bool, float]:
        return False, 0.0  # a move always leaves an empty cell

    def heuristic_value(self, after: int) -> float:
        """Room to move is worth points to come."""
        return 16.0 * count_ones(_zeros(after))

    def move_heuristic(self, state: int, action: int) -> float:
        """Keeps the tiles in the top left corner, and takes the most points there."""
        return self.play(state, action)[1] - (1e6 if action & 1 else 0.0) * action

    def shaped_reward(
        self, state: int, action: int, reward: float, following: int, rewards: np.ndarray
    ) -> tuple[float, bool]:
        """Each merge pays the exponent of the tile before merging."""
        merge, no_merge, lose, win, goal = rewards[0], rewards[1], rewards[2], rewards[3], rewards[4]
        after = self.play(state, action)[0]
        merges = count_ones(_zeros(after)) - count_ones(_zeros(state))
        exponents = merges  # two tiles of exponent e become one of e + 1, so the board's sum falls by e - 1
        for cell in range(16):
            exponents += self.cell(state, cell) - self.cell(after, cell)
        paid = merge * exponents if merges else no_merge
        if largest_tile(after) >= goal:
            return paid + win, True
        return paid + (lose if self.over(following) else 0.0), False

    def name_action(self, state: int, action: int) -> str:
        return _NAMES[action]

    def parse(self, text: str) -> int:
        words = re.findall(r"[^\s,;/|\[\]()\"'+=\u2500-\u257f-]+|(?<![+-])-\w*(?![+-])", text)
        if len(words) != 16:
            raise InputError(
                f"{quoted(text)} is not a 2048 position: write 16 tiles by rows, like 2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,0"
            )
        board = 0
        for cell, word in enumerate(words):
            if word not in _EXPONENTS:
                raise InputError(f"{quoted(word)} is not a 2048 tile: use 0, or a power of two from 2 to 32768")
            board |= _EXPONENTS[word] << 4 * cell
        if not board:
            raise InputError("an empty 2048 board cannot arise: a game starts with two tiles")
        return signed(board)

    def show(self, state: int) -> str:
        return "/".join(",".join(tile or "0" for tile in row) for row in self.grid(state))

    def grid(self, state: int) -> list[list[str]]:
        exponents = [state >> 4 * cell & 15 for cell in range(16)]
        tiles = [str(1 << exponent) if exponent else "" for exponent in exponents]
        return [tiles[row : row + 4] for row in range(0, 16, 4)]


_EXPONENTS = {str(1 << exponent): exponent for exponent in range(1, 16)} | dict.fromkeys((*"0._-·", "null", "None"), 0)
