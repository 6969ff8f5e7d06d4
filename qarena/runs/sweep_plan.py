"""Turns a grid of settings and seeds into named runs, and refuses every mistake in it before anything starts."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from qarena.core.errors import InputError
from qarena.learning.task import Task, TaskSpec
from qarena.runs.job import RunSettings
from qarena.runs.jobs import PlannedJob, Settings, parse_settings, plan_job, split_key, validated
from qarena.runs.provenance import code_hashes
from qarena.runs.sweep_members import plan_of
from qarena.runs.warm_start import WarmStart
from qarena.store.disk.sweeps import SweepMember

MAX_RUNS = 2000
_DEFAULTS = {"seed": 1, "threads": 1, "tournament_share": 0}
"""With one thread a run is repeatable and takes one core. A sweep compares runs, and has no use for their champions."""
_EVALUATIONS = 10
_AS_TYPED = ("algorithm", "levels")
"""These are files, which a run records in another form."""


@dataclass(frozen=True)
class PlannedRun:
    member: SweepMember
    """Its name is empty until the sweep is registered."""
    job: PlannedJob

    def edit_since(self) -> str | None:
        """Says so if the user's code is no longer what it was planned with."""
        [(task, spec)] = self.job.specs.items()
        now = _code_hash(spec)
        if self.member.plan.get(f"{task}.code_hash", now) != now:
            return "its game or its algorithm has been edited since the sweep began: undo that, or start a new sweep"
        return None


def _code_hash(spec: TaskSpec) -> str | None:
    return code_hashes(Task(spec)).get("code_hash")


def parse_grid(vary: Mapping[str, Iterable[Any]] | Iterable[str]) -> dict[str, list[Any]]:
    """Reads the KEY=V1,V2 texts of `--vary`. A comma between brackets or braces belongs to its value."""
    if isinstance(vary, Mapping):
        if key := next(
            (key for key, some in vary.items() if isinstance(some, str) or not hasattr(some, "__iter__")), ""
        ):
            raise InputError(f"vary[{key!r}] must be a list of values")
        return {key: list(some) for key, some in vary.items()}
    grid = {}
    for text in [vary] if isinstance(vary, str) else vary:
        key, _, listed = (part.strip() for part in text.partition("="))
        values = _split_values(listed)
        if not key or not all(value.strip() for value in values):
            raise InputError(f"--vary {text!r} is not KEY=V1,V2: write it like --vary epsilon=0.1,0.3")
        if key in grid:
            raise InputError(f"--vary names {key} twice: give all its values at once, with commas between")
        grid[key] = [parse_settings(f"{key}={value}")[key] for value in values]
    return grid


def _split_values(listed: str) -> list[str]:
    values, depth = [""], 0
    for character in listed:
        depth += (character in "[{") - (character in "]}")
        if character == "," and not depth:
            values.append("")
        else:
            values[-1] += character
    return values


def plan_sweep(
    game: str | os.PathLike[str],
    settings: Settings,
    grid: Mapping[str, Sequence[Any]],
    seeds: int,
    start: WarmStart | None,
    runs_folder: str | None = None,
) -> list[PlannedRun]:
    """Every combination gets the same seeds. The runs are in the order of the grid, with the seed changing fastest."""
    if type(seeds) is not int or seeds < 1:
        raise InputError(f"seeds is how many runs each combination gets, from 1 up, and not {seeds!r}")
    if key := next((key for key in grid if key in ("seed", "name") or not grid[key]), None):
        raise InputError(f"{key} cannot be varied: use --seeds and --name" if grid[key] else f"{key} has no values")
    if (size := seeds * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"this sweep has {size:,} runs, and the most is {MAX_RUNS:,}: split it, or vary less")
    runs: dict[str, PlannedRun] = {}
    for values in product(*grid.values()):
        typed = dict(zip(grid, values, strict=True))
        planned = _with_evaluations(plan_job([game], settings | typed, start, _DEFAULTS, runs_folder))
        [(task, spec)] = planned.specs.items()
        plan = plan_of(planned.job, {task: spec.model_dump_json()}, {task: _code_hash(spec)})
        first = plan.pop("seed")
        if start and planned.job.started_from:  # A run that is still training may have a newer checkpoint by the next.
            start = replace(start, which=planned.job.started_from[task].checkpoint)
        own = {key: _as_understood(key, value, task, plan) for key, value in typed.items()}
        for seed in range(first, first + seeds):
            member = SweepMember(name="", settings=own, seed=seed, plan=plan)
            if member.identity in runs:
                raise InputError(f"--vary gives {json.dumps(own)} twice: leave one out")
            run_settings = validated(RunSettings, planned.job.settings.model_dump() | {"seed": seed})
            job = planned.job.model_copy(update={"settings": run_settings})
            runs[member.identity] = PlannedRun(member, replace(planned, job=job))
    return list(runs.values())


def _with_evaluations(planned: PlannedJob) -> PlannedJob:
    """Under an episode budget all runs are evaluated at the same counts, so that their curves line up."""
    if len(planned.specs) > 1:
        raise InputError(f"a sweep is of one game, and this job has {', '.join(planned.specs)}")
    [(name, task)] = planned.job.tasks.items()
    if not task.episodes or task.evaluate_every or task.evaluate_every_episodes:
        return planned
    task = task.model_copy(update={"evaluate_every_episodes": math.ceil(task.episodes / _EVALUATIONS)})
    return replace(planned, job=planned.job.model_copy(update={"tasks": {name: task}}))


def _as_understood(key: str, value: Any, task: str, plan: Mapping[str, Any]) -> Any:
    """Returns a varied value as the run has it, so that `0.10` is a number and `2k` is 2000."""
    name = split_key(key, {task: task})[1]
    return str(value) if name in _AS_TYPED else plan.get(f"{task}.{name}", plan.get(name, value))
