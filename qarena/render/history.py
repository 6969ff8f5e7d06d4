"""Turns the lines of a run's curves into the points of one task's charts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from qarena.render.scales import LINEAR, Scale, scale_of

Axis = Literal["seconds", "episodes"]
Line = Mapping[str, Any]
Interval = Sequence[float] | None

_MOST_POINTS = 120


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    interval: Interval = None
    """The 95% confidence interval."""
    scale: Scale = LINEAR

    @property
    def band(self) -> Interval:
        return self.interval and (self.interval[0], min(self.interval[1], max(self.y, self.scale.ceiling)))

    @property
    def figures(self) -> str:
        wide = self.interval and self.interval[0] < self.interval[1]
        text = self.scale.text
        return text(self.y) + (" ({} to {})".format(*map(text, self.interval or ())) if wide else "")


class History:
    def __init__(self, lines: Iterable[Line], task: str, axis: Axis = "seconds") -> None:
        self._lines = [line for line in lines if line["task"] == task]
        self._axis = axis

    @property
    def measure(self) -> str:
        """What the latest evaluation measured. A run that was resumed may have measured something else before."""
        return next((line["measure"] for line in reversed(self._of("evaluation"))), "score")

    def scores(self) -> list[Point]:
        measure = self.measure
        lines = [line for line in self._of("evaluation") if line["measure"] == measure]
        return _thinned([Point(line[self._axis], line["score"], _interval(line), scale_of(measure)) for line in lines])

    def progress(self, metric: str) -> list[Point]:
        """A figure of training. `length` is the mean of the moves in an episode. Not every run records every one."""
        progress = ({"length": line["per_episode"]["moves"], **line} for line in self._of("progress"))
        lines: Iterable[Line] = self._of("evaluation") if metric == "rating" else progress
        return _averaged([Point(line[self._axis], line[metric]) for line in lines if line.get(metric) is not None])

    def _of(self, kind: str) -> list[Line]:
        return [line for line in self._lines if line["kind"] == kind]


def _interval(evaluation: Line) -> Interval:
    if "interval" in evaluation:
        return evaluation["interval"]
    result = evaluation.get("result", {})  # Older runs have stored it only there.
    if "against" in result:
        return result["against"]["heuristic"]["interval"]
    if "solved" in result:  # Levels are played without chance.
        return [evaluation["score"]] * 2
    return result.get("intervals", {}).get("mean_score")


def _groups(points: list[Point]) -> list[list[Point]]:
    size = max(1, -(-len(points) // _MOST_POINTS))
    return [points[start : start + size] for start in range(0, len(points), size)]


def _thinned(points: list[Point]) -> list[Point]:
    return [group[-1] for group in _groups(points)]


def _averaged(points: list[Point]) -> list[Point]:
    return [Point(group[-1].x, sum(point.y for point in group) / len(group)) for group in _groups(points)]
