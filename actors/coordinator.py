"""The coordinator: holds the run's lease, takes requests, and ticks every task's controller."""

import os
import time
from contextlib import suppress

from qarena.actors.event_log import EventLog
from qarena.actors.executors import Executors
from qarena.actors.failures import as_qarena_error, traceback_of
from qarena.actors.hosts import Host
from qarena.actors.messages import SessionConfig
from qarena.actors.pacing import Throttle
from qarena.actors.placement import SlotPlan, plan_cluster, plan_machine
from qarena.actors.run_files import RunFiles
from qarena.actors.task_controller import RunContext, TaskController
from qarena.core.errors import QarenaError, RulesFault
from qarena.games.registry import Suspect
from qarena.play.fault_search import with_position
from qarena.runs.job import Job
from qarena.runs.processes import Process
from qarena.runs.status import RunState, RunStatus, newer_status
from qarena.store.disk.runs import RunFolder
from qarena.store.errors import DataLost, Fenced, StorageFull, Unreachable
from qarena.store.redis.client import RedisClient
from qarena.store.redis.run_record import LEASE_SECONDS, Lease, RunRecord

_TICK_SECONDS, _QUICK_TICK_SECONDS, _MILESTONE_TICK_SECONDS = 0.4, 0.08, 0.02
_LAST_RATING_SHARE, _LAST_RATING_SECONDS = 0.05, (3.0, 6.0)
"""After training, the last checkpoints are rated at full speed, for this share of its time within these bounds."""


def claim_run(
    record: RunRecord, folder: RunFolder, session: str, seconds: float = LEASE_SECONDS, lost_epoch: int = 0
) -> Lease:
    """Claims the run in Redis, and stores there what a machine without the folder needs."""
    manifest = folder.manifest
    while True:
        lease = record.claim(manifest.id, session, seconds, lost_epoch)
        try:
            lease.describe(manifest.job, {task: folder.task_spec(task) for task in manifest.tasks})
        except DataLost:  # Redis may lose the claim at once.
            lost_epoch = lease.epoch
        except StorageFull:  # The lease is given up, or it would keep out a resume once there is room.
            with suppress(QarenaError):
                record.renew(lease.epoch, 0, {})
            raise
        else:
            return lease


