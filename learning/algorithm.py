"""The one interface of an algorithm. Code outside an algorithm's folder uses this, and never asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from qarena.core.settings import flattened
from qarena.games.contract import Facts, Game, State
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.learning.plain_network import PlainNetwork
from qarena.learning.recipe import Recipe
from qarena.learning.search.analysis import Analysis, Basis
from qarena.learning.search.limits import Limits
from qarena.store.rows import Reader, Replica, Rows, Schema
from qarena.store.train_stats import TrainStats

Move = tuple[State, int, State]
"""A position, an action, and the afterstate."""


class QFunction(Protocol):
    """A `@compiled` view of a table. It may hold scratch space, so each thread needs its own.

    For a game with its own turn order it also has `q_for(game, state, action, after, reward, player)`: what the move is
    worth to that player.
    """

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        """What a move is worth to the mover, in the game's own rewards."""


class Proof(NamedTuple):
    """What a table has proved about a position of a puzzle."""

    actions: list[int] | None
    """The shortest solution that is known, if there is one."""
    final: bool
    """Whether there is no shorter solution or, without `actions`, no solution at all."""


class PuzzleSearch(Protocol):
    def improve(self, state: State, analysis: Analysis, limits: Limits) -> None:
        """Looks for a whole solution, and writes what it finds into the table's own `analysis`."""


class ValueTable(ABC):
    """A table to read and play by."""

    table: Reader
    columns: tuple[str, ...]
    """The columns that playing needs."""
    cache_in_search: ClassVar[bool] = False
    """Whether values depend on the afterstate alone, and take longer to compute than to find in a cache."""

    @abstractmethod
    def q_function(self) -> QFunction:
        """A view for this thread, which is valid until the table next changes."""

    @abstractmethod
    def keys(self, move: Move) -> Sequence[int]:
        """The rows that valuing a move reads, as unsigned integers."""

    @abstractmethod
    def rows(self) -> Rows:
        """The rows from which `table.load` makes a table that plays alike."""

    def visits(self, move: Move) -> int | None:
        return None

    def shown(self, q: float) -> float:
        """Converts `q` to the scale that the table learned it on."""
        return q

    def readable(self, rows: Rows) -> Rows:
        """Converts stored rows to the columns that a person would want listed."""
        return rows

    def afterstate_values(self, afterstates: Sequence[State], players: Sequence[int]) -> np.ndarray | None:
        """What the table has learned for each, with no look-ahead. None if its rows are for moves and not positions.

        In a game with its own turn order, `players` says whose value is meant.
        """
        return None

    def plain_network(self) -> PlainNetwork | None:
        """The table as arrays, if it is an n-tuple network."""
        return None

    def proof(self, state: State) -> Proof:
        return Proof(None, final=False)

    def basis(self, state: State) -> Basis | None:
        """For a puzzle, what the value of the table's best move rests on."""
        return None

    def position_keys(self, state: State) -> Sequence[int]:
        """The rows that `basis` reads beside those of the moves."""
        return []

    def puzzle_search(self) -> PuzzleSearch | None:
        """A new search for one thread, if this table has one that takes the place of a look-ahead."""
        return None


@dataclass(frozen=True)
class Progress:
    """Where the whole run stands, so that schedules follow the run and not one worker."""

    episodes: int = 0
    """The episodes of all workers together."""
    worker: int = 0
    """This worker's rank among the task's `workers`, from 0."""
    workers: int = 1
    checkpoints: int = 0
    replicas: int = 1
    """How many of the workers are playing, and so have their changes merged in each round."""


class Learner(Protocol):
    """One worker's side of an algorithm."""

    @property
    def table(self) -> Replica: ...

    @property
    def settled(self) -> bool:
        """Whether there is nothing left to learn. `train` plays on regardless."""

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        """Plays whole episodes until it has played `episodes`, `seconds` have passed, or a sync cannot wait.

        It plays at least one unless `episodes` is 0. It may be called several times between two syncs, and does not
        hold the GIL. With one thread and infinite `seconds`, the result depends only on the seed and the calls.
        """


class Algorithm(ABC):
    """A way of learning, set up for one game and one recipe. It makes learners and readable tables."""

    recipe_type: ClassVar[type[Recipe]]
    round_episodes: ClassVar[int]
    """The episodes between two syncs in a repeatable run, where no clock may decide."""
    threaded: ClassVar[bool] = False
    """Whether a worker's threads can share its replica."""
    preallocated: ClassVar[bool] = False
    """Whether a replica takes all its memory from the start. Other tables start empty and grow."""
    row_per_position: ClassVar[bool] = True
    """Whether each row stands for one position or move, so that the table can be listed and quickly read."""
    model_free: ClassVar[bool] = False
    """Whether it learns without trying moves that it does not make, as a game that can only be stepped requires."""
    solves_levels: ClassVar[bool] = False
    """Whether it stores whole solutions. Its workers then share a game's levels out among themselves."""

    schema: Schema
    """The table's columns, each with its merge rule."""
    discount: float = 1.0

    @abstractmethod
    def __init__(self, rules: Rules, recipe: Any) -> None:
        """Raises `InputError` if the recipe does not suit the game. It compiles nothing."""

    @classmethod
    def presets(cls, facts: Facts) -> dict[str, Preset]:
        """The presets that it offers to any game with these facts."""
        return {}

    @classmethod
    def complete(cls, rules: Rules, settings: Preset) -> Preset:
        """Adds to a new task's settings whatever the algorithm works out from the game itself."""
        return settings

    @classmethod
    def settings_of(cls, recipe: Any) -> dict[str, Any]:
        """The recipe under the names that `--set` takes."""
        fields = flattened(recipe.model_dump(mode="json", by_alias=False, exclude_none=True))
        return {"algorithm": fields.pop("learner"), **fields}

    def load_code(self, source: str | None = None) -> str | None:
        """Loads and checks the user's code that training needs, if any. Reading a table never needs it.

        Returns the text of the user's file. A node that lacks the file passes that text as `source`.
        """
        return None

    @abstractmethod
    def memory_bytes(self) -> int:
        """The most that one replica takes."""

    @abstractmethod
    def learner(self, seeds: Sequence[int], threads: int) -> Learner:
        """A learner whose kernels are already compiled or loaded."""

    @abstractmethod
    def value_table(self) -> ValueTable:
        """An empty table."""
