"""Starts a sweep's unfinished runs, and follows them. Ctrl-C stops those that are training, with a checkpoint."""

import logging
import os
import secrets
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, takewhile

from qarena.actors.placement import Demand, plan_machine
from qarena.actors.tensorboard import check_tensorboard
from qarena.cluster.driver import STARTED, Driver
from qarena.cluster.foreground import Interrupted, watch
from qarena.cluster.launch import Placement
from qarena.cluster.machine import checked_memory
from qarena.cluster.sweep_member import QueuedRun, SweepSession, train_here
from qarena.cluster.sweep_queue import train_queue
from qarena.core.errors import QarenaError
from qarena.core.machine import usable_cores
from qarena.core.watchdog import stall_limit
from qarena.learning.task import Task
from qarena.runs.processes import Process
from qarena.runs.sweep_members import member_status
from qarena.runs.sweep_plan import PlannedRun
from qarena.runs.sweep_register import register_sweep
from qarena.runs.sweep_results import SweepProgress, SweepResults, read_sweep, sweep_is_active
from qarena.store.disk.runs import Runs
from qarena.store.disk.sweeps import SweepFolder, SweepMember
from qarena.store.redis.passwords import with_password

OnSweepProgress = Callable[[SweepProgress], None]

_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


class SweepInterrupted(KeyboardInterrupt):
    """A signal stopped the sweep."""

    def __init__(self, results: SweepResults, exit_code: int) -> None:
        super().__init__(f"sweep {results.name} was interrupted")
        self.results, self.exit_code = results, exit_code


def run_sweep(
    planned: Sequence[PlannedRun],
    runs: Runs,
    placement: Placement,
    measure: str | None,
    on_progress: OnSweepProgress | None,
) -> SweepResults:
    """Returns when every run has ended or, for a detached sweep, when Ray has them all."""
    needs = _checked_needs(planned, runs, placement)
    folder, named = register_sweep(planned, runs, measure)
    queue = []
    for run, need in zip(named, needs, strict=True):
        status = member_status(folder.run(run.member))
        if status is None or status.state != "finished":
            queue.append(QueuedRun(run, status.session if status else None, *need))
    queue.sort(key=lambda run: run.planned.member.seed)  # A sweep that is cut short then has a run of each group.
    environment = folder.root.environment() | {"QARENA_STALL_LIMIT": str(stall_limit())}
    redis = with_password(placement.redis) if placement.redis else None
    session = SweepSession(str(folder), secrets.token_hex(8), redis, environment)
    ended = count(len(named) - len(queue))

    def report(member: SweepMember | None) -> None:
        status = member_status(folder.run(member)) if member else None
        for warning in status.warnings if status and not placement.in_process else ():
            _log.warning("%s: %s", member and member.name, warning)
        progress = SweepProgress(folder.name, next(ended), len(named), member, status)
        if on_progress and (status or not member):
            on_progress(progress)

    report(None)
    try:
        train = _in_process if placement.in_process else partial(_on_ray, placement=placement)
        exit_code = train(session, queue, report) if queue else 0
    except KeyboardInterrupt as interruption:
        exit_code = interruption.exit_code if isinstance(interruption, Interrupted) else 128 + signal.SIGINT
    if not folder.exists():
        raise QarenaError(f"sweep {folder.name} has stopped, because its folder {folder} has been moved or deleted")
    if exit_code:
        raise SweepInterrupted(read_sweep(folder), exit_code)
    return read_sweep(folder)


def stop_sweep(folder: SweepFolder, wait: bool) -> SweepResults:
    folder.request_stop()
    while wait and sweep_is_active(folder):
        time.sleep(_POLL_SECONDS)
    return read_sweep(folder)


def _checked_needs(planned: Sequence[PlannedRun], runs: Runs, placement: Placement) -> list[tuple[int, int, int]]:
    """Returns each run's workers, and the threads and memory of each. It refuses what could never start."""
    if server := placement.reach():
        server.close()
    needs: dict[int, tuple[int, int, int]] = {}
    for job in (run.job for run in planned):
        if id(job.specs) not in needs:  # The seeds of a group share their specification.
            [(name, spec)] = job.specs.items()
            demand = Demand.of(Task(spec), job.job.tasks[name], None, None)
            plan = plan_machine({name: demand}, cores=1)
            if not placement.ray:
                checked_memory({name: demand}, plan, in_process=placement.in_process)
            if job.job.settings.tensorboard:
                check_tensorboard(runs.root)
            # Redis, and the coordinator while it evaluates, hold the part of a table that is in use.
            beside = 0 if placement.ray else demand.table_bytes // 2 // len(plan[name])
            needs[id(job.specs)] = len(plan[name]), plan[name][0].threads, demand.memory + beside
    return [needs[id(run.job.specs)] for run in planned]


def _in_process(session: SweepSession, queue: Sequence[QueuedRun], report: Callable[[SweepMember], None]) -> int:
    session.sweep.begin_session(session.id, Process.of(os.getpid()).model_dump())
    try:
        for run in takewhile(lambda _: not session.stopping, queue):
            if error := train_here(session, run):
                session.sweep.note_error(session.id, run.planned.member.name, error)
            report(run.planned.member)
    finally:
        session.sweep.end_session(session.id)
    return 0


def _on_ray(
    session: SweepSession, queue: Sequence[QueuedRun], report: Callable[[SweepMember], None], placement: Placement
) -> int:
    """Returns the exit code that a signal calls for, or 0."""
    advice, detach = "give the same command again", placement.detach
    driver = Driver(placement.ray, advice, private_redis=not session.redis, detach=detach)
    try:
        session.sweep.begin_session(session.id, Process.of(driver.pid).model_dump())
        job = partial(train_queue, replace(session, redis=session.redis or driver.redis_url), queue, not placement.ray)
        news = driver.run(job, usable_cores(), [train_here.__module__])
        wanted = takewhile(lambda item: item != STARTED, news) if detach else (item for item in news if item != STARTED)
        return watch(wanted, report, session.sweep.request_stop)
    finally:
        driver.close(detach)
