"""What a resume does to a run's folder before it starts a session."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import filelock

from qarena.actors.event_log import EventLog
from qarena.core.errors import InputError
from qarena.runs.job import Job
from qarena.runs.provenance import with_history
from qarena.runs.setting_changes import ChangedRun
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import RunFolder


@contextmanager
def resume_lock(folder: RunFolder) -> Iterator[None]:
    """Of several processes that resume a run at once, one gets in. Its status keeps out those that come later."""
    refusal = InputError(f"run {folder.name} is already running: another `resume` has just started it")
    with ExitStack() as stack:
        if folder.root.local:
            try:
                stack.enter_context(filelock.FileLock(f"{folder}/.lock", blocking=False))
            except filelock.Timeout:
                raise refusal from None
            except OSError as error:
                raise InputError(f"cannot write in {folder}: {error.strerror}") from None
        else:  # An object store has no locks, so a marker file serves as one. It expires within a minute.
            marker = folder.root / f".lock-{int(time.time() / 60)}"
            if not marker.create(b""):
                raise refusal
            stack.callback(marker.delete)
        yield


def check_checkpoints(folder: RunFolder, job: Job) -> list[str]:
    """Refuses a run that cannot be restored, and returns the warnings about one that can."""
    events = EventLog()
    with events.listening():
        for task in folder.manifest.tasks:
            if checkpoint := folder.checkpoints(task).latest():
                checkpoint.close()
            elif job.started_from:
                raise InputError(f"run {folder.name} lacks the {task} table that it was to start from: train it anew")
    return events.warnings


def record_changes(folder: RunFolder, job: Job, run: ChangedRun, before: RunStatus) -> dict[str, dict[str, Any]]:
    """Returns what has changed. The history is written first, so that no recipe is in force without its entry."""
    episodes = {name: task.episodes for name, task in before.tasks.items()}
    recorded = with_history(run.job, run.tasks, episodes, run.changed)
    if recorded.history == job.history:
        return {}
    folder.replace_job(recorded.model_dump(mode="json"))
    for name, task in run.tasks.items():
        if any(key.startswith(f"{name}.") for key in run.changed):
            folder.replace_task_spec(name, task.spec.model_dump_json())
    return recorded.history[-1].changed
