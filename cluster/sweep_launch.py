"""Starts a sweep's unfinished runs, and follows them. Ctrl-C stops those that are training, with a checkpoint."""

import logging
import os
import secrets
import signal
import time
from collections.abc import Callable, Sequence

from qarena.actors.placement import Demand, plan_machine
from qarena.actors.tensorboard import check_tensorboard
from qarena.cluster.child_process import ChildProcess
from qarena.cluster.driver import STARTED
from qarena.cluster.foreground import Interrupted, StopSignals
from qarena.cluster.launch import Placement, open_redis, with_password
from qarena.cluster.machine import check_memory
from qarena.cluster.private_ray import check_address
from qarena.cluster.private_redis import EMBEDDED_NOTICE, installed_server
from qarena.cluster.sweep_driver import drive_sweep
from qarena.cluster.sweep_member import QueuedRun, SweepSession, train_here
from qarena.core.watchdog import stall_limit
from qarena.learning.task import Task
from qarena.runs.processes import Process
from qarena.runs.sweep_plan import PlannedRun, register_sweep
from qarena.runs.sweep_results import SweepProgress, SweepResults, member_status, read_sweep, sweep_is_active
from qarena.store.disk.runs import Runs
from qarena.store.disk.sweeps import SweepFolder

OnSweepProgress = Callable[[SweepProgress], None]

_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


class SweepInterrupted(KeyboardInterrupt):
    """A signal stopped the sweep."""

    def __init__(self, results: SweepResults, exit_code: int) -> None:
        super().__init__(f"sweep {results.name} was interrupted")
        self.results, self.exit_code = results, exit_code


def run_sweep(
    planned: Sequence[PlannedRun], runs: Runs, placement: Placement, on_progress: OnSweepProgress | None
) -> SweepResults:
    """Returns when every run has ended or, for a detached sweep, when Ray has them all."""
    needs = _checked_needs(planned, runs, placement)
    folder, named = register_sweep(planned, runs)
    queue = []
    for run, need in zip(named, needs, strict=True):
        status = member_status(folder.run(run.member))
        if status is None or status.state != "finished":
            queue.append(QueuedRun(run, status.session if status else None, *need))
    queue.sort(key=lambda run: run.planned.member.seed)  # A sweep that is cut short then has a run of each group.
    environment = folder.root.environment() | {"QARENA_STALL_LIMIT": str(stall_limit())}
    redis = with_password(placement.redis) if placement.redis else None
    session = SweepSession(str(folder), secrets.token_hex(8), redis, environment)
    waiting = {run.planned.member.name: run.planned.member for run in queue}

    def report(name: str | None) -> None:
        member = waiting.pop(name) if name else None
        status = member_status(folder.run(member)) if member else None
        for warning in status.warnings if status and not placement.in_process else ():
            _log.warning("%s: %s", name, warning)
        if on_progress and (status or not member):
            on_progress(SweepProgress(folder.name, len(named) - len(waiting), len(named), member, status))

    report(None)
    try:
        exit_code = (
            (_in_process if placement.in_process else _on_ray)(session, queue, placement, report) if queue else 0
        )
    except KeyboardInterrupt as interruption:
        exit_code = interruption.exit_code if isinstance(interruption, Interrupted) else 128 + signal.SIGINT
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
    if placement.redis:
        open_redis(placement.redis).close()
    if placement.ray:
        check_address(placement.ray)
    needs: dict[int, tuple[int, int, int]] = {}
    for job in (run.job for run in planned):
        if id(job.specs) not in needs:  # The seeds of a group share their specification.
            [(name, spec)] = job.specs.items()
            demand = Demand.of(Task(spec), job.job.tasks[name], None, None)
            plan = plan_machine({name: demand}, cores=1)
            if not placement.ray:
                check_memory({name: demand}, plan, in_process=placement.in_process)
            if job.job.settings.tensorboard:
                check_tensorboard(runs.root)
            # Redis, and the coordinator while it evaluates, hold the part of a table that is in use.
            beside = 0 if placement.ray else demand.table_bytes // 2 // len(plan[name])
            needs[id(job.specs)] = len(plan[name]), plan[name][0].threads, demand.memory + beside
    return [needs[id(run.job.specs)] for run in planned]


def _in_process(session: SweepSession, queue: Sequence[QueuedRun], _: Placement, report: Callable[[str], None]) -> int:
    session.sweep.begin_session(session.id, Process.of(os.getpid()).model_dump())
    try:
        for run in queue:
            if session.stopping:
                break
            if error := train_here(session, run):
                session.sweep.note_error(run.planned.member.name, error)
            report(run.planned.member.name)
    finally:
        session.sweep.end_session()
    return 0


def _on_ray(
    session: SweepSession, queue: Sequence[QueuedRun], placement: Placement, report: Callable[[str], None]
) -> int:
    """Returns the exit code that a signal calls for, or 0. If `report` raises, the sweep is stopped first."""
    if session.redis is None and installed_server() is None:
        _log.warning(EMBEDDED_NOTICE)
    signals, stopping, detached = StopSignals(), False, False
    callback_error: Exception | None = None
    driver = ChildProcess(drive_sweep, placement.ray, placement.detach, advice="give the same command again")
    try:
        session.sweep.begin_session(session.id, Process.of(driver.pid).model_dump())
        driver.send((session, queue))
        with signals.caught():
            while not detached:
                if (signals.first or callback_error) and not stopping:
                    stopping = True
                    _log.warning("Stopping: the runs sync and write checkpoints. Another Ctrl-C gives that up.")
                    session.sweep.request_stop()
                if not driver.has_message(_POLL_SECONDS):
                    continue
                if (message := driver.receive()) is None:
                    break
                if message == STARTED:
                    detached = placement.detach and not stopping
                elif not callback_error:
                    try:
                        report(*message)
                    except Exception as error:
                        callback_error = error
    finally:
        driver.close(detached)
    if callback_error:
        raise callback_error
    return 128 + signals.first if signals.first else 0
