"""Sweeps from Python."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from qarena.api.flags import JobFlags, Path, read_flags
from qarena.cluster.sweep_launch import OnSweepProgress, run_sweep
from qarena.core.errors import unknown
from qarena.runs.sweep_plan import parse_grid, plan_sweep
from qarena.runs.sweep_results import SweepResults, read_sweep
from qarena.runs.warm_start import WarmStart
from qarena.store.disk.runs import Runs
from qarena.store.disk.sweeps import find_sweep, sweep_names

_log = logging.getLogger(__name__)


def sweep(
    game: Path | int,
    *,
    vary: Mapping[str, Iterable[Any]] | Iterable[str] = (),
    seeds: int = 3,
    from_run: Path | None = None,
    progress: OnSweepProgress | None = None,
    **flags: Unpack[JobFlags],
) -> SweepResults:
    """Trains a run for each combination of the values in `vary` and each of `seeds` seeds, from `seed` or 1 up.

    The other keywords are those of `train`. A run that fails is named in the result's `errors`, and the others go on.
    The same call resumes a sweep that was interrupted. `progress` is called at the start, and as each run ends.
    """
    placement, runs, settings, others = read_flags(flags, JobFlags)
    start = None if from_run is None else WarmStart.find(from_run, runs)
    planned = plan_sweep(str(game), settings | others, parse_grid(vary), seeds, start, str(runs.root))
    for note in dict.fromkeys(note for run in planned for note in run.job.notes):
        _log.warning("%s", note)
    results = run_sweep(planned, runs, placement, progress)
    for run, error in results.errors.items():
        _log.warning("Run %s failed: %s", run, error)
    return results


def open_sweep(sweep: Path, *, runs: Path | None = None) -> SweepResults:
    """Returns the results so far of the sweep with this name in the runs folder, or at this path."""
    if (folder := find_sweep(Runs(runs), sweep)) is None:
        raise unknown("sweep", str(sweep), sweep_names(Runs(runs)))
    return read_sweep(folder)
