"""qarena trains game-playing agents by self-play.

    run = qarena.train("connect4", time="2m", name="demo")
    run.agent("connect4").act("4453", depth=7)

Names are imported on first use, so that a bot which only calls `load_agent` loads neither Ray nor Redis.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qarena.api.calibration import calibrate
    from qarena.api.run import Run, open_run, resume, train
    from qarena.api.solving import Solution, solve
    from qarena.api.sweeps import open_sweep, sweep
    from qarena.api.tournaments import tournament
    from qarena.core.errors import InputError, QarenaError
    from qarena.export.exports import load_agent
    from qarena.play.agent import Agent
    from qarena.play.levels import Calibration
    from qarena.play.standings import Tournament
    from qarena.runs.status import RunStatus
    from qarena.runs.sweep_results import SweepResults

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
    "Agent": "play.agent",
    "Calibration": "play.levels",
    "InputError": "core.errors",
    "QarenaError": "core.errors",
    "Run": "api.run",
    "RunStatus": "runs.status",
    "Solution": "api.solving",
    "SweepResults": "runs.sweep_results",
    "Tournament": "play.standings",
    "calibrate": "api.calibration",
    "load_agent": "export.exports",
    "open_run": "api.run",
    "open_sweep": "api.sweeps",
    "resume": "api.run",
    "solve": "api.solving",
    "sweep": "api.sweeps",
    "tournament": "api.tournaments",
    "train": "api.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qarena' has no attribute {name!r}")
    return getattr(importlib.import_module(f"qarena.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
