"""Reads a sweep's runs, live or over, and averages each group of them over its seeds."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from qarena.core.errors import QarenaError
from qarena.core.intervals import mean_interval
from qarena.runs.processes import Process
from qarena.runs.status import RunState, RunStatus
from qarena.runs.sweep_measures import SCORE, check_measure, measured
from qarena.runs.sweep_members import departure, member_status
from qarena.store.disk.metrics_log import Line
from qarena.store.disk.sweeps import SweepFolder, SweepMember

SweepState = Literal["running", "finished", "stopped", "failed", "lost"]

_MOST_POINTS = 120


class BandPoint(NamedTuple):
    """A mean over seeds, and its 95% interval if there are two or more."""

    x: float
    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class SweepGroup:
    """The runs that differ only in their seeds. `mean`, `low` and `high` are of the figures of finished runs."""

    settings: dict[str, Any]
    runs: list[str]
    scores: dict[str, float]
    mean: float | None
    low: float | None
    high: float | None
    curve: list[BandPoint]

    @property
    def label(self) -> str:
        return label_of(self.settings) or "all runs"


@dataclass(frozen=True)
class SweepResults:
    name: str
    folder: str
    game: str
    measure: str
    """What the scores measure."""
    axis: Literal["episodes", "seconds"]
    """What the `x` of the curves counts."""
    groups: list[SweepGroup]
    states: dict[str, RunState | Literal["waiting"]]
    errors: dict[str, str]
    active: bool = False
    """Whether a process on this machine is working on the sweep."""
    metric: str = SCORE
    """The name under which `--measure` takes the measure. Only of `score` is it known that more is better."""

    @property
    def state(self) -> SweepState:
        states = set(self.states.values())
        if self.active or states & {"starting", "running"}:
            return "running"
        if "lost" in states:
            return "lost"
        return "stopped" if states & {"stopped", "waiting"} else "failed" if "failed" in states else "finished"

    def to_json(self) -> dict[str, Any]:
        groups = [vars(group) | {"curve": [point._asdict() for point in group.curve]} for group in self.groups]
        return vars(self) | {"groups": groups, "state": self.state}


class SweepProgress(NamedTuple):
    sweep: str
    ended: int
    runs: int
    member: SweepMember | None
    status: RunStatus | None
    """These two describe the run that has just ended, and are None at the start."""


def label_of(settings: Mapping[str, Any]) -> str:
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in settings.items()}
    return ", ".join(f"{key}={text}" for key, text in texts.items())


def sweep_is_active(folder: SweepFolder) -> bool:
    owner = folder.session()["owner"]
    return bool(owner and Process.model_validate(owner).alive())


def sweep_state(folder: SweepFolder) -> SweepState:
    return "running" if sweep_is_active(folder) else read_sweep(folder, with_curves=False).state


def read_sweep(folder: SweepFolder, measure: str | None = None, *, with_curves: bool = True) -> SweepResults:
    """Without a `measure`, it takes the one that the sweep was last given."""
    manifest, active = folder.manifest(), sweep_is_active(folder)
    check_measure(metric := measure or manifest.measure)
    errors: dict[str, str] = dict(folder.session()["errors"])
    states: dict[str, RunState | Literal["waiting"]] = {}
    measures: dict[str, str] = {}
    scores, curves, counted = {}, {}, True
    for member in manifest.runs:
        name, run = member.name, folder.run(member)
        try:
            if (status := member_status(run)) and (reason := departure(member, run)):
                raise QarenaError(reason)
            lines = run.curves() if status and with_curves else []
        except QarenaError as error:  # One such run does not hide the others.
            status, lines, errors[name] = None, [], str(error)
        states[name] = status.state if status else "waiting"
        if status and status.error:
            errors[name] = status.error
        if status and (status.active or status.state == "finished"):
            errors.pop(name, None)
        elif name in errors:
            states[name] = "failed"
        for task in status.tasks.values() if status else ():
            counted &= task.budget is None or task.budget.episodes is not None
            measures |= {name: task.evaluation.measure} if task.evaluation and metric == SCORE else {}
            curves[name], figure = measured(metric, lines, task)
            if figure is not None and states[name] == "finished":
                scores[name] = figure
    axis: Literal["episodes", "seconds"] = "episodes" if counted else "seconds"
    groups = []
    for members in _grouped(manifest.runs):
        names = [member.name for member in members]
        judged = [name for name in names if name in measures]
        for name in judged:  # Seeds that an earlier release trained may have been judged in another way.
            if measures[name] != measures[judged[-1]]:
                errors[name] = f"its score is the {measures[name]}, unlike its group's: delete it to train it again"
        own = {name: scores[name] for name in names if name in scores and name not in errors}
        curve = _band([curves[name] for name in names if curves.get(name) and name not in errors], axis)
        groups.append(SweepGroup(members[0].settings, names, own, *_estimate(list(own.values())), curve))
    measure = ", or ".join(dict.fromkeys(measures[name] for name in measures if name not in errors)) or metric
    return SweepResults(folder.name, str(folder), manifest.game, measure, axis, groups, states, errors, active, metric)


def _grouped(members: Sequence[SweepMember]) -> list[list[SweepMember]]:
    groups = defaultdict(list)
    for member in members:
        groups[json.dumps(member.settings, sort_keys=True)].append(member)
    return list(groups.values())


def _estimate(values: Sequence[float]) -> tuple[float | None, float | None, float | None]:
    """Returns the mean and its interval, as far as there are values enough."""
    interval = mean_interval(values)
    return (interval.value, interval.low, interval.high) if interval else (next(iter(values), None), None, None)


def _band(curves: Sequence[Sequence[Line]], axis: str) -> list[BandPoint]:
    """Covers the range that all the curves reach. A curve with no point at some `x` is interpolated there."""
    if not curves:
        return []
    points: list[Mapping[float, float]] = [{line[axis]: line[SCORE] for line in curve} for curve in curves]
    last = min(map(max, points))
    first = min(max(map(min, points)), last)
    xs = sorted({x for curve in points for x in curve if first <= x <= last})
    xs = xs[:: -1 - (len(xs) - 1) // _MOST_POINTS][::-1]
    scores = np.array([np.interp(xs, list(curve), list(curve.values())) for curve in points]).T.tolist()
    return [BandPoint(x, *_estimate(at_x)) for x, at_x in zip(xs, scores, strict=True)]  # type: ignore[arg-type]
