"""Turns the lines of a run's curves into the points of one task's charts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from qarena.render.numbers import short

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

    @property
    def figures(self) -> str:
        wide = self.interval and self.interval[0] < self.interval[1]
        return short(self.y) + (" ({} to {})".format(*map(short, self.interval or ())) if wide else "")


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
        return _thinned([self._point(line, line["score"], _interval(line)) for line in lines])

    def progress(self, metric: str) -> list[Point]:
        """A figure of training. `length` is the mean of the moves in an episode. Not every run records every one."""
        lines = [{"length": line["per_episode"]["moves"], **line} for line in self._of("progress")]
        return _averaged([self._point(line, line[metric]) for line in lines if line.get(metric) is not None])

    def _of(self, kind: str) -> list[Line]:
        return [line for line in self._lines if line["kind"] == kind]

    def _point(self, line: Line, value: float, interval: Interval = None) -> Point:
        return Point(line[self._axis], value, interval)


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
