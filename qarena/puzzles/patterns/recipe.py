"""The settings of the `patterns` learner."""

from typing import Annotated, Literal

from pydantic import Field

from qarena.learning.recipe import Count, Recipe, Share


class PatternsRecipe(Recipe):
    layout_settings = frozenset({"row_bits"})

    algorithm: Literal["patterns"] = "patterns"
    row_bits: Annotated[int, Field(ge=10, le=26)] = 22
    """Features are hashed into 2 to the power of this many rows."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.03
    caution: Annotated[float, Field(ge=0, le=100)] = 0.3
    """How much keeping out of dead ends counts, beside finding a shortest solution."""
    level_share: Share = 0.25
    """The share of episodes that are made from the task's own levels. The others are generated."""
    episode_moves: Annotated[Count, Field(ge=1, le=100_000)] = 400
    """How many positions of one level are learned from."""
    curriculum_episodes: Count = 500
    """The difficulty rises over this many episodes."""
    damping: Annotated[float, Field(gt=0, le=1e6)] = 30.0
    """How soon a row counts as learned anew, so that the workers' changes to it are averaged and not added."""
