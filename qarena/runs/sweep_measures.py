"""What a sweep compares its runs by: the score of their evaluations, or any other of their metrics."""

from collections.abc import Sequence
from typing import NamedTuple

from qarena.core.errors import unknown
from qarena.core.settings import flattened
from qarena.runs.status import TaskStatus
from qarena.store.disk.metrics_log import Line

SCORE = "score"
_NAMES = (
    *(SCORE, "rating", "exploitability", "episode_length", "td_error", "learning_rate", "epsilon"),
    *("episodes", "moves", "seconds", "rows", "new_rows", "moves_per_second"),
)
_PER_EPISODE = "per_episode."
_SECTIONS = (_PER_EPISODE, "result.", "playouts.")
"""Which metrics these hold depends on the game and the algorithm."""


class Measured(NamedTuple):
    curve: list[Line]
    """Each point has `episodes`, `seconds` and `score`."""
    figure: float | None
    """For a metric of episodes this is the mean over all of them, and for any other its last value."""


def check_measure(name: str) -> None:
    if name not in _NAMES and not name.startswith(_SECTIONS):
        raise unknown("measure", name, [*_NAMES, *(f"{section}NAME" for section in _SECTIONS)])


def measured(name: str, lines: Sequence[Line], task: TaskStatus) -> Measured:
    name = f"{_PER_EPISODE}moves" if name == "episode_length" else name
    if name == SCORE and task.evaluation:  # A resumed run may have been judged in another way before.
        lines = [line for line in lines if line.get("measure") == task.evaluation.measure]
    points = {
        line["episodes"]: {"episodes": line["episodes"], "seconds": line["seconds"], SCORE: value}
        for line in lines
        if isinstance(value := flattened(line).get(name), int | float)
    }
    curve = [points[episodes] for episodes in sorted(points)]
    if name == SCORE:
        return Measured(curve, task.evaluation.score if task.evaluation else None)
    total = {"moves": task.moves, **task.counts}.get(name.removeprefix(_PER_EPISODE))
    if name.startswith(_PER_EPISODE) and total is not None and task.episodes:
        return Measured(curve, total / task.episodes)
    return Measured(curve, curve[-1][SCORE] if curve else None)
