"""Levels of difficulty. A level is a temperature, which `qarena calibrate` has found by playing matches.

At a level above temperature 0, a table takes a win in one. Otherwise it draws a move with a probability in proportion
to exp(q / temperature), so its mistakes are mostly moves that it rates nearly as high as the best.
"""

import logging
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from qarena.core.errors import InputError, unknown
from qarena.core.intervals import Interval
from qarena.store.errors import Damaged, NewerFormat

VERSION = 1

LevelName = Literal["easy", "medium", "hard"]
LEVEL_NAMES: tuple[LevelName, ...] = get_args(LevelName)

_log = logging.getLogger(__name__)


class Difficulty(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    temperature: Annotated[float, Field(ge=0)]
    rating: float
    """Elo points above `easy`."""
    mean_score: float | None = None
    """In a solo game. For a mixed strategy, how much more than `hard` it can expect among players at `hard`."""
    against: dict[str, float] = {}
    """Its share of the points against each baseline."""


class LevelGap(Interval):
    """How far one level is above the one before it, in Elo points."""

    model_config = ConfigDict(allow_inf_nan=False)

    lower: LevelName
    upper: LevelName
    score: float = 0.5
    """The share of the points that `upper` took against `lower`."""


class Calibration(BaseModel):
    """The levels of one table. Their figures come from games that took no part in finding them."""

    version: int = VERSION
    game: str
    levels: dict[LevelName, Difficulty]
    gaps: list[LevelGap] = []
    games: int = 0
    """How many games each pair of levels played for these figures."""
    warnings: list[str] = []
    """Says so if the game or the table does not allow levels that are far enough apart."""
    checkpoint: int | None = None
    """The checkpoint that was measured."""
    outdated: str | None = Field(default=None, exclude=True)
    """A warning for those who use these levels with another table than the one that was measured."""

    @model_validator(mode="after")
    def _has_every_level(self) -> "Calibration":
        if len(self.levels) < len(LEVEL_NAMES):
            raise ValueError("a level is missing")
        return self

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def warn_if_outdated(self) -> None:
        """It warns only once."""
        if self.outdated:
            _log.warning(self.outdated)
            self.outdated = None


def parse_calibration(stored: Any, owner: str) -> Calibration:
    """Reads what `Calibration.to_json` gave."""
    if isinstance(stored, dict) and isinstance(version := stored.get("version"), int) and version > VERSION:
        raise NewerFormat(f"the calibration of {owner}", version, VERSION)
    try:
        return Calibration.model_validate(stored)
    except ValidationError:
        raise Damaged(f"the levels of {owner} are damaged: `qarena calibrate` finds them again") from None


def level_name(typed: object) -> LevelName:
    for name in LEVEL_NAMES:
        if name == str(typed).lower():
            return name
    raise unknown("level", str(typed), LEVEL_NAMES)


def temperature_of(calibration: Calibration | None, level: object) -> float:
    name = level_name(level)
    if calibration is None:
        raise InputError(
            f"this table has no level {name!r} yet: run `qarena calibrate RUN GAME` first, and export after that"
        )
    calibration.warn_if_outdated()
    return calibration.levels[name].temperature
