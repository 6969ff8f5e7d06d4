"""The levels that come with qarena, and the game that plays a list of levels."""

from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np

from qarena.core.errors import InputError
from qarena.games.contract import Game
from qarena.puzzles.sokoban.board import encode
from qarena.puzzles.sokoban.game import Sokoban
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.sokoban.steps import SokobanSteps

STARTER = Level(1, "Starter", ("  ###", "  #.#", "  # ####", "###$ $.#", "#. $@###", "####$#", "   #.#", "   ###"))

_SIZES = ((7, 2), (8, 3), (9, 4), (10, 5), (11, 6))  # Each is a side and a number of boxes.
_LEVELS_PER_SIZE = 8


def default_levels() -> list[Level]:
    """The starter level, then generated ones from small to large."""
    return [STARTER, *_generated()]


@cache
def _generated() -> tuple[Level, ...]:
    boards = [generate(seed, side, boxes) for side, boxes in _SIZES for seed in range(_LEVELS_PER_SIZE)]
    return tuple(Level(number, f"Room {number}", tuple(rows)) for number, rows in enumerate(boards, 2))


def make_game(levels: Sequence[Level], steps: bool) -> Game:
    """Sokoban by single `steps`, or else by pushes."""
    if not levels:
        raise InputError("Sokoban needs at least one level")
    boards = [encode(level.rows) for level in levels]
    game = (SokobanSteps if steps else Sokoban)(
        np.frombuffer(bytearray().join(boards), np.uint8),
        np.cumsum([0, *map(len, boards)], dtype=np.int64),
        np.array([level.number for level in levels], np.int64),
    )
    return cast(Game, game)
