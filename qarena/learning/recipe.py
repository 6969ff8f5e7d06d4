"""The settings that algorithms share. With the game, a recipe fixes how a table is laid out and learned."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled
from qarena.core.units import parse_count
from qarena.games.contract import Facts
from qarena.games.turns import Turns

Count = Annotated[int, BeforeValidator(parse_count)]
Share = Annotated[float, Field(ge=0, le=1)]


@compiled
class Schedule(NamedTuple):
    """A value that is multiplied by `decay` after every `interval` episodes of the whole run, down to `floor`."""

    start: float
    decay: float
    interval: int
    floor: float

    def at(self, episode: int) -> float:
        return max(self.start * self.decay ** (episode // self.interval), min(self.floor, self.start))


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    layout_settings: ClassVar[frozenset[str]] = frozenset()
    """These fix a table's keys and columns, so a table fits only a recipe with the same."""
    value_settings: ClassVar[frozenset[str]] = frozenset()
    """These fix what a table's values mean, so they cannot change within a run."""

    algorithm: str
    """Its name in the registry."""

    @classmethod
    def setting_names(cls, facts: Facts) -> set[str]:
        """The keys that `--set` accepts for this recipe."""
        return set(cls.model_fields) - {"algorithm"}

    @classmethod
    def from_settings(cls, facts: Facts, settings: Mapping[str, Any]) -> Self:
        """Makes a complete recipe from settings, whose values may still be text."""
        return cls(**settings)


class EpisodeRecipe(Recipe):
    """The settings of the algorithms that play whole episodes."""

    value_settings = frozenset({"initial", "discount"})

    initial: float = 0.0
    """The value of a position before anything is learned."""
    discount: Annotated[float, Field(gt=0, le=1)] = 1.0
    learning_rate: Annotated[float, Field(gt=0, le=10)] = 1.0
    learning_rate_decay: Share = 1.0
    learning_rate_interval: Count = 1000
    learning_rate_floor: Share = 0.0
    epsilon: Share = 0.1
    """The share of moves made at random."""
    epsilon_decay: Share = 1.0
    epsilon_interval: Count = 1000
    epsilon_floor: Share = 0.0
    opening_share: Share = 0.0
    """The share of episodes that begin with up to `opening_moves` random moves."""
    opening_moves: Annotated[int, Field(ge=0, le=10_000)] = 0
    expected_outcomes: Annotated[int, Field(ge=0, le=100_000)] = 0
    """Where chance has at most this many outcomes, a move learns from their mean and not from the one that came."""
    opponent: Literal["self", "random", "heuristic", "pool"] = "self"
    pool_size: Annotated[int, Field(ge=1, le=64)] = 4
    """How many of the latest checkpoints make up the `pool`."""
    max_moves: Annotated[Count, Field(le=1_000_000)] = 100_000
    """Truncates an episode. Truncation is not termination: the last position keeps its estimate."""

    @property
    def learning_rates(self) -> Schedule:
        decay, interval, floor = self.learning_rate_decay, self.learning_rate_interval, self.learning_rate_floor
        return Schedule(self.learning_rate, decay, interval, floor)

    @property
    def epsilons(self) -> Schedule:
        return Schedule(self.epsilon, self.epsilon_decay, self.epsilon_interval, self.epsilon_floor)

    @property
    def frozen_copies(self) -> int:
        """How many earlier copies of the table a worker keeps as opponents."""
        return self.pool_size if self.opponent == "pool" else 0

    def check_opponent(self, facts: Facts) -> None:
        if self.opponent != "self" and facts.players == 1:
            raise InputError(f"{facts.name} has one player, so it takes no opponent")


class AfterstateRecipe(EpisodeRecipe):
    """The settings of the algorithms whose tables hold either one value for each position, or one for each seat."""

    value_settings = EpisodeRecipe.value_settings | {"per_seat"}

    per_seat: bool = False
    """Gives each seat its own values in a game with `current_player`, although one value could speak for all."""

    def seats_apart(self, turns: Turns) -> bool:
        return not turns.one_value or (self.per_seat and bool(turns.names_mover))
