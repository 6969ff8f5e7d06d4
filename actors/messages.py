"""What passes between the launcher, the coordinator and the workers. It imports nothing heavy."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SessionConfig:
    """A coordinator's instructions for one session: one `train` or `resume`. The job itself is in the folder."""

    folder: str
    session: str
    redis: str = field(repr=False)
    sources: dict[str, str] = field(default_factory=dict, repr=False)
    """By task, the text of a user's game, for nodes that lack the file."""
    storage_environment: dict[str, str] = field(default_factory=dict, repr=False)
    """The launcher's variables for reaching the folder, such as `AWS_*`, which Ray does not pass to actors."""
    more_seconds: float | None = None
    more_episodes: int | None = None
    workers: int | None = None
    threads: int | None = None
    cores: int | None = None
    """Of this machine, if the run has it to itself; None on a cluster."""
    in_process: bool = False


@dataclass(frozen=True)
class WorkerConfig:
    """One incarnation of a worker."""

    run: str
    spec: str = field(repr=False)
    source: str | None = field(repr=False)
    token: str
    seeds: tuple[int, ...]
    threads: int
    seconds_limit: float | None
    sync_every: float | None
    repeatable: bool
    """Rounds are counted in episodes, and no clock decides what reaches the table."""


@dataclass(frozen=True)
class WorkerCommand:
    """The latest word from the coordinator. Limits are in the store, so a worker can do without it for a while."""

    rank: int = 0
    workers: int = 1
    checkpoints: int = 0
    leave: bool = False


@dataclass(frozen=True)
class WorkerReport:
    node: str
    pid: int
    playing: bool = False
    """Its kernels are compiled and its replica is loaded."""
    episodes: int = 0
    """Committed by this incarnation."""
    play_seconds: float = 0
    sync_seconds: float = 0
    settled: bool = False
    left: bool = False
    error: Exception | None = None
