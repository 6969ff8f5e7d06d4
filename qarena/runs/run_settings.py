"""All that a run was told, as plain data. Reading it runs no game's code."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from qarena.core.errors import InputError
from qarena.core.settings import flattened
from qarena.learning.settings import recipe_settings
from qarena.learning.stored_tasks import parse_spec
from qarena.runs.job import Job
from qarena.runs.run_status import read_status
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
    games = {name: task.model_dump(mode="json") | spec_settings(specs[name]) for name, task in job.tasks.items()}
    return job.settings.model_dump() | {"games": games}


def spec_settings(text: str) -> dict[str, Any]:
    """The game and the recipe, under the keys that `--set` takes."""
    spec = parse_spec(text, "the run")
    settings = spec.model_dump(include={"game", "rules_version", "preset"})
    settings |= recipe_settings(spec.recipe) | flattened(spec.options, "game.")
    if levels := spec.levels:
        settings["levels"] = f"{len(levels):,} ({short_hash(json.dumps([rows for *_, rows in levels]).encode())})"
    return settings


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A game's settings become `GAME.KEY`. The history is left out, as its times always differ."""
    shared = {key: value for key, value in settings.items() if key not in ("games", "history")}
    return flattened(settings["games"]) | flattened(shared)


def short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
