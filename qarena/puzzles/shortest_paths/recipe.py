"""The settings of the `paths` learner."""

from typing import Annotated, Literal

from pydantic import Field

from qarena.learning.recipe import Recipe


class PathsRecipe(Recipe):
    algorithm: Literal["paths"] = "paths"
    improve: bool = True
    """Whether a solved level is worked on until its solution is proved to be the shortest."""
    search_megabytes: Annotated[int, Field(ge=8, le=32_768)] = 512
    """The most that one worker's search takes."""
    guide: str | None = None
    """An export of the `patterns` learner. A search by its policy is then the first of the strategies."""
