"""`resume --set`: changes the settings of a run that can change without harm to what it has stored."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from qarena.core.errors import InputError
from qarena.core.settings import flattened, unknown_setting
from qarena.games.trust import require_trust
from qarena.learning.settings import changed_recipe, recipe_settings, setting_names
from qarena.learning.task import Task
from qarena.runs.job import Job, RunSettings, TaskSettings
from qarena.runs.jobs import checkpoint_schedule, period_notes, split_key, validated
from qarena.runs.opponents import with_pinned_opponents
from qarena.runs.provenance import changes_between
from qarena.runs.run_settings import flat_settings, job_settings

_FIXED = ("name", "seed", "preset", "algorithm")
_BUDGETS = ("time", "episodes")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChangedRun:
    job: Job
    tasks: dict[str, Task]
    changed: dict[str, dict[str, Any]]
    """The `old` and `new` value of each setting that differs."""


def change_settings(
    job: Job, tasks: Mapping[str, Task], settings: Mapping[str, Any], runs: str | None = None
) -> ChangedRun:
    """Checks everything and writes nothing. A setting without a game goes to each game that has it."""
    for opponent in (opponent for task in job.tasks.values() for opponent in task.evaluate_against):
        require_trust(opponent, "this run", "player")
    if not settings:
        return ChangedRun(job, dict(tasks), {})
    run: dict[str, Any] = {}
    own: dict[str, dict[str, Any]] = {name: {} for name in tasks}
    known = {name: _keys_of(task) for name, task in tasks.items()}
    typed = [(*split_key(key, {name: name for name in tasks}), value) for key, value in flattened(settings).items()]
    for game, key, value in sorted(typed, key=lambda setting: setting[0] is not None):
        _check_changeable(key, tasks.values())
        takers = [name for name in ([game] if game else tasks) if key in known[name]]
        if key in RunSettings.model_fields and not game:
            run[key] = value
        elif not takers:
            keys = known[game] if game else set(RunSettings.model_fields).union(*known.values())
            raise unknown_setting(f"{game} setting" if game else "setting", key, keys)
        for name in takers:
            own[name][key] = value
    running, changed_tasks = {}, {}
    for name, task in tasks.items():
        recipe = {key: value for key, value in own[name].items() if key not in TaskSettings.model_fields}
        running[name] = validated(TaskSettings, job.tasks[name].model_dump(exclude_none=True) | own[name])
        changed_tasks[name] = _with_recipe(task, recipe) if recipe else task
        if "evaluate_against" in own[name]:
            running[name] = with_pinned_opponents(running[name], task, runs)
    if any("checkpoint_every_episodes" in changes for changes in own.values()):
        run = checkpoint_schedule(running) | run
    changed_job = job.model_copy(
        update={"settings": validated(RunSettings, job.settings.model_dump() | run), "tasks": running}
    )
    for note in period_notes(run, *own.values()):
        _log.warning("%s", note)
    return ChangedRun(changed_job, changed_tasks, changes_between(_flat(job, tasks), _flat(changed_job, changed_tasks)))


def _keys_of(task: Task) -> set[str]:
    algorithm = recipe_settings(task.spec.recipe)["algorithm"]
    return {*TaskSettings.model_fields, *setting_names(task.spec.game, algorithm=algorithm)}


def _check_changeable(key: str, tasks: Iterable[Task]) -> None:
    if key in _BUDGETS:
        raise InputError(f"a resume takes its budget as --{key}, which means that much more")
    if key in _FIXED or key.startswith("game.") or any(key in task.rules.definition.job_settings for task in tasks):
        raise InputError(
            f"{key} cannot change within a run, as its checkpoints and ratings rest on it: train a new run"
        )


def _with_recipe(task: Task, changes: Mapping[str, Any]) -> Task:
    old, new = task.spec.recipe, changed_recipe(task.spec, task.rules.facts, changes)
    for key in changes_between(recipe_settings(old), recipe_settings(new)):
        if (name := key.partition(".")[0]) in old.layout_settings:
            raise InputError(f"{key} cannot change, as it fixes how the {task.name} table is stored: train a new run")
        if name in old.value_settings:
            raise InputError(
                f"{key} cannot change, as it fixes what the {task.name} table's values mean: train a new run, "
                "which --from can start from this table"
            )
    changed = Task(task.spec.model_copy(update={"recipe": new}), task.source)
    if changed.schema != task.schema:
        raise InputError(f"these settings would change the columns of the {task.name} table: train a new run")
    return changed


def _flat(job: Job, tasks: Mapping[str, Task]) -> dict[str, Any]:
    return flat_settings(job_settings(job, {name: task.spec.model_dump_json() for name, task in tasks.items()}))
