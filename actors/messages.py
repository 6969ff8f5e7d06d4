"""What passes between the launcher, the coordinator and the workers. It imports nothing heavy."""

import operator
from dataclasses import astuple, dataclass, field
from typing import Any

from qarena.core.watchdog import stall_limit


@dataclass(frozen=True)
class SessionConfig:
    """A coordinator's instructions for one session: one `train` or `resume`. The job itself is in the folder."""

    folder: str
    run_id: str
    session: str
    redis: str = field(repr=False)
    sources: dict[str, str] = field(default_factory=dict, repr=False)
    """This is the text of each task's game, if it is a user's, for nodes that lack the file."""
    algorithm_sources: dict[str, str] = field(default_factory=dict, repr=False)
    """This is the same for each task's algorithm."""
    storage_environment: dict[str, str] = field(default_factory=dict, repr=False)
    """These are the launcher's variables for reaching the folder, such as `AWS_*`, which Ray does not pass to
    actors."""
    changed: dict[str, dict[str, Any]] = field(default_factory=dict)
    """These are the settings that this session has changed, for the log."""
    more_seconds: float | None = None
    more_episodes: int | None = None
    workers: int | None = None
    threads: int | None = None
    cores: int | None = None
    """These are the cores of this machine, if the run has it to itself. It is None on a cluster."""
    in_process: bool = False
    epoch: int = 0
    """The launcher claimed the run with this epoch, so a lease with a lower one belongs to an earlier session."""
    stall_seconds: float = field(default_factory=stall_limit)


@dataclass(frozen=True)
class WorkerConfig:
    """What one incarnation of a worker is to do."""

    run: str
    spec: str = field(repr=False)
    source: str | None = field(repr=False)
    token: str
    seeds: tuple[int, ...]
    threads: int
    sync_every: float | None
    repeatable: bool
    """Rounds are counted in episodes, and no clock decides what reaches the table."""
    algorithm_source: str | None = field(default=None, repr=False)
    stall_seconds: float = field(default_factory=stall_limit)
    crash_log: str | None = None
    """A worker that has a process to itself leaves word of a crash under this name, for the one that replaces it."""


@dataclass(frozen=True)
class WorkerCommand:
    """The coordinator's latest command. A worker can do without a newer one for a while."""

    rank: int = 0
    workers: int = 1
    checkpoints: int = 0
    leave: bool = False
    seconds: float | None = None
    episodes: int | None = None
    """These two are the task's budget. A lower limit in the store is a milestone, at which the worker waits."""
    hold: bool = False
    """A worker that is ready is not to begin yet."""


@dataclass(frozen=True)
class WorkerTimes:
    """Where a worker's time has gone. The first three add up to all of it, apart from waits at milestones."""

    play_seconds: float = 0
    sync_seconds: float = 0
    """Play is paused while changes are taken out of the replica or applied to it."""
    wait_seconds: float = 0
    """It waited for a round or for episodes, with nothing that it could play."""
    exchange_seconds: float = 0
    """This is the processor time of uploading, merging and downloading, which go on beside play."""

    def __add__(self, other: "WorkerTimes") -> "WorkerTimes":
        return WorkerTimes(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "WorkerTimes") -> "WorkerTimes":
        return WorkerTimes(*map(operator.sub, astuple(self), astuple(other)))


@dataclass(frozen=True)
class WorkerReport:
    node: str
    pid: int
    ready: bool = False
    """Its kernels are compiled and its replica is loaded."""
    playing: bool = False
    doing: str = ""
    """This says what it is busy with before that."""
    episodes: int = 0
    """This incarnation has published this many."""
    times: WorkerTimes = field(default_factory=WorkerTimes)
    period: float = 0
    """This is the length of its latest round, in seconds."""
    staleness: float = 0
    """This says for how many seconds it played on after its latest cut, before the merged change arrived."""
    settled: bool = False
    left: bool = False
    error: Exception | None = None
    traceback: str | None = None
