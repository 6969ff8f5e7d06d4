"""What a resume does to a run's folder before it starts a session."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import filelock

from qarena.actors.event_log import EventLog
from qarena.core.errors import InputError, QarenaError
from qarena.games import registry
from qarena.games.trust import require_trust
from qarena.games.user_code import file_of
from qarena.learning import registry as algorithms
from qarena.learning.stored_tasks import game_name, open_task, parse_spec
from qarena.learning.task import Task, TaskSpec
from qarena.runs.job import Job
from qarena.runs.provenance import changes_between, with_history
from qarena.runs.run_status import stored_status
from qarena.runs.setting_changes import ChangedRun, change_settings
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import RunFolder, Runs
from qarena.store.errors import DataLost, Diverged
from qarena.store.redis.compaction import compacted_segments
from qarena.store.redis.run_record import RunRecord
from qarena.store.redis.table import Table

Changes = dict[str, dict[str, Any]]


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


def changed_run(folder: RunFolder, job: Job, settings: Mapping[str, Any], games: Sequence[str]) -> ChangedRun:
    """Opens the run's tasks with these settings. `games` and the setting `algorithm` name files that have moved."""
    tasks, moves = _stored_tasks(folder, games, settings.get("algorithm"))
    if any(file_of(task.spec.recipe.algorithm) for task in tasks.values()):
        settings = {key: value for key, value in settings.items() if key != "algorithm"}
    run = change_settings(job, tasks, settings, str(folder).rpartition("/")[0])
    return replace(run, changed=moves | run.changed)


def _stored_tasks(folder: RunFolder, games: Sequence[str], algorithm: object) -> tuple[dict[str, Task], Changes]:
    owner, tasks, moves = f"run {folder.name}", {}, Changes()
    named = {game_name(registry.resolve(game)): game for game in games}
    if stray := min(named.keys() - folder.manifest.tasks, default=None):
        raise InputError(f"{owner} did not train {stray}: it has {', '.join(folder.manifest.tasks)}")
    for name in folder.manifest.tasks:
        spec = old = parse_spec(folder.task_spec(name), owner)
        if algorithm and file_of(old.recipe.algorithm):
            spec = old.model_copy(
                update={"recipe": old.recipe.model_copy(update=_moved(old.recipe.algorithm, algorithm))}
            )
        require_trust(spec.recipe.algorithm, owner, "algorithm")
        tasks[name] = open_task(spec, owner, named.get(name))
        moves |= changes_between(_places(old), _places(tasks[name].spec))
    return tasks, moves


def _moved(stored: str, typed: object) -> dict[str, str]:
    reference, name = algorithms.resolve(typed), stored.rpartition(":")[2]
    if not reference.endswith(f":{name}"):
        raise InputError(f"the algorithm can move to another file, but must stay {name}: train a new run")
    return {"algorithm": reference}


def _places(spec: TaskSpec) -> dict[str, str]:
    return {f"{spec.name}.game": spec.game, f"{spec.name}.algorithm": spec.recipe.algorithm}


def request_id() -> str | None:
    """A scheduler that may give a command again names it. The repeat then goes on with the run, to the same budget."""
    return os.environ.get("QARENA_REQUEST_ID") or None


def earlier_attempt(runs: Runs) -> RunFolder | None:
    """The run that this very command has already started, if it is being repeated."""
    for name in runs.names() if request_id() else ():
        with suppress(QarenaError):
            if stored_status(runs.folder(name)).request == request_id():
                return runs.folder(name)
    return None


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


def rescue_tables(folder: RunFolder, record: RunRecord, tasks: Mapping[str, Task], before: RunStatus) -> None:
    """Writes a checkpoint of each table that the last session's Redis holds beyond the folder's newest."""
    for name, task in tasks.items():
        table, checkpoints = Table(record.server, record.run, name, task.schema), folder.checkpoints(name)
        with suppress(DataLost, Diverged), checkpoints.latest(verify=False) or nullcontext() as saved:
            view = table.view()
            state, number = view.state, max(checkpoints.numbers(), default=0) + 1
            newer = state.stats.episodes > (saved.stats.episodes if saved else 0)
            if newer and state.generation == before.tasks[name].generation:
                checkpoints.write(number, task.schema, compacted_segments(table, view), state.stats, state.seconds, {})


def record_changes(folder: RunFolder, job: Job, run: ChangedRun, before: RunStatus) -> Changes:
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
