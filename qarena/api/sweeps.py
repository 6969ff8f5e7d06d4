"""Sweeps from Python."""

import logging
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Unpack

from qarena.api.flags import JobFlags, Path, read_flags
from qarena.cluster.sweep_launch import OnSweepProgress, run_sweep
from qarena.core.errors import unknown
from qarena.runs.sweep_measures import SCORE, check_measure
from qarena.runs.sweep_plan import parse_grid, plan_sweep
from qarena.runs.sweep_register import plan_from
from qarena.runs.sweep_results import SweepResults, read_sweep
from qarena.store.disk.runs import Runs
from qarena.store.disk.sweeps import find_sweep, sweep_names

_log = logging.getLogger(__name__)


def sweep(
    game: Path | int,
    *,
    vary: Mapping[str, Iterable[Any]] | Iterable[str] = (),
    seeds: int = 3,
    measure: str | None = None,
    from_run: Path | None = None,
    progress: OnSweepProgress | None = None,
    **flags: Unpack[JobFlags],
) -> SweepResults:
    """Trains a run for each combination of the values in `vary` and each of `seeds` seeds, from `seed` or 1 up.

    The other keywords are those of `train`. A run that fails is named in the result's `errors`, and the others go on.
    The same call resumes a sweep that was interrupted. `progress` is called at the start, and as each run ends.
    `measure` names a metric of the runs, such as `episode_length`, to compare them by in place of their score.
    """
    placement, runs, settings, others = read_flags(flags, JobFlags)
    check_measure(measure or SCORE)
    plan = partial(plan_sweep, str(game), settings | others, parse_grid(vary), seeds, runs_folder=str(runs.root))
    planned = plan(None) if from_run is None else plan_from(os.fspath(from_run), runs, plan)
    for note in dict.fromkeys(note for run in planned for note in run.job.notes):
        _log.warning("%s", note)
    results = run_sweep(planned, runs, placement, measure, progress)
    for run, error in results.errors.items():
        _log.warning("Run %s failed: %s", run, error)
    if measure and results.state == "finished" and not any(group.scores for group in results.groups):
        _log.warning("No run has a metric %s: their metrics.jsonl lists those that they have.", measure)
    return results


def open_sweep(sweep: Path, *, runs: Path | None = None, measure: str | None = None) -> SweepResults:
    """Returns the results so far of the sweep with this name in the runs folder, or at this path."""
    if (folder := find_sweep(Runs(runs), sweep)) is None:
        raise unknown("sweep", str(sweep), sweep_names(Runs(runs)))
    return read_sweep(folder, measure)
