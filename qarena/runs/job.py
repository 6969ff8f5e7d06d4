"""What a run is asked to do. A job says nothing of where it runs."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from qarena.core.units import parse_count, parse_duration

MAX_WORKERS = 1024
MAX_THREADS = 512


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it takes a number, not true or false")
    return value


def _as_list(value: object) -> object:
    values = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(one) if isinstance(one, os.PathLike) else one for one in values]


Duration = Annotated[float, BeforeValidator(parse_duration)]
Count = Annotated[int, BeforeValidator(parse_count)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class RunSettings(_Settings):
    seed: Whole = Field(ge=0, lt=2**63)
    checkpoint_every: Duration | None = 60.0
    """With None, checkpoints follow only the tasks' `checkpoint_every_episodes`."""
    keep_checkpoints: Count = 3
    """This many of the newest stay on disk. Each task's champion stays too."""
    tournament_share: float = Field(default=0.1, ge=0, le=1)
    """Rating checkpoints takes this share of one core. With 0, none is rated."""
    tensorboard: bool = False


class TaskSettings(_Settings):
    """How a task is run, as against its recipe, which says how it learns. What is unset follows the machine."""

    time: Duration | None = None
    episodes: Count | None = None
    workers: Whole | None = Field(default=None, ge=1, le=MAX_WORKERS)
    threads: Whole | None = Field(default=None, ge=1, le=MAX_THREADS)
    sync_every: Duration | None = None
    evaluate_every: Duration | None = None
    evaluate_every_episodes: Count | None = None
    checkpoint_every_episodes: Count | None = None
    evaluation_games: Whole | None = Field(default=None, ge=0, le=10**6)
    """With 0, nothing is evaluated."""
    evaluate_against: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    """The players that the scheduled evaluations meet, in place of the usual ones."""


class Origin(_Settings):
    """The checkpoint that a task's table was copied from."""

    run: str
    id: str
    checkpoint: int
    episodes: int


class HistoryEntry(_Settings):
    """The start of a run, or a resume with other settings or other code."""

    at: float
    episodes: dict[str, int]
    """Each task's episodes at that time."""
    versions: dict[str, str]
    hashes: dict[str, dict[str, str]]
    """For each task, the hashes of the code that it ran."""
    changed: dict[str, dict[str, Any]] = {}
    """For each setting that changed, its `old` and its `new` value."""


class Job(_Settings):
    """Each task's game and recipe are kept apart, as a `TaskSpec`: with its levels, one can be tens of megabytes."""

    settings: RunSettings
    tasks: dict[str, TaskSettings]
    started_from: dict[str, Origin] | None = None
    history: tuple[HistoryEntry, ...] = ()
