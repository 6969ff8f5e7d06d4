"""Picks out the part of a run's metrics that a request asks for."""

import re
from typing import Self

from pydantic import BaseModel, Field, model_validator

from qarena.games.notation import quoted
from qarena.store.disk.metrics_log import Line, LogCursor, MetricsLog


class MetricsPart(BaseModel):
    kind: str | None = Field(default=None, description="Only lines of this kind, such as evaluation or progress.")
    task: str | None = Field(default=None, description="Only the lines of this game.")
    limit: int | None = Field(default=None, ge=1, description="At most so many lines.")
    after: str | None = Field(default=None, description="The Next-Cursor of an earlier reply.")
    thinned: bool = Field(default=False, description="Only the few hundred points of each curve that charts draw.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.after is not None and not re.fullmatch("[0-9]{1,6}-[0-9]{1,12}", self.after):
            raise ValueError(f"after must be the Next-Cursor header of an earlier reply, not {quoted(self.after)}")
        if self.thinned and (self.after or self.limit):
            raise ValueError("thinned curves come whole: leave out after and limit")
        return self

    def read(self, log: MetricsLog) -> tuple[list[Line], str | None]:
        """The lines, and the cursor after the last that was looked at. It reads no further than it must."""
        if self.thinned:
            return list(filter(self._wants, log.curves())), None
        lines, cursor = [], LogCursor(*map(int, self.after.split("-"))) if self.after else LogCursor()
        for line, following in log.lines_after(cursor):
            cursor = following
            if self._wants(line):
                lines.append(line)
                if len(lines) == self.limit:
                    break
        return lines, f"{cursor.file}-{cursor.offset}"

    def _wants(self, line: Line) -> bool:
        return self.kind in (None, line.get("kind")) and self.task in (None, line.get("task"))
