"""qarena trains game-playing agents by self-play.

    run = qarena.train("connect4", time="2m", name="demo")
    run.agent("connect4").act("4453", depth=7)

Names are imported on first use, so that a bot which only calls `load_agent` loads neither Ray nor Redis.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qarena.actors.status import RunStatus
    from qarena.arena.standings import Tournament
    from qarena.calibration import calibrate
    from qarena.cluster.sweep_results import SweepResults
    from qarena.core.errors import InputError, QarenaError
    from qarena.inference.exports import load_agent
    from qarena.learning.agent import Agent
    from qarena.learning.levels import Calibration
    from qarena.run import Run, open_run, resume, train
    from qarena.solving import Solution, solve
    from qarena.sweeps import open_sweep, sweep
    from qarena.tournaments import tournament

__all__ = [
    "Agent",
    "Calibration",
    "InputError",
    "QarenaError",
    "Run",
    "RunStatus",
    "Solution",
    "SweepResults",
    "Tournament",
    "calibrate",
    "load_agent",
    "open_run",
    "open_sweep",
    "resume",
    "solve",
    "sweep",
    "tournament",
    "train",
]

_HOMES = {
    "Agent": "learning.agent",
    "Calibration": "learning.levels",
    "InputError": "core.errors",
    "QarenaError": "core.errors",
    "Run": "run",
    "RunStatus": "actors.status",
    "Solution": "solving",
    "SweepResults": "cluster.sweep_results",
    "Tournament": "arena.standings",
    "calibrate": "calibration",
    "load_agent": "inference.exports",
    "open_run": "run",
    "open_sweep": "sweeps",
    "resume": "run",
    "solve": "solving",
    "sweep": "sweeps",
    "tournament": "tournaments",
    "train": "run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qarena' has no attribute {name!r}")
    return getattr(importlib.import_module(f"qarena.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
