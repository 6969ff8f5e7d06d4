"""The recipe of a kit algorithm. It holds the columns as data, so that reading a table needs none of its code."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, model_validator

from qarena.learning.recipe import Count, EpisodeRecipe

MAX_COLUMNS = 32
RECORD_FIELDS = ("key", "keep", "mark", "visits")
"""Every row has these, so no column can take their names."""
DECLARED = ("columns", "plays_by")
"""These fields come from the algorithm's class, and are not settings."""


class DeclaredColumn(NamedTuple):
    name: Annotated[str, Field(pattern=r"^\w+$")]
    kind: Literal["blend", "mean", "sum", "min", "max"]
    initial: float


class KitRecipe(EpisodeRecipe):
    """The algorithm's own settings are its extra fields."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, bool | int | float]

    layout_settings = frozenset({"columns", "initial"})

    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    max_moves: Annotated[Count, Field(le=1_000_000)] = 10_000
    max_rows: Count = 5_000_000
    columns: tuple[DeclaredColumn, ...] = Field(max_length=MAX_COLUMNS)
    plays_by: tuple[str, ...] = Field(min_length=1, max_length=MAX_COLUMNS)

    @model_validator(mode="after")
    def _names_its_columns(self) -> Self:
        names = {column.name for column in self.columns}.difference(RECORD_FIELDS)
        if len(names) < len(self.columns) or not names.issuperset(self.plays_by):
            raise ValueError("its columns must have names of their own, and plays_by must be among them")
        return self
