"""One task's workers: it hires them to fill the planned slots, lets them go, and replaces those that die."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from qarena.actors.failures import WorkerDied
from qarena.actors.hosts import Handle, Host
from qarena.actors.journal import Journal
from qarena.actors.messages import Assignment, Order, Report
from qarena.actors.placement import Slot
from qarena.actors.status import PendingWorker, WorkerStatus
from qarena.core.errors import QarenaError
from qarena.store.errors import DataLost, Fenced, StorageFull
from qarena.store.keeper import Keeper

# Failures in a row, with nothing committed between them, that fail the run. An error is likely to come again; a
# death may have been somebody's `kill`.
_MOST_ERRORS, _MOST_DEATHS = 3, 12
_SILENT_SECONDS = 10.0
_SILENT_SECONDS_STARTING = 120.0


@dataclass
class _Member:
    id: str
    slot: Slot
    handle: Handle
    report: Report | None = None
    leaving: bool = False
    silence: float = 0

    @property
    def playing(self) -> bool:
        return bool(self.report and self.report.playing)


class Crew:
    """`assign` makes an assignment from a token, a number of threads, and a number that no earlier worker had."""

    def __init__(
        self, keeper: Keeper, host: Host, journal: Journal, assign: Callable[[str, int, int], Assignment]
    ) -> None:
        self._keeper, self._host, self._journal, self._assign = keeper, host, journal, assign
        self._task = keeper.table.task
        self._members: list[_Member] = []
        self._hires = count()
        self._errors: Counter[str] = Counter()
        self._deaths: Counter[str] = Counter()
        self._polled = time.monotonic()
        self.checkpoints = 0
        self.play_seconds = self.sync_seconds = 0.0

    def __len__(self) -> int:
        return len(self._members)

    @property
    def playing(self) -> bool:
        return any(member.playing for member in self._members)

    @property
    def settled(self) -> bool:
        reports = [member.report for member in self._members if member.report and member.report.episodes]
        return bool(reports) and all(report.settled for report in reports)

    def poll(self) -> None:
        """Exchanges orders for reports. Raises what the task as a whole has to deal with."""
        now = time.monotonic()
        # Time that the coordinator spent waiting for Redis, or frozen, is not the workers' silence.
        waited, self._polled = min(now - self._polled, 1), now
        staying = self._staying()
        for member in list(self._members):
            place = staying.index(member) if member in staying else 0
            try:
                self._hear(member, Order(place, max(len(staying), 1), self.checkpoints, member.leaving), waited)
            except WorkerDied as death:
                self._lose(member, death)

    def staff(self, slots: Sequence[Slot]) -> None:
        vacant = list(slots)
        for member in self._staying():
            if member.slot in vacant:
                vacant.remove(member.slot)
            elif member.playing:
                member.leaving = True
            else:
                self._remove(member)
        for slot in vacant:
            self._hire(slot, len(slots))

    def disband(self) -> None:
        """Ends every worker at once, without a word to Redis: their tokens are, or are about to be, worthless."""
        for member in self._members:
            member.handle.kill()
        self._members = []

    def workers(self) -> list[WorkerStatus]:
        return [
            WorkerStatus(
                id=member.id,
                node=member.report.node,
                pid=member.report.pid,
                threads=member.slot.threads,
                state="leaving" if member.leaving else "playing" if member.playing else "starting",
            )
            for member in self._members
            if member.report
        ]

    def pending(self) -> list[PendingWorker]:
        return [
            PendingWorker(id=member.id, reason=member.handle.obstacle() or "starting")
            for member in self._members
            if not member.report
        ]

    def _staying(self) -> list[_Member]:
        return [member for member in self._members if not member.leaving]

    def _hire(self, slot: Slot, workers: int) -> None:
        taken = {member.id for member in self._members}
        name = next(name for index in count() if (name := f"{self._task}-{index}") not in taken)
        assignment = self._assign(self._keeper.issue(name), slot.threads, next(self._hires))
        order = Order(len(self._staying()), workers, self.checkpoints)
        self._members.append(_Member(name, slot, self._host.start(self._task, assignment, slot, order)))

    def _hear(self, member: _Member, order: Order, waited: float) -> None:
        report, before = member.handle.poll(order), member.report
        if report is None:
            member.silence += waited
            if before and member.silence > (_SILENT_SECONDS if member.playing else _SILENT_SECONDS_STARTING):
                raise WorkerDied(f"it has not answered for {member.silence:.0f} s")
            return
        member.report, member.silence = report, 0
        self.play_seconds += report.play_seconds - (before.play_seconds if before else 0)
        self.sync_seconds += report.sync_seconds - (before.sync_seconds if before else 0)
        if report.episodes:
            del self._errors[member.id], self._deaths[member.id]
        if isinstance(report.error, DataLost | StorageFull):
            raise report.error
        if report.error:
            self._lose(member, report.error)
        elif report.left:
            self._remove(member)

    def _lose(self, member: _Member, cause: Exception) -> None:
        self._remove(member)
        died = isinstance(cause, WorkerDied | Fenced)
        failures = self._deaths if died else self._errors
        failures[member.id] += 1
        where = f" on {member.report.node} (pid {member.report.pid})" if member.report else ""
        if failures[member.id] >= (_MOST_DEATHS if died else _MOST_ERRORS):
            raise QarenaError(f"worker {member.id}{where} failed {failures[member.id]} times in a row: {cause}")
        self._journal.warn(f"worker {member.id}{where} is lost, with what it had not synced: {cause}")

    def _remove(self, member: _Member) -> None:
        self._members.remove(member)
        member.handle.kill()
        if self._members:
            self._keeper.revoke(member.id)
        else:
            self._keeper.revoke_all()  # which stops the task's clock: time without a worker is not training
