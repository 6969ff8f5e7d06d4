"""One task's workers: it starts them to fill the planned slots, stops them, and replaces those that die."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from qarena.actors.event_log import EventLog
from qarena.actors.failures import WorkerDied
from qarena.actors.hosts import Handle, Host
from qarena.actors.messages import WorkerCommand, WorkerConfig, WorkerReport, WorkerTimes
from qarena.actors.placement import Slot
from qarena.core.errors import QarenaError, RulesFault
from qarena.runs.status import Budget, PendingWorker, WorkerStatus
from qarena.store.errors import DataLost, Diverged, Fenced, StorageFull
from qarena.store.redis.table_manager import TableManager

# This many failures in a row, with nothing committed between them, fail the run. An error is likely to come again,
# whereas a death may have been somebody's `kill`.
_MOST_ERRORS, _MOST_DEATHS = 3, 12
_RESIZE_SECONDS = 0.2
"""Starting and removing workers takes this long in a tick, and one step more. The rest waits for the next tick."""
_SILENT_SECONDS = 10.0
_SILENT_SECONDS_STARTING = 120.0


@dataclass(eq=False)
class _PooledWorker:
    id: str
    slot: Slot
    handle: Handle
    report: WorkerReport | None = None
    leaving: bool = False
    silence: float = 0

    def __str__(self) -> str:
        return f"worker {self.id}" + (f" on {self.report.node} (pid {self.report.pid})" if self.report else "")

    @property
    def playing(self) -> bool:
        return bool(self.report and self.report.playing)


class WorkerPool:
    """`configure` is given a token, a number of threads, and a number that no earlier worker had."""

    def __init__(
        self, manager: TableManager, host: Host, events: EventLog, configure: Callable[[str, int, int], WorkerConfig]
    ) -> None:
        self._manager, self._host, self._events, self._configure = manager, host, events, configure
        self._task = manager.table.task
        self._workers: list[_PooledWorker] = []
        self._unrevoked: list[str] = []
        self._numbers = count()
        self._errors: Counter[str] = Counter()
        self._deaths: Counter[str] = Counter()
        self._polled = time.monotonic()
        self.checkpoints = 0
        self.budget = Budget()
        self.hold = False
        self.times = WorkerTimes()
        """This is the sum over all workers, earlier ones included."""

    def __len__(self) -> int:
        return len(self._workers)

    @property
    def playing(self) -> bool:
        return any(worker.playing for worker in self._workers)

    @property
    def preparing(self) -> bool:
        """Returns whether it has workers, and none of them is ready."""
        return bool(self._workers) and not any(worker.report and worker.report.ready for worker in self._workers)

    @property
    def doing(self) -> str | None:
        """Returns what the workers are busy with, until one of them plays."""
        if self.playing or not self._workers:
            return None
        if not self.preparing:
            return "waiting for the other games"
        return next((one.report.doing for one in self._workers if one.report and one.report.doing), "starting a worker")

    @property
    def settled(self) -> bool:
        reports = [worker.report for worker in self._workers if worker.report and worker.report.episodes]
        return bool(reports) and all(report.settled for report in reports)

    def poll(self) -> None:
        """Exchanges commands for reports. Raises what the task as a whole has to deal with."""
        now = time.monotonic()
        # Time that the coordinator spent waiting for Redis, or frozen, is not the workers' silence.
        waited, self._polled = min(now - self._polled, 1), now
        ranks = {worker: rank for rank, worker in enumerate(self._staying())}
        for worker in list(self._workers):
            try:
                self._exchange(worker, self._command(ranks.get(worker, 0), max(len(ranks), 1), worker.leaving), waited)
            except WorkerDied as death:
                self._lose(worker, death)

    def resize(self, slots: Sequence[Slot]) -> None:
        vacant = list(slots)
        for worker in self._staying():
            if worker.slot in vacant:
                vacant.remove(worker.slot)
            elif worker.playing:
                worker.leaving = True
            else:
                self._remove(worker)
        deadline = time.monotonic() + _RESIZE_SECONDS
        while self._unrevoked and time.monotonic() < deadline:
            self._manager.revoke(self._unrevoked.pop())
        for slot in vacant:
            self._start(slot, len(slots))
            if time.monotonic() >= deadline:
                break

    def kill_all(self) -> None:
        """Ends every worker at once. It leaves Redis alone, since their tokens are invalid or about to be."""
        for worker in self._workers:
            worker.handle.kill()
        self._workers, self._unrevoked = [], []

    def workers(self) -> list[WorkerStatus]:
        return [
            WorkerStatus(
                id=worker.id,
                node=worker.report.node,
                pid=worker.report.pid,
                threads=worker.slot.threads,
                state="leaving" if worker.leaving else "playing" if worker.playing else "starting",
                period=round(worker.report.period, 3),
                staleness=round(worker.report.staleness, 3),
            )
            for worker in self._workers
            if worker.report
        ]

    def pending(self) -> list[PendingWorker]:
        return [
            PendingWorker(id=worker.id, reason=worker.handle.obstacle() or "starting")
            for worker in self._workers
            if not worker.report
        ]

    def _staying(self) -> list[_PooledWorker]:
        return [worker for worker in self._workers if not worker.leaving]

    def _command(self, rank: int, workers: int, leave: bool) -> WorkerCommand:
        return WorkerCommand(
            rank, workers, self.checkpoints, leave, self.budget.seconds, self.budget.episodes, self.hold
        )

    def _start(self, slot: Slot, workers: int) -> None:
        taken = {worker.id for worker in self._workers}
        name = next(name for index in count() if (name := f"{self._task}-{index}") not in taken)
        config = self._configure(self._manager.issue(name), slot.threads, next(self._numbers))
        self._unrevoked = [other for other in self._unrevoked if other != name]  # A new token revokes the last.
        command = self._command(len(self._staying()), workers, leave=False)
        self._workers.append(_PooledWorker(name, slot, self._host.start(self._task, config, slot, command)))

    def _exchange(self, worker: _PooledWorker, command: WorkerCommand, waited: float) -> None:
        report, before = worker.handle.poll(command), worker.report
        if report is None:
            worker.silence += waited
            if before and worker.silence > (_SILENT_SECONDS if worker.playing else _SILENT_SECONDS_STARTING):
                raise WorkerDied(f"it has not answered for {worker.silence:.0f} s")
            return
        worker.report, worker.silence = report, 0
        self.times += report.times - (before.times if before else WorkerTimes())
        if report.playing and not (before and before.playing):
            self._events.log("worker", f"{worker} is playing, with {worker.slot.threads} thread(s)")
        if report.episodes:
            del self._errors[worker.id], self._deaths[worker.id]
        if isinstance(report.error, DataLost | Diverged | StorageFull | RulesFault):
            raise report.error
        if report.error:
            self._lose(worker, report.error, report.traceback)
        elif report.left:
            self._events.log("worker", f"{worker} has left, after {report.episodes:,} episodes")
            self._remove(worker)

    def _lose(self, worker: _PooledWorker, cause: Exception, traceback: str | None = None) -> None:
        self._remove(worker)
        died = isinstance(cause, WorkerDied | Fenced)
        failures = self._deaths if died else self._errors
        failures[worker.id] += 1
        if failures[worker.id] >= (_MOST_DEATHS if died else _MOST_ERRORS):
            kind = RulesFault if type(cause) is QarenaError else QarenaError  # The rules may have raised it.
            raise kind(f"{worker} failed {failures[worker.id]} times in a row: {cause}")
        self._events.warn(f"{worker} is lost, with what it had not synced: {cause}", traceback)

    def _remove(self, worker: _PooledWorker) -> None:
        self._workers.remove(worker)
        worker.handle.kill()
        if self._workers:
            self._unrevoked.append(worker.id)
        else:
            self._unrevoked = []
            self._manager.revoke_all()  # This stops the task's clock, since time without a worker is not training.
