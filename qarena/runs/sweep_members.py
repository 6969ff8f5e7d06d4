"""Tells whether a sweep's runs are still those that it planned. Anybody may resume or replace them."""

import json
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from qarena.core.errors import QarenaError
from qarena.core.settings import flattened
from qarena.runs.job import Job
from qarena.runs.provenance import changes_between
from qarena.runs.run_settings import flat_settings, job_settings, short_hash
from qarena.runs.run_status import read_status, stored_status
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import RunFolder
from qarena.store.disk.sweeps import SweepMember
from qarena.store.errors import Damaged
from qarena.store.location import locate_folder

Plan = dict[str, Any]

_HARMLESS = ("checkpoint_every", "keep_checkpoints", "tensorboard", "tournament_share")
"""A run learns and scores the same whatever these are."""


def plan_of(job: Job, specs: Mapping[str, str], code: Mapping[str, str | None]) -> Plan:
    """All that decides what a run learns. `specs` holds each task's JSON, and `code` the hash of the user's code."""
    plan = flat_settings(job_settings(job, specs)) | job.model_dump(mode="json", include={"started_from"})
    for task, spec in specs.items():
        plan[f"{task}.rules"] = short_hash(json.dumps(json.loads(spec).get("playthrough")).encode())
        plan[f"{task}.code_hash"] = code.get(task)
    return plan


def difference(planned: Plan, other: Plan) -> str | None:
    """Words the first thing in which `other` is not what was `planned`, if there is one."""
    if not any(key.endswith(".code_hash") for key in planned):  # It is from a release that had fewer settings.
        planned, other = ({key: plan[key] for key in planned if key in other} for plan in (planned, other))
    for key, change in changes_between(_without_folders(planned), _without_folders(other)).items():
        if key.endswith((".rules", ".code_hash")):
            return "other code for the game or the algorithm"
        if key not in _HARMLESS:
            return f"{key}={change['old']} where this one has {change['new']}"
    return None


def _without_folders(plan: Plan) -> Plan:
    """Code may move, since its hash stands for it."""
    return {
        key: str(value).rpartition("/")[2] if key.endswith((".game", ".algorithm")) else value
        for key, value in plan.items()
    }


def departure(member: SweepMember, run: RunFolder) -> str | None:
    """Says how the run under a member's name differs from the plan, now or at any time of its training."""
    if not run.exists():
        return None
    job, specs = Job.model_validate(run.manifest.job), {task: run.task_spec(task) for task in run.manifest.tasks}
    planned, now = member.plan | {"seed": member.seed}, plan_of(job, specs, {})
    if not any(f"{task}.game" in planned for task in specs):
        return f"it is not the run that the sweep planned, but one of {', '.join(specs)}"
    for name, task in stored_status(run).tasks.items():
        now |= {f"{name}.time": task.budget.seconds, f"{name}.episodes": task.budget.episodes} if task.budget else {}
    for entry in job.history or [None]:
        earlier = {key: change["old"] for key, change in entry.changed.items()} if entry else {}
        then = earlier | (flattened(entry.hashes) if entry else {})
        if reason := difference(planned, now | {key: value for key, value in then.items() if key in now}):
            return f"it is not the run that the sweep planned, which has {reason}"
    return None


def is_half_made(member: SweepMember, run: RunFolder) -> bool:
    """Whether the folder holds only what is left when the making of this member is cut short."""
    names = {name for name in run.root.children() if not name.endswith(".partial")}
    if not names <= {"run.json", "tasks", "checkpoints"}:
        return False
    try:
        return departure(member, run) is None and (run.exists() or not names)
    except Damaged:
        return "checkpoints" not in names


def member_status(run: RunFolder) -> RunStatus | None:
    """Returns None for a run that has not begun."""
    if not (run.root / "status.json").exists():
        return None
    status = stored_status(run)
    if status.state != "finished":
        with suppress(QarenaError), closing(locate_folder(run)) as location:
            return read_status(location)
    return status
