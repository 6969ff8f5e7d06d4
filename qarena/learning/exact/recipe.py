"""The settings of Q-learning on an exact table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from qarena.core.settings import section
from qarena.games.contract import Facts
from qarena.learning.recipe import AfterstateRecipe, Count, Share


class ExactRecipe(AfterstateRecipe):
    layout_settings = frozenset({"rows", "symmetry", "running_mean", "initial"})
    value_settings = AfterstateRecipe.value_settings | {"win", "draw", "loss", "rewards", "potential"}

    algorithm: Literal["exact"] = "exact"
    rows: Literal["afterstates", "actions"] = "afterstates"
    """Whether there is a row for each position after a move, or for each position and action."""
    symmetry: bool = False
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1.0
    learning_rate_power: Share = 0.0
    """A row's nth update from a sample takes `learning_rate` / n ^ this. Above 0.5, values converge despite chance."""
    planning_steps: Annotated[int, Field(ge=0, le=1000)] = 0
    """For each move played, this many moves are updated by a depth-first pass over all positions."""
    running_mean: bool = False
    """Uses 1 / (1 + visits) in place of `learning_rate`."""
    after_exploring: Literal["best", "played", "nothing"] = "best"
    """What the move before an exploring one learns from."""
    win: float = 1.0
    draw: float = 0.0
    loss: float = -1.0
    rewards: dict[str, float] | None = None
    """The settings of the game's `shaped_reward`. With None the table learns from the game's own rewards."""
    potential: float = 0.0
    """The weight of potential-based shaping, whose potential is the game's `heuristic_value`."""
    max_rows: Count = 5_000_000
    patience: Annotated[int, Field(ge=0)] = 0
    """There is nothing left to learn after this many episodes that changed no value, if planning then finds every value
    right. 0 stands for never.
    """

    @classmethod
    def setting_names(cls, facts: Facts) -> set[str]:
        return super().setting_names(facts) - {"rewards"} | {f"rewards.{name}" for name in facts.rewards}

    @classmethod
    def from_settings(cls, facts: Facts, settings: Mapping[str, Any]) -> Self:
        fields = {name: value for name, value in settings.items() if "." not in name}
        if (rewards := section(settings, "rewards")) or "rewards" in fields:
            fields["rewards"] = {**facts.rewards, **rewards}
        return cls(**fields)

    @property
    def zero_sum(self) -> bool:
        return self.win == -self.loss and self.draw == 0

    @property
    def keeps_rewards(self) -> bool:
        """Whether the table learns from the game's own rewards, unchanged."""
        return (self.win, self.draw, self.loss, self.rewards, self.potential) == (1, 0, -1, None, 0)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.symmetry and self.rows == "actions":
            raise ValueError("symmetry needs rows=afterstates: set symmetry=false")
        if self.rows == "afterstates" and (self.rewards is not None or self.potential):
            raise ValueError("rewards and potential need rows=actions")
        if self.win <= self.loss:
            raise ValueError("win must be more than loss")
        return self
