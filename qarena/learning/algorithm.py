"""The one interface of an algorithm. Code outside an algorithm's folder uses this, and never asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from qarena.core.settings import flattened
from qarena.games.contract import Facts
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.games.views import require_open_play
from qarena.learning.recipe import Recipe
from qarena.store.rows import Replica, Schema
from qarena.store.train_stats import TrainStats
from qarena.tables.value_table import ValueTable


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
    rounds: int = 0
    """How many rounds have been merged since the table was loaded."""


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
    reads_real_numbers: ClassVar[bool] = False
    """Whether it can learn a game whose positions are continuous."""
    plays_by_view: ClassVar[bool] = False
    """Whether its tables read only what the mover knows, as a game with hidden cards requires."""
    rounds_a_worker: float = 5
    """A run with so many rounds for each worker gets about half of what they play, as `benchmarks.worth` shows."""
    alternative: ClassVar[str | None] = None
    """The algorithm that takes its place as a game's default when a setting is given that only that one has."""

    schema: Schema
    """The table's columns, each with its merge rule."""
    divisible: bool = False
    """Whether a machine trains it best with a worker on each core."""
    discount: float = 1.0
    per_seat: bool = False
    """Whether the table holds a value for each seat, and not one that speaks for all."""

    @abstractmethod
    def __init__(self, rules: Rules, recipe: Any) -> None:
        """Raises `InputError` if the recipe does not suit the game. It compiles nothing."""

    @classmethod
    def require_fair(cls, rules: Rules, name: str) -> None:
        """Raises `InputError` if its bot would see hidden cards. `name` is the algorithm's."""
        if not cls.plays_by_view:
            mend = "train with algorithm=cfr or algorithm=network, or leave the choice to qarena"
            require_open_play(rules.game, f"the algorithm {name}", mend)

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
        return flattened(recipe.model_dump(mode="json", exclude_none=True))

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

    def compile_last_kernels(self) -> None:  # noqa: B027
        """Compiles those that `learner` comes to last, if there are several, so that two processes can share them."""

    @abstractmethod
    def value_table(self) -> ValueTable:
        """An empty table."""
