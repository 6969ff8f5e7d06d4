"""The user and the launcher: they start a run, and resume it until it is finished."""

import math
from contextlib import suppress
from functools import partial
from itertools import count

from qarena.actors.coordinator import Coordinator, claim_run
from qarena.actors.hosts import ThreadHost
from qarena.actors.messages import SessionConfig
from qarena.cluster import launch
from qarena.core.errors import QarenaError
from qarena.runs.job import TaskSettings
from qarena.runs.run_status import mark_failed, read_status
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import RunFolder
from qarena.store.location import Location
from qarena.store.redis.run_record import RunRecord
from tests.simulation.host import SimulatedHost
from tests.simulation.oracle import require

_REPEAT_SECONDS = 3


class Session:
    """It starts its coordinator again whenever that dies, as Ray does."""

    def __init__(self, world, name, epoch):
        self._world, self._scheduler = world, world.scheduler
        self._config = SessionConfig(
            str(world.folder),
            world.run_id,
            name,
            "",
            cores=4,
            in_process=world.schedule.in_process,
            epoch=epoch,
        )
        self.abandoned = False
        self.outcome = None
        """The last status, or the error that the coordinator raised."""

    def supervise(self):
        while not (self.outcome or self.abandoned):
            process = self._scheduler.new_process("coordinator")
            host = SimulatedHost(self._scheduler, self._world.network)
            self._scheduler.spawn(partial(self._coordinate, host), process)
            while not (process.dead or self.outcome):
                self._scheduler.sleep(0.1)
            process.dead = True
            host.kill_all()
            self._scheduler.sleep(self._scheduler.random.uniform(0, 1))

    def _coordinate(self, host):
        server = self._world.network.connect()
        host = ThreadHost(server) if self._config.in_process else host
        try:
            self.outcome = Coordinator(self._config, server, host).run()
        except QarenaError as error:
            with suppress(QarenaError):
                mark_failed(
                    RunFolder.at(self._config.folder).guarded(self._config.run_id), self._config.session, str(error)
                )
            self.outcome = error


class User:
    def __init__(self, world):
        self._world, self._scheduler = world, world.scheduler
        self.record = RunRecord(world.network.connect(), world.folder.name)
        self.session = Session(world, "none", 0)
        self.expected_errors = []
        """The faults add what a run may say when it fails because of them."""
        self.stopped = self.done = False
        self.working_since = math.inf
        """The time at which the session under way began."""
        self._wanted_workers = None

    def train(self):
        """Returns the status of the finished run."""
        [(task, settings)] = self._world.job.tasks.items()
        names = (f"session-{number}" for number in count())
        while True:
            with suppress(QarenaError):  # The command is given again.
                if (before := self._await_end()).state == "finished":
                    self.done = True
                    return before
                tasks = {task: launch._resumed(before.tasks[task], settings, TaskSettings())}
                self._run_session(next(names), tasks, before.resumes + 1)
            self._scheduler.sleep(0.5)

    def scale(self, workers):
        """A failover can lose a request, so the user repeats it."""
        repeating, self._wanted_workers = self._wanted_workers is not None, workers
        if not repeating:
            self._scheduler.spawn(self._keep_scaling)

    def _keep_scaling(self):
        while not self.done:
            with suppress(QarenaError):
                self.record.request_workers(self._world.table.task, self._wanted_workers)
            self._scheduler.sleep(_REPEAT_SECONDS)

    def _await_end(self):
        while True:
            folder = self._world.folder
            status = read_status(Location(folder.name, folder, self.record), needs_redis=True)
            if not status.active and folder is self._world.folder:
                return status
            self._scheduler.sleep(1)

    def _run_session(self, name, tasks, resumes):
        world, folder = self._world, self._world.folder.guarded(self._world.run_id)
        status = RunStatus(
            run=folder.name,
            tasks=tasks,
            folder=str(folder),
            session=name,
            resumes=resumes,
            updated_at=world.runtime.time_of_day(),
        )
        lease = claim_run(self.record, folder, name, launch._STARTING_LEASE_SECONDS)
        lease.beat(status.to_json())
        folder.write("status", status.to_json())
        session = self.session = Session(world, name, lease.epoch)
        self._scheduler.spawn(session.supervise)
        self.working_since = self._scheduler.now
        while not (session.outcome or session.abandoned):
            self._scheduler.sleep(0.1)
        self.working_since = math.inf
        if not session.abandoned:
            self._check(session.outcome)

    def _check(self, outcome):
        error = outcome.error if isinstance(outcome, RunStatus) else str(outcome)
        self._scheduler.log("the session ends", "failed" if error else outcome.state)
        if error:
            require(any(part in error for part in self.expected_errors), f"the run failed without cause: {error}")
        else:
            require(outcome.state == "finished" or self.stopped, "the run stopped without being asked to")
