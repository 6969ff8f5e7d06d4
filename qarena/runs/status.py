"""How a run stands. It is what `status` prints, and all that a restarted coordinator needs to remember."""

from typing import Any, Literal

from pydantic import BaseModel, computed_field

from qarena.runs.memory_needs import MemoryNeeds
from qarena.runs.processes import Process

RunState = Literal["starting", "running", "finished", "stopped", "failed", "lost"]
_ACTIVE = ("starting", "running")


class _StatusModel(BaseModel):
    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class WorkerStatus(_StatusModel):
    id: str
    node: str
    pid: int
    threads: int
    state: Literal["starting", "playing", "leaving"]
    period: float = 0
    """This is the length of its latest round, in seconds."""
    staleness: float = 0
    """This says for how many seconds of that round it played without the round before."""


class PendingWorker(_StatusModel):
    id: str
    reason: str


class Budget(_StatusModel):
    """The totals at which the task ends, whichever comes first."""

    seconds: float | None = None
    episodes: int | None = None

    def share_used(self, seconds: float, episodes: int) -> float:
        return max(seconds / self.seconds if self.seconds else 0, episodes / self.episodes if self.episodes else 0)

    def raised_to(self, seconds: float | None, episodes: int | None) -> "Budget":
        """A total never falls, and one that the task does not have is not added."""
        return Budget(
            seconds=self.seconds and max(self.seconds, seconds or 0),
            episodes=self.episodes and max(self.episodes, episodes or 0),
        )

    def covers(self, other: "Budget") -> bool:
        return (self.seconds or 0) >= (other.seconds or 0) and (self.episodes or 0) >= (other.episodes or 0)

    def __str__(self) -> str:
        totals = [self.seconds and f"{self.seconds:,.6g} s", self.episodes and f"{self.episodes:,} episodes"]
        return " or ".join(total for total in totals if total)


class Evaluated(_StatusModel):
    episodes: int
    headline: str
    measure: str
    score: float
    interval: tuple[float, float] | None = None
    """The score's 95% interval."""
    playouts: dict[str, int | None] | None = None
    """The `mcts:N` that the bot is level with, as `even`, `low` and `high`."""
    exploitability: float | None = None
    """It is exact, and is given for a game with hidden cards whose tree can be listed."""
    advice: str | None = None
    """What to try, if the bot is weak or has stopped improving."""
    rating: float | None = None
    """Elo points above the run's first table, from games against its earlier tables."""
    rating_margin: float | None = None
    """Half the width of the rating's 95% interval."""


class Rating(_StatusModel):
    name: str
    checkpoint: int | None = None
    rating: float
    low: float
    high: float


