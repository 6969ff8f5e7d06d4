"""What the `patterns` learner needs of a puzzle: features of moves, and levels with known distances to learn from."""

from typing import NamedTuple, Protocol

import numpy as np

from qarena.core.random import Random
from qarena.games.contract import State
from qarena.puzzles.contract import PuzzleGame


class DescribedMoves(NamedTuple):
    """Each array has a place for each legal move."""

    actions: np.ndarray
    bounds: np.ndarray
    """An admissible bound on the moves needed after this one: 0 at the goal, `UNREACHABLE` at a sure dead end."""
    pruned: np.ndarray
    """True for a sure dead end, and for a move that can wait: some shortest solution begins with one that is kept."""
    features: np.ndarray
    """A row of hashes, which mean the same on any level. Those of a pruned move are not to be read."""


class MoveFeatures(Protocol):
    """It is `@compiled`, and holds scratch space, so each thread needs its own."""

    @property
    def moves(self) -> DescribedMoves: ...

    def describe(self, state: State) -> int:
        """Fills `moves`, and returns how many there are."""


class Exercise(Protocol):
    """A level, with the exact distance to the goal of many of its positions. It is `@compiled`."""

    def depth(self) -> int:
        """The greatest of those distances."""

    def start(self, random: Random) -> State:
        """One of those positions, and more likely a hard one."""

    def distance(self, state: State) -> int:
        """It is `UNREACHABLE` at a dead end, and beyond `depth` if the search was cut short."""


class PatternGame(PuzzleGame, Protocol):
    def move_features(self) -> MoveFeatures: ...

    def exercise(self, level: int | None, difficulty: float, random: Random) -> Exercise:
        """It is made from the opening with this index, or else generated. The difficulty is from 0 to 1."""