class Coordinator:
    """It keeps nothing that matters in memory alone: one that starts in place of a dead one carries straight on."""

    def __init__(self, session_config: SessionConfig, server: RedisClient, host: Host) -> None:
        self._session_config, self._server, self._host = session_config, server, host
        self._folder = RunFolder.at(session_config.folder).guarded(session_config.run_id)
        self._record = RunRecord(server, self._folder.manifest.name)
        self._before = self._last_status()
        self._events = EventLog(self._before.warnings)
        self._process = Process.of(os.getpid())
        job = Job.model_validate(self._folder.manifest.job)
        self._throttle = Throttle(job.settings.tournament_share) if job.settings.tournament_share else None
        self._context = RunContext(
            session_config, job, self._folder, server, host, self._events, Executors(), self._throttle
        )
        self._lease: Lease | None = None
        self._controllers: dict[str, TaskController] = {}
        self._stopping = False
        self._holding = session_config.cores is not None and len(job.tasks) > 1
        self._error: str | None = None
        self._rules_fault: tuple[RulesFault, list[Suspect | None]] | None = None
        self._traceback: str | None = None
        self._files = RunFiles(self._folder, self._events, self._context.executors.documents, job.settings.tensorboard)

    def run(self) -> RunStatus:
        """Returns when the run has ended. Raises `Fenced`, and writes nothing more, if another has taken its place."""
        try:
            if not self._before.active:
                return self._before
            self._coordinate()
            if self._rules_fault:  # The checkpoints are safe by now.
                self._error = with_position(*self._rules_fault)
        except Fenced:
            raise
        except Exception as error:
            self._fail(error)
        finally:
            for controller in self._controllers.values():
                controller.shut_down()
            if self._throttle:
                self._throttle.release(0)
            self._context.executors.close()
        return self._end()

    def _last_status(self) -> RunStatus:
        recorded, stored = self._record.read(), RunStatus.model_validate(self._folder.read("status"))
        if (status := newer_status(stored, recorded and recorded.status)).session != self._session_config.session:
            raise Fenced(f"run {status.run} has been resumed elsewhere")
        return status

    def _coordinate(self) -> None:
        self._lease = self._claim()
        if self._before.coordinator:
            self._events.warn(f"the coordinator (pid {self._before.coordinator.pid}) died, and was started again")
        else:
            self._log_start()
        for name, before in self._before.tasks.items():
            self._controllers[name] = TaskController(name, self._context, before, self._lease.epoch)
        while not all(controller.done for controller in self._controllers.values()):
            status = self._status()
            self._heartbeat(status)
            try:
                self._files.tick(status)
            except QarenaError as error:
                self._fail(error)
            self._tick()
            time.sleep(self._tick_seconds(status))

    def _log_start(self) -> None:
        how = "is resumed" if self._before.resumes else "has started"
        self._events.log("start", f"run {self._before.run} {how}, on {self._process.host} (pid {self._process.pid})")
        for key, change in self._session_config.changed.items():
            self._events.log("settings", f"{key} is changed from {change['old']} to {change['new']}")
        for warning in self._before.warnings:
            self._events.log("warning", warning, "warning")

    def _tick_seconds(self, status: RunStatus) -> float:
        training = {name: controller for name, controller in self._controllers.items() if controller.training}
        if self._stopping or not any(status.tasks[name].state == "running" for name in training):
            compiling = sum((status.tasks[name].doing or "").startswith("compiling") for name in training)
            return _TICK_SECONDS if compiling > 1 and not self._stopping else _QUICK_TICK_SECONDS
        if any(controller.at_milestone for controller in training.values()):
            return _MILESTONE_TICK_SECONDS
        return _QUICK_TICK_SECONDS if any(one.has_milestones for one in training.values()) else _TICK_SECONDS

    def _claim(self) -> Lease:
        epoch = self._lease.epoch if self._lease else self._session_config.epoch
        return claim_run(self._record, self._folder, self._session_config.session, lost_epoch=epoch)

    @property
    def _training(self) -> bool:
        return any(controller.training for controller in self._controllers.values())

    def _heartbeat(self, status: RunStatus) -> None:
        assert self._lease
        try:
            requests = self._lease.beat(status.to_json())
        except DataLost:  # The controllers find out about their tables by themselves.
            self._lease = self._claim()
            return
        self._publish_log()
        if requests.stop and not self._stopping:
            self._stopping = True
            self._events.log("stop", f"run {status.run} is asked to stop")
        extensible = self._training and not self._stopping
        for name, controller in self._controllers.items():
            controller.requested_workers = requests.workers.get(name, controller.requested_workers)
            if extensible:
                controller.extend(requests.seconds.get(name), requests.episodes.get(name))

    def _publish_log(self) -> None:
        with suppress(StorageFull):  # The folder gets the entries too.
            self._record.append_log(self._events.take_unpublished())

    def _tick(self) -> None:
        plan = self._plan()
        # A game that began to train would take the cores from those that still compile, and the run would end later.
        self._holding &= any(controller.preparing for controller in self._controllers.values())
        for name, controller in self._controllers.items():
            try:
                controller.tick(plan[name], self._stopping, self._holding)
            except (Fenced, Unreachable):
                raise
            except Exception as error:
                if isinstance(error, RulesFault) and not self._error:
                    self._rules_fault = error, [controller.task.suspect]
                self._fail(error)
                controller.give_up(error)
        if self._throttle and (self._stopping or not self._training):
            trained = max(
                one.status().seconds - self._before.tasks[name].seconds for name, one in self._controllers.items()
            )
            least, most = _LAST_RATING_SECONDS
            self._throttle.release(0 if self._stopping else min(max(_LAST_RATING_SHARE * trained, least), most))

    def _plan(self) -> SlotPlan:
        demands = {name: controller.demand() for name, controller in self._controllers.items()}
        if self._session_config.cores is None:
            return plan_cluster(demands, self._host.nodes())
        return plan_machine(demands, self._session_config.cores, spread=not self._session_config.in_process)

    def _fail(self, error: Exception) -> None:
        self._traceback = self._traceback or traceback_of(error)
        self._error, self._stopping = self._error or str(as_qarena_error(error)), True

    def _status(self) -> RunStatus:
        tasks = self._before.tasks | {name: controller.status() for name, controller in self._controllers.items()}
        begun = self._before.state == "running" or any(task.state == "running" for task in tasks.values())
        self._before.state = "running" if begun else self._before.state
        changes = {"tasks": tasks, "warnings": self._events.warnings, "coordinator": self._process}
        return self._before.model_copy(update=changes | {"updated_at": time.time()})

    def _end(self) -> RunStatus:
        status = self._status()
        finished = all(task.state == "finished" for task in status.tasks.values())
        state: RunState = "failed" if self._error else "finished" if finished else "stopped"
        status = status.ended(state, self._error)
        ending = f"has failed: {self._error}" if self._error else f"is {state}"
        self._events.log("end", f"run {status.run} {ending}", "error" if self._error else "info", self._traceback)
        try:
            self._files.close(status)
        except QarenaError as error:
            status = status.ended("failed", self._error or str(error))
            self._events.log("end", f"run {status.run} has failed: {error}", "error")
        if self._lease:
            self._server.patience = 0
            with suppress(QarenaError):  # The folder has the last status, and the lease will run out.
                self._publish_log()
                self._lease.release(status.to_json())
        return status
