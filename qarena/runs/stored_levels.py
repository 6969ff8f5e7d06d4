"""A run keeps the levels of difficulty of its tasks in `levels.json`."""

import logging
from contextlib import suppress
from functools import lru_cache
from typing import Any

from qarena.play.levels import Calibration, parse_calibration
from qarena.runs.table_sources import best_checkpoint
from qarena.store.disk.runs import RunFolder, Which
from qarena.store.errors import Damaged, NewerFormat

_DOCUMENT = "levels"

_warn_once = lru_cache(maxsize=256)(logging.getLogger(__name__).warning)


def read_calibration(folder: RunFolder | None, task: str, which: Which = None) -> Calibration | None:
    """The levels for the table that `which` names. A run that is known only to Redis has none.

    Levels that cannot be read get a warning and no error, since the table is still of use without them.
    """
    try:
        if folder is None or (stored := _by_task(folder).get(task)) is None:
            return None
        calibration = parse_calibration(stored, f"run {folder.name}")
    except (Damaged, NewerFormat) as error:
        _warn_once(str(error))
        return None
    if calibration.checkpoint != (number := checkpoint_number(folder, task, which)):
        calibration.outdated = (
            f"the levels of run {folder.name} were measured at checkpoint {calibration.checkpoint}, not at {number}: "
            "run `qarena calibrate` again for even spacing"
        )
    return calibration


def write_calibration(folder: RunFolder, task: str, calibration: Calibration) -> None:
    others = {}
    with suppress(Damaged):
        others = _by_task(folder)
    folder.write(_DOCUMENT, {**others, task: calibration.to_json()})


def checkpoint_number(folder: RunFolder, task: str, which: Which) -> int | None:
    if which is None:
        return max(folder.checkpoints(task).numbers(), default=None)
    return best_checkpoint(folder, task) if which == "best" else which


def _by_task(folder: RunFolder) -> dict[str, Any]:
    stored = folder.read(_DOCUMENT) or {}
    if not isinstance(stored, dict):
        raise Damaged(f"the levels of run {folder.name} are damaged: `qarena calibrate` finds them again")
    return stored
