"""The coordinator: holds the run's lease, takes requests, and keeps every task's steward going."""

import os
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from qarena.actors.background import Lanes
from qarena.actors.failures import portable
from qarena.actors.hosts import Host
from qarena.actors.job import Job
from qarena.actors.journal import Journal
from qarena.actors.messages import Charter
from qarena.actors.pacing import Throttle
from qarena.actors.placement import Plan, plan_cluster, plan_machine
from qarena.actors.processes import Process
from qarena.actors.status import RunState, RunStatus
from qarena.actors.steward import Context, Steward
from qarena.core.errors import QarenaError
from qarena.store.connection import Server
from qarena.store.errors import DataLost, Fenced, Unreachable
from qarena.store.records import LEASE_SECONDS, Lease, RunRecord
from qarena.store.runs import RunFolder

_TICK_SECONDS, _QUICK_TICK_SECONDS = 0.4, 0.08
_FILING_SECONDS, _REMOTE_FILING_SECONDS = 2.0, 15.0
_LAST_RATING_SECONDS = 20.0
"""Once training is over, the last checkpoints are rated at full speed, for this much CPU time at most."""


def take_charge(record: RunRecord, folder: RunFolder, session: str, seconds: float = LEASE_SECONDS) -> Lease:
    """Claims the run in Redis, and stores there what a machine without the folder needs."""
    manifest = folder.manifest
    lease = record.claim(manifest.id, session, seconds)
    lease.describe(manifest.job, {task: folder.task_spec(task) for task in manifest.tasks})
    return lease


class Coordinator:
    """It keeps nothing that matters in memory alone: one that starts in place of a dead one carries straight on."""

    def __init__(self, charter: Charter, server: Server, host: Host) -> None:
        self._charter, self._server, self._host = charter, server, host
        self._folder = RunFolder.at(charter.folder)
        self._record = RunRecord(server, self._folder.manifest.name)
        self._before = self._last_status()
        self._journal = Journal(self._before.warnings)
        self._process = Process.of(os.getpid())
        job = Job.model_validate(self._folder.manifest.job)
        self._throttle = Throttle(job.settings.tournament_share) if job.settings.tournament_share else None
        self._context = Context(charter, job, self._folder, server, host, self._journal, Lanes(), self._throttle)
        self._lease: Lease | None = None
        self._stewards: dict[str, Steward] = {}
        self._stopping = False
        self._error: str | None = None
        self._filing: Future[None] | None = None
        self._next_filing = 0.0

    def run(self) -> RunStatus:
        """Returns when the run has ended. Raises `Fenced`, and writes nothing more, if another has taken its place."""
        try:
            if not self._before.active:
                return self._before
            self._coordinate()
        except Fenced:
            raise
        except Exception as error:
            self._fail(error)
        finally:
            for steward in self._stewards.values():
                steward.disband()
            if self._throttle:
                self._throttle.release(0)
            self._context.lanes.close()
        return self._end()

    def _last_status(self) -> RunStatus:
        standing, filed = self._record.read(), RunStatus.model_validate(self._folder.read("status"))
        if filed.session != self._charter.session:
            raise Fenced(f"run {filed.run} has been resumed elsewhere")
        if filed.active and standing and standing.status and standing.status["session"] == filed.session:
            return RunStatus.model_validate(standing.status)
        return filed

    def _coordinate(self) -> None:
        self._lease = take_charge(self._record, self._folder, self._charter.session)
        if self._before.coordinator:
            self._journal.warn(f"the coordinator (pid {self._before.coordinator.pid}) died, and was started again")
        for name, before in self._before.tasks.items():
            self._stewards[name] = Steward(name, self._context, before, self._lease.epoch)
        while not all(steward.done for steward in self._stewards.values()):
            status = self._status()
            self._beat(status)
            self._file(status)
            self._tick()
            tasks = [status.tasks[name] for name, steward in self._stewards.items() if steward.training]
            steady = not self._stopping and any(task.state == "running" for task in tasks)
            time.sleep(_TICK_SECONDS if steady else _QUICK_TICK_SECONDS)

    @property
    def _training(self) -> bool:
        return any(steward.training for steward in self._stewards.values())

    def _beat(self, status: RunStatus) -> None:
        assert self._lease
        try:
            requests = self._lease.beat(status.to_json())
        except DataLost:  # the stewards find out about their tables by themselves
            self._lease = take_charge(self._record, self._folder, self._charter.session)
            return
        self._stopping |= requests.stop
        for name, steward in self._stewards.items():
            steward.requested_workers = requests.workers.get(name, steward.requested_workers)

    def _tick(self) -> None:
        plan = self._plan()
        for name, steward in self._stewards.items():
            try:
                steward.tick(plan[name], self._stopping)
            except (Fenced, Unreachable):
                raise
            except Exception as error:
                self._fail(error)
                steward.give_up()
        if self._throttle and (self._stopping or not self._training):
            self._throttle.release(0 if self._stopping else _LAST_RATING_SECONDS)

    def _plan(self) -> Plan:
        demands = {name: steward.demand() for name, steward in self._stewards.items()}
        if self._charter.cores is None:
            return plan_cluster(demands, self._host.nodes())
        return plan_machine(demands, self._charter.cores, spread=not self._charter.in_process)

    def _fail(self, error: Exception) -> None:
        self._error, self._stopping = self._error or str(portable(error)), True

    def _status(self) -> RunStatus:
        tasks = self._before.tasks | {name: steward.status() for name, steward in self._stewards.items()}
        begun = self._before.state == "running" or any(task.state == "running" for task in tasks.values())
        self._before.state = "running" if begun else self._before.state
        news = {"tasks": tasks, "warnings": self._journal.warnings, "coordinator": self._process}
        return self._before.model_copy(update=news | {"updated_at": time.time()})

    def _file(self, status: RunStatus) -> None:
        if self._filing and self._filing.done():
            finished, self._filing = self._filing, None
            try:
                finished.result()
            except QarenaError as error:
                self._fail(error)
        if self._filing is None and time.monotonic() >= self._next_filing:
            self._next_filing = time.monotonic() + (
                _FILING_SECONDS if self._folder.place.local else _REMOTE_FILING_SECONDS
            )
            self._filing = self._context.lanes.documents.submit(partial(self._write, status))

    def _write(self, status: RunStatus) -> None:
        self._folder.write("status", status.to_json())
        self._folder.append_metrics(self._journal.take_lines())

    def _end(self) -> RunStatus:
        complete = all(steward.complete for steward in self._stewards.values())
        state: RunState = "failed" if self._error else "finished" if complete else "stopped"
        status = self._status().ended(state, self._error)
        if self._filing:
            self._filing.exception()  # waits, or it could land on top of the last word
        try:
            self._folder.append_metrics(self._journal.take_lines())
            self._folder.write("status", status.to_json())
        except QarenaError as error:
            status = status.ended("failed", self._error or str(error))
        if self._lease:
            self._server.patience = 0
            with suppress(QarenaError):  # the folder has the news, and the lease will run out
                self._lease.release(status.to_json())
        return status
