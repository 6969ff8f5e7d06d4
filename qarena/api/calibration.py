"""Levels of difficulty from Python."""

import os
from contextlib import closing
from pathlib import Path

from qarena.core.errors import InputError
from qarena.core.units import parse_count
from qarena.export.exports import load_agent, write_export
from qarena.play.calibration import OnProgress, calibrate_agent
from qarena.play.levels import Calibration
from qarena.play.player_names import PathLike
from qarena.play.schedule import Count
from qarena.runs.stored_levels import checkpoint_number, write_calibration
from qarena.runs.table_reader import open_table
from qarena.store.disk.runs import Runs, split_reference
from qarena.store.disk.storage_path import StoragePath
from qarena.store.location import locate_folder


def calibrate(
    run: PathLike,
    game: str | None = None,
    *,
    games: Count = None,
    gap: float | None = None,
    seed: int = 0,
    runs: PathLike | None = None,
    redis: str | None = None,
    progress: OnProgress | None = None,
) -> Calibration:
    """Finds the levels `easy`, `medium` and `hard` by playing matches, and stores them, as `qarena calibrate` does.

    `run` is `RUN`, `RUN@N`, `RUN@best` or an exported file. `gap` is the Elo points wanted between the levels.
    """
    if not isinstance(run, str | os.PathLike):
        raise InputError(f"name the run, or give its folder, as in calibrate(run.folder): not {type(run).__name__}")
    count = None if games is None else parse_count(games)
    if os.path.isfile(os.path.expanduser(run)):  # noqa: PTH111, PTH113  # Path's can raise
        agent = load_agent(run, game)
        agent.calibration = calibrate_agent(agent, count, gap, seed, progress)
        with StoragePath.at(Path(run).expanduser()).writing() as file:
            write_export(file, agent, [agent.value_table.rows()])
        return agent.calibration
    name, which = split_reference(os.fspath(run))
    folder = Runs(runs).find(name)
    with closing(locate_folder(folder, redis)) as location, open_table(location, game, which) as reader:
        agent, checkpoint = reader.agent(), checkpoint_number(folder, reader.task.name, which)
    calibration = calibrate_agent(agent, count, gap, seed, progress)
    calibration.checkpoint = checkpoint
    write_calibration(folder, agent.task.name, calibration)
    return calibration
