"""The settings of the learners. A recipe is complete: with the game it fixes how a table is laid out and learned."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from qarena.core.jit import compiled
from qarena.core.units import parse_count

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


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class EpisodeRecipe(Settings):
    """What the learners that play whole episodes have in common."""

    initial: float = 0.0
    """The value of a position before anything is learned."""
    discount: Annotated[float, Field(gt=0, le=1)] = 1.0
    step: Annotated[float, Field(gt=0, le=10)] = 1.0
    step_decay: Share = 1.0
    step_interval: Count = 1000
    step_floor: Share = 0.0
    epsilon: Share = 0.1
    """The share of moves made at random."""
    epsilon_decay: Share = 1.0
    epsilon_interval: Count = 1000
    epsilon_floor: Share = 0.0
    opening_share: Share = 0.0
    """The share of episodes that begin with up to `opening_moves` random moves."""
    opening_moves: Annotated[int, Field(ge=0, le=10_000)] = 0
    opponent: Literal["self", "random", "heuristic", "pool"] = "self"
    pool_size: Annotated[int, Field(ge=1, le=64)] = 4
    """How many of the latest checkpoints make up the `pool`."""
    max_moves: Annotated[Count, Field(le=1_000_000)] = 100_000
    """Truncates an episode. Truncation is no ending: the last position keeps its estimate."""

    @property
    def steps(self) -> Schedule:
        return Schedule(self.step, self.step_decay, self.step_interval, self.step_floor)

    @property
    def epsilons(self) -> Schedule:
        return Schedule(self.epsilon, self.epsilon_decay, self.epsilon_interval, self.epsilon_floor)


class ExactRecipe(EpisodeRecipe):
    learner: Literal["exact"] = "exact"
    rows: Literal["afterstates", "actions"] = "afterstates"
    """A row for each position after a move, or for each position and action."""
    symmetry: bool = False
    step: Annotated[float, Field(gt=0, le=1)] = 1.0
    running_mean: bool = False
    """A step of 1 / (1 + visits), in place of `step`."""
    after_exploring: Literal["best", "played", "nothing"] = "best"
    """What the move before an exploring one learns from."""
    win: float = 1.0
    draw: float = 0.0
    loss: float = -1.0
    rewards: dict[str, float] | None = None
    """Settings of the game's `lesson`; None learns from the game's own rewards."""
    potential: float = 0.0
    """The weight of a reward, after every move, for the change in the game's `guess`."""
    max_rows: Count = 5_000_000
    patience: Annotated[int, Field(ge=0)] = 0
    """After this many episodes that changed no value there is nothing left to learn; 0 for never."""

    @property
    def zero_sum(self) -> bool:
        return self.win == -self.loss and self.draw == 0

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.symmetry and self.rows == "actions":
            raise ValueError("symmetry needs rows=afterstates: set symmetry=false")
        if self.rows == "afterstates" and (self.rewards is not None or self.potential):
            raise ValueError("rewards and potential need rows=actions")
        if self.win <= self.loss:
            raise ValueError("win must be more than loss")
        return self


class NTupleRecipe(EpisodeRecipe):
    learner: Literal["ntuple"] = "ntuple"
    tuples: tuple[Annotated[tuple[int, ...], Field(min_length=1)], ...] = Field(min_length=1)
    squash: bool = False
    """Passes the sum through tanh, for games that pay from -1 to 1."""
    trace: Share = 0.5
    """TD's lambda."""
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    """How often an episode that has ended plays on from a random position of its latest try."""
    retries_after: Annotated[int, Field(ge=0)] = 0
    """The episodes of the whole run that come before the first with retries."""
    coherence: Literal["off", "linear", "cubic"] = "linear"
    """How a weight's share of `step` follows |sum of its errors| / sum of its |errors|."""
    damping: Annotated[float, Field(ge=0)] = 2.0
    """The `c` of the merge rule at 8 workers: how much of the others' movement a worker's own updates undo."""
