"""All that the author of a game imports. docs/reference/game-contract.md describes each name."""

from qarena.core.bits import count_ones, lowest_one, signed
from qarena.core.errors import InputError
from qarena.core.jit.decorators import inline
from qarena.core.random import Random, mix
from qarena.games.contract import Facts, square_images
from qarena.games.decorator import game
from qarena.games.drawing import Drawing
from qarena.games.notation import read_marks

__all__ = [
    "Drawing",
    "Facts",
    "InputError",
    "Random",
    "count_ones",
    "game",
    "inline",
    "lowest_one",
    "mix",
    "read_marks",
    "signed",
    "square_images",
]
