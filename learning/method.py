"""What each way of learning provides. A `Method` is a game and a recipe; it makes learners and readable tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from qarena.games.contract import Game, State
from qarena.learning.learner import Learner
from qarena.learning.rows import Reader, Rows, Schema

Move = tuple[State, int, State]
"""A position, an action, and the afterstate."""


class Estimator(Protocol):
    """A `@compiled` view of a table. It may hold scratch space, so each thread needs its own."""

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        """What a move is worth to the mover, in the game's own rewards."""


class Values(ABC):
    """A table to read and play by."""

    table: Reader
    columns: tuple[str, ...]
    """The only ones that `table` needs."""

    @abstractmethod
    def estimator(self) -> Estimator:
        """One for this thread, good until the table next changes."""

    @abstractmethod
    def keys(self, move: Move) -> Sequence[int]:
        """The rows that valuing a move reads, as unsigned integers."""

    def visits(self, move: Move) -> int | None:
        return None

    def shown(self, q: float) -> float:
        """`q` on the scale that the table learned it on."""
        return q

    def readable(self, rows: Rows) -> Rows:
        """Stored rows as a person would want them listed."""
        return rows


class Method(ABC):
    schema: Schema
    threaded: bool = False
    """Whether a worker's threads can share its replica."""
    round_episodes: int
    """Episodes between two syncs where no clock may decide."""
    discount: float = 1.0

    @abstractmethod
    def memory_bytes(self) -> int:
        """The most that one replica takes."""

    @abstractmethod
    def learner(self, seeds: Sequence[int], threads: int) -> Learner:
        """With its kernels compiled or loaded."""

    @abstractmethod
    def values(self) -> Values:
        """With an empty table."""
