"""Turns the lines of a run's curves into the points of one task's charts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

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


class History:
    def __init__(self, lines: Iterable[Line], task: str, axis: Axis = "seconds") -> None:
        self._lines = [line for line in lines if line["task"] == task]
        self._axis = axis

    @property
    def measure(self) -> str:
        """What the evaluations measured."""
        return next((line["measure"] for line in self._of("evaluation")), "score")

    def scores(self) -> list[Point]:
        return _thinned([self._point(line, line["score"], _interval(line)) for line in self._of("evaluation")])

    def speeds(self) -> list[Point]:
        return _averaged([self._point(line, line["moves_per_second"]) for line in self._of("progress")])

    def lengths(self) -> list[Point]:
        """The mean lengths of training episodes, in moves."""
        return _averaged([self._point(line, line["per_episode"]["moves"]) for line in self._of("progress")])

    def _of(self, kind: str) -> list[Line]:
        return [line for line in self._lines if line["kind"] == kind]

    def _point(self, line: Line, value: float, interval: Interval = None) -> Point:
        return Point(line[self._axis], value, interval)


def _interval(evaluation: Line) -> Interval:
    result = evaluation.get("result", {})
    if "against" in result:
        return result["against"]["heuristic"]["interval"]
    return result.get("intervals", {}).get("mean_score")


def _groups(points: list[Point]) -> list[list[Point]]:
    size = max(1, -(-len(points) // _MOST_POINTS))
    return [points[start : start + size] for start in range(0, len(points), size)]


def _thinned(points: list[Point]) -> list[Point]:
    return [group[-1] for group in _groups(points)]


def _averaged(points: list[Point]) -> list[Point]:
    return [Point(group[-1].x, sum(point.y for point in group) / len(group)) for group in _groups(points)]
