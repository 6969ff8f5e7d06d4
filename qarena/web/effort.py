"""How hard a request asks the agent to try."""

from pydantic import BaseModel, Field, field_validator

from qarena.play.levels import LevelName
from qarena.search.limits import Limits, parse_time
from qarena.web import limits


class Effort(BaseModel):
    depth: int | None = Field(
        default=None, ge=1, le=limits.DEPTH, description="Moves to search ahead. 1, the default, plays by the table."
    )
    time: float | str | None = Field(
        default=None, description="Search each position for this long: seconds, or text like 50ms. A depth caps it."
    )
    level: LevelName | None = Field(default=None, description="Also give the move that the agent makes at this level.")
    seed: int | None = Field(default=None, ge=0, lt=2**63, description="With it, a level's move is always the same.")

    @field_validator("time", mode="before")
    @classmethod
    def _seconds(cls, time: float | str | None) -> float | None:
        return None if time is None else parse_time(time)

    @property
    def search(self) -> Limits:
        return Limits.of(self.depth, self.time)
