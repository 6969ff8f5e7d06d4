"""Sweeps from Python."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qarena.api.run import Path
from qarena.cluster.launch import Placement
from qarena.cluster.sweep_launch import OnSweepProgress, run_sweep
from qarena.core.errors import unknown
from qarena.puzzles.sokoban.level import Level
from qarena.runs.jobs import parse_settings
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
    name: str | None = None,
    time: str | float | None = None,
    episodes: str | int | None = None,
    workers: int | None = None,
    threads: int | None = None,
    seed: int | None = None,
    preset: str | None = None,
    set: Mapping[str, Any] | Iterable[str] = (),
    levels: Path | Sequence[Level] | None = None,
    from_run: Path | None = None,
    runs: Path | None = None,
    redis: str | None = None,
    ray: str | None = None,
    detach: bool = False,
    in_process: bool = False,
    progress: OnSweepProgress | None = None,
) -> SweepResults:
    """Trains a run for each combination of the values in `vary` and each of `seeds` seeds, from `seed` or 1 up.

    The other keywords are those of `train`. A run that fails is named in the result's `errors`, and the others go on.
    The same call resumes a sweep that was interrupted. `progress` is called at the start, and as each run ends.
    """
    placement = Placement(redis, ray, detach, in_process)
    flags = {"name": name, "time": time, "episodes": episodes, "workers": workers, "threads": threads}
    flags |= {"seed": seed, "preset": preset}
    settings = parse_settings(set) | {
        key: value for key, value in {**flags, "levels": levels}.items() if value is not None
    }
    start = None if from_run is None else WarmStart.find(from_run, Runs(runs))
    planned = plan_sweep(str(game), settings, parse_grid(vary), seeds, start)
    for note in dict.fromkeys(note for run in planned for note in run.job.notes):
        _log.warning("%s", note)
    results = run_sweep(planned, Runs(runs), placement, progress)
    for run, error in results.errors.items():
        _log.warning("Run %s failed: %s", run, error)
    return results


def open_sweep(sweep: Path, *, runs: Path | None = None) -> SweepResults:
    """Returns the results so far of the sweep with this name in the runs folder, or at this path."""
    if (folder := find_sweep(Runs(runs), sweep)) is None:
        raise unknown("sweep", str(sweep), sweep_names(Runs(runs)))
    return read_sweep(folder)
