"""All that a run was told, as plain data, and where runs differ. Reading it runs no game's code."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from qarena.actors.job import Job
from qarena.cluster.run_status import read_status
from qarena.core.aliases import setting_name
from qarena.core.errors import InputError
from qarena.core.settings import flattened
from qarena.store.location import Location


def read_settings(location: Location) -> dict[str, Any]:
    """Has the layout of a job file. Budgets are the totals in force, after any `resume` or `extend`."""
    recorded = location.record.read() if location.record and not location.folder else None
    stored = location.folder.manifest.job if location.folder else recorded and recorded.job
    if not stored:
        raise InputError(f"Redis holds no job of run {location.name}: try again, or read it beside its folder")
    job = Job.model_validate(stored)
    settings = job_settings(job, {name: location.task_spec(name) for name in job.tasks})
    latest = job.history[-1] if job.history else None
    for name, task in read_status(location).tasks.items():
        budget = {"time": task.budget.seconds, "episodes": task.budget.episodes} if task.budget else {}
        settings["games"][name] |= budget | (latest.hashes.get(name, {}) if latest else {})
    records = job.model_dump(mode="json", include={"started_from", "history"})
    return settings | {"versions": latest.versions if latest else {}} | records


def job_settings(job: Job, specs: Mapping[str, str]) -> dict[str, Any]:
    """`specs` holds the JSON of each task's `TaskSpec`."""
    games = {name: task.model_dump() | spec_settings(specs[name]) for name, task in job.tasks.items()}
    return job.settings.model_dump() | {"games": games}


def spec_settings(spec: str) -> dict[str, Any]:
    """The game and the recipe, under the keys that `--set` takes."""
    fields = json.loads(spec)
    recipe = flattened({setting_name(key): value for key, value in fields["recipe"].items()})
    settings = {key: fields[key] for key in ("game", "rules_version", "preset")}
    settings |= {"algorithm": recipe.pop("learner")} | recipe | flattened(fields.get("options", {}), "game.")
    if levels := fields.get("levels"):
        settings["levels"] = f"{len(levels):,} ({short_hash(json.dumps([rows for *_, rows in levels]).encode())})"
    return settings


def differences(runs: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each setting on which the runs disagree, each run's value, or None if it has no such setting."""
    flat = {name: flat_settings(settings) for name, settings in runs.items()}
    keys = dict.fromkeys(key for settings in flat.values() for key in settings)
    values = {key: {name: settings.get(key) for name, settings in flat.items()} for key in keys}
    return {key: by_run for key, by_run in values.items() if len(set(map(json.dumps, by_run.values()))) > 1}


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A game's settings become `GAME.KEY`. The history is left out, as its times always differ."""
    shared = {key: value for key, value in settings.items() if key not in ("games", "history")}
    return flattened(settings["games"]) | flattened(shared)


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