class TaskStatus(_StatusModel):
    state: RunState = "starting"
    doing: str | None = None
    """This says what it is busy with before and after training, and how far that is."""
    episodes: int = 0
    moves: int = 0
    rows: int = 0
    """These are the table's rows as of the last compaction or checkpoint."""
    seconds: float = 0
    """This is the time from the first move to the last commit, summed over resumes."""
    workers: list[WorkerStatus] = []
    pending: list[PendingWorker] = []
    requested_workers: int | None = None
    """This is what `scale` last asked for in this session."""
    budget: Budget | None = None
    progress: float = 0
    """This is the share of the budget that is used, from 0 to 1."""
    settled: bool = False
    """This says whether there is nothing left to learn."""
    shortfall: str | None = None
    """This says why the table cannot hold its game, if it cannot."""
    play_seconds: float = 0
    sync_seconds: float = 0
    wait_seconds: float = 0
    exchange_seconds: float = 0
    """These four are the fields of `WorkerTimes`, summed over all workers."""
    worth: float | None = None
    """This estimates how many lone workers the present ones are worth, if there are several."""
    scaling_limit: str | None = None
    """This says why more workers would not help, if they would not."""
    unseen_share: float | None = None
    """This is the share of the latest moves that were made in positions never met before, if the table can tell."""
    counts: dict[str, int] = {}
    evaluation: Evaluated | None = None
    checkpoint: int | None = None
    champion: int | None = None
    ratings: list[Rating] = []
    generation: str = ""
    """This names the copy of the table in Redis that these figures describe."""

    @property
    def time_shares(self) -> dict[str, float]:
        """Returns where the workers' time goes, in words. The last share runs in the background, beside the others."""
        total = self.play_seconds + self.sync_seconds + self.wait_seconds
        seconds = {
            "playing": self.play_seconds,
            "paused for syncs": self.sync_seconds,
            "waiting": self.wait_seconds,
            "of a core on exchanging beside play": self.exchange_seconds,
        }
        return {activity: some / total for activity, some in seconds.items()} if self.play_seconds else {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def paused(self) -> bool:
        """Returns whether `scale` has asked for no workers."""
        return self.state in _ACTIVE and self.requested_workers == 0

    @property
    def shown_state(self) -> str:
        return "paused" if self.paused else self.state

    @property
    def planned_workers(self) -> int:
        return len(self.workers) + len(self.pending) if self.requested_workers is None else self.requested_workers

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sync_share(self) -> float | None:
        """Returns the share of the workers' time in which they did not play."""
        not_playing = self.sync_seconds + self.wait_seconds
        return round(not_playing / (self.play_seconds + not_playing), 4) if self.play_seconds else None


class RunStatus(_StatusModel):
    run: str
    state: RunState = "starting"
    tasks: dict[str, TaskStatus]
    error: str | None = None
    warnings: list[str] = []
    folder: str
    """This says where checkpoints and metrics are written, as the coordinator's node sees it."""
    session: str
    """It is random, and new for each `train` or `resume`."""
    request: str | None = None
    """This is `$QARENA_REQUEST_ID`, if the session's command had one."""
    resumes: int = 0
    """This is the number of sessions before this one."""
    owner: Process | None = None
    """This is the process with which the run would end. A run detached on a cluster has none."""
    coordinator: Process | None = None
    steerable: bool = True
    """Whether other processes can scale or stop it. They cannot if its store is in the memory of its own process."""
    memory: MemoryNeeds | None = None
    """It is None on a cluster, where a worker that does not fit waits for room."""
    updated_at: float

    @property
    def active(self) -> bool:
        return self.state in _ACTIVE

    @computed_field  # type: ignore[prop-decorator]
    @property
    def paused(self) -> bool:
        """Returns whether every task that has yet to finish is paused."""
        return {task.paused for task in self.tasks.values() if task.state != "finished"} == {True}

    @property
    def shown_state(self) -> str:
        return "paused" if self.paused else self.state

    def ended(self, state: RunState, error: str | None = None) -> "RunStatus":
        """This status with no process left in it."""
        idle: dict[str, Any] = {"workers": [], "pending": [], "doing": None}
        tasks = {
            name: task.model_copy(update=idle | {"state": "finished" if task.state == "finished" else state})
            for name, task in self.tasks.items()
        }
        return self.model_copy(
            update={"state": state, "error": error, "tasks": tasks, "owner": None, "coordinator": None}
        )


def newer_status(stored: RunStatus, heartbeat: Any) -> RunStatus:
    """Chooses between the status in the run's folder and that of the last heartbeat in Redis, if there is one.

    Either can be the older. A replaced coordinator that wakes up may still overwrite the folder's, and a failure that
    is recorded while Redis is away has only the folder's figures to start from.
    """
    if not heartbeat:
        return stored
    live = RunStatus.model_validate(heartbeat)
    if live.session != stored.session:
        return max(stored, live, key=lambda status: (status.resumes, status.updated_at))
    if stored.state == "failed" and live.updated_at > stored.updated_at:
        return live.ended("failed", stored.error)
    return live if stored.active else stored
