"""Gives planned runs their names in a sweep's folder: a new one, or that of the sweep which goes on."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from qarena.core.errors import InputError, QarenaError
from qarena.runs.sweep_members import departure, difference, is_half_made, member_status
from qarena.runs.sweep_plan import PlannedRun
from qarena.runs.sweep_results import sweep_is_active
from qarena.runs.warm_start import WarmStart
from qarena.store.disk.runs import Runs
from qarena.store.disk.sweeps import SweepFolder, SweepManifest, SweepMember, sweep_names


def plan_from(reference: str, runs: Runs, plan: Callable[[WarmStart], list[PlannedRun]]) -> list[PlannedRun]:
    """Plans a sweep with `--from`. One that goes on starts from the checkpoint that it has kept, not a newer one."""
    for folder in (SweepFolder(runs.root / name) for name in sweep_names(runs)):
        with suppress(QarenaError):
            if folder.manifest().start == reference:
                [kept] = folder.starts.names()
                planned = plan(WarmStart(str(folder.starts.folder(kept)), None, reference))
                name = planned[0].job.name
                if name == folder.name or (name is None and _is_unfinished_twin(folder, planned)):
                    return planned
    return plan(WarmStart.find(reference, runs))


def register_sweep(
    planned: Sequence[PlannedRun], runs: Runs, measure: str | None
) -> tuple[SweepFolder, list[PlannedRun]]:
    """Makes the sweep's folder, or finds it and adds the runs that it lacks. Returns it, and the runs with names.

    Without a name it takes up the same sweep if that is unfinished, and otherwise makes a new one.
    """
    first = planned[0].job
    folder, [game] = _folder_for(planned, runs), first.specs
    manifest = folder.manifest() if (existed := folder.exists()) else SweepManifest(game=game, runs=[])
    members = {member.identity: member for member in manifest.runs}
    if existed and (reason := _difference(members, planned)):
        raise InputError(f"sweep {folder.name} already exists, with {reason}: choose another --name")
    taken = {*runs.root.children(), *(member.name for member in members.values())}
    free = (f"{folder.name}-{number}" for number in count(1) if f"{folder.name}-{number}" not in taken)
    for member in (run.member for run in planned):
        if member.identity not in members or _is_displaced(members[member.identity], folder):
            members[member.identity] = member.model_copy(update={"name": runs.folder(next(free)).name})
    manifest.runs, manifest.measure = list(members.values()), measure or manifest.measure
    manifest.start = first.start.reference if first.start else None
    if existed:
        folder.write("sweep", manifest.model_dump(mode="json"))
    elif not folder.write_new("sweep", manifest.model_dump(mode="json")):
        raise InputError(f"sweep {folder.name} has just been started by another command")
    start = first.start and first.job.started_from and first.start.kept_in(folder.starts, first.job.started_from)
    return folder, [
        PlannedRun(members[run.member.identity], replace(run.job, name=None, start=start or None)) for run in planned
    ]


def _folder_for(planned: Sequence[PlannedRun], runs: Runs) -> SweepFolder:
    name, [game] = planned[0].job.name, planned[0].job.specs
    candidates = (f"{game}-sweep-{number}" for number in count(1)) if name is None else [name]
    for folder in (SweepFolder(runs.folder(candidate).root) for candidate in candidates):
        if name is not None or not folder.root.children() or _is_unfinished_twin(folder, planned):
            break
    if not folder.exists() and folder.root.children():
        raise InputError(f"{folder} already holds a run or other files: choose another --name")
    if sweep_is_active(folder):
        raise InputError(f"sweep {folder.name} is already running: see `qarena status {folder.name}`, or stop it first")
    return folder


def _is_displaced(member: SweepMember, folder: SweepFolder) -> bool:
    """Whether its name now belongs to another run, which is left alone while the member is trained under a new one."""
    run = folder.run(member)
    with suppress(QarenaError):
        return not is_half_made(member, run) and (not run.exists() or departure(member, run) is not None)
    return True


def _difference(members: Mapping[str, SweepMember], planned: Sequence[PlannedRun]) -> str | None:
    """A sweep may be given more seeds and values. The runs that it has must be planned as before."""
    shared = [(members[run.member.identity], run.member) for run in planned if run.member.identity in members]
    reasons = (difference(old.plan, new.plan) for old, new in shared)
    return next(filter(None, reasons), None) if shared else "none of these runs"


def _is_unfinished_twin(folder: SweepFolder, planned: Sequence[PlannedRun]) -> bool:
    if not folder.exists() or sweep_is_active(folder):
        return False
    members = {member.identity: member for member in folder.manifest().runs}
    if members.keys() != {run.member.identity for run in planned} or _difference(members, planned):
        return False
    statuses = (member_status(folder.run(member)) for member in members.values())
    return any(status is None or status.state != "finished" for status in statuses)
