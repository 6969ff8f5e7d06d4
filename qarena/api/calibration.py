"""Levels of difficulty from Python."""

import os

from qarena.core.errors import InputError
from qarena.core.units import parse_count
from qarena.play.calibration import OnProgress, calibrate_agent
from qarena.play.levels import Calibration
from qarena.play.player_names import PathLike
from qarena.play.schedule import Count
from qarena.play.supervision import contained
from qarena.runs.table_reader import open_table


@contained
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
    with open_table(run, game, runs=runs, redis=redis) as reader:
        return reader.calibrate(lambda agent: calibrate_agent(agent, count, gap, seed, progress))
