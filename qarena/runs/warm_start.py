"""`train --from`: starts a run's tables as copies of another run's, with the counters at zero."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from qarena.core.errors import InputError
from qarena.core.settings import flattened
from qarena.games import registry
from qarena.games.trust import require_trust
from qarena.learning.settings import recipe_settings
from qarena.learning.stored_tasks import parse_spec
from qarena.learning.task import Task, TaskSpec
from qarena.runs.job import Origin
from qarena.runs.table_sources import best_checkpoint
from qarena.store.disk.runs import RunFolder, Runs, Which, is_name, split_reference
from qarena.store.train_stats import TrainStats


@dataclass(frozen=True)
class WarmStart:
    folder: str
    which: Which
    reference: str
    """What the user wrote."""

    @classmethod
    def find(cls, reference: str | os.PathLike[str], runs: Runs) -> Self:
        """`reference` is `RUN` for its newest checkpoint, `RUN@N` or `RUN@best`."""
        run, which = split_reference(os.fspath(reference))
        return cls(str(runs.find(run)), which, os.fspath(reference))

    def games(self) -> list[str]:
        games = [self._spec(task).game for task in RunFolder.at(self.folder).manifest.tasks]
        for game in games:
            require_trust(game, f"run {self.reference}", "game")
        return games

    def inherited_settings(self, task: str, game: str, *, recipe: bool) -> dict[str, Any]:
        """What the new task takes over unless it is told otherwise: the levels, and perhaps the recipe and options."""
        spec = self._spec(task)
        if recipe:
            require_trust(spec.recipe.algorithm, f"run {self.reference}", "algorithm")
        levels = registry.definition(registry.resolve(game)).stored_starts(spec.levels)
        whole = {"preset": spec.preset, **recipe_settings(spec.recipe), **flattened(spec.options, "game.")}
        return (whole if recipe else {}) | ({"levels": levels} if levels else {})

    def origin(self, new: TaskSpec) -> Origin:
        """Returns the checkpoint to copy. Raises if its table does not fit the new task."""
        folder = RunFolder.at(self.folder)
        if reason := next(_misfits(self._spec(new.name), new), None):
            raise InputError(f"the {new.name} table of run {folder.name} does not fit this run: {reason}")
        number = best_checkpoint(folder, new.name) if self.which == "best" else self.which
        checkpoints = folder.checkpoints(new.name)
        if (checkpoint := checkpoints.latest() if number is None else checkpoints.open(number)) is None:
            raise InputError(f"run {folder.name} has no {new.name} checkpoint yet: wait for one, or stop the run")
        with checkpoint:
            episodes = checkpoint.stats.episodes
            return Origin(run=folder.name, id=folder.manifest.id, checkpoint=checkpoint.number, episodes=episodes)

    def copy(self, task: str, origin: Origin, target: RunFolder) -> None:
        """The copy is the new run's checkpoint 1."""
        with RunFolder.at(self.folder).checkpoints(task).open(origin.checkpoint, verify=False) as checkpoint:
            target.checkpoints(task).write(1, checkpoint.schema, checkpoint.segments(), TrainStats(), 0, {})

    def kept_in(self, runs: Runs, origins: Mapping[str, Origin]) -> "WarmStart":
        """Copies the one checkpoint in `origins` to `runs`, where it outlasts its own run's retention."""
        [(task, origin)], source = origins.items(), RunFolder.at(self.folder)
        kept = runs.folder(origin.run if is_name(origin.run) else "run")
        if kept.checkpoints(task).numbers() != [origin.checkpoint]:
            runs.root.delete_folder()
            kept.create(source.manifest.job, {task: source.task_spec(task)}, origin.id)
            with source.checkpoints(task).open(origin.checkpoint, verify=False) as old:
                kept.checkpoints(task).write(old.number, old.schema, old.segments(), old.stats, old.seconds, {})
        return replace(self, folder=str(kept), which=origin.checkpoint)

    def _spec(self, task: str) -> TaskSpec:
        folder = RunFolder.at(self.folder)
        if task not in folder.manifest.tasks:
            raise InputError(f"run {folder.name} has no {task} table, only {', '.join(folder.manifest.tasks)}")
        return parse_spec(folder.task_spec(task), f"run {folder.name}")


def _misfits(old: TaskSpec, new: TaskSpec) -> Iterator[str]:
    if old.rules_version != new.rules_version:
        yield f"it was learned under version {old.rules_version} of the rules, and they are at {new.rules_version}"
    if [rows for *_, rows in old.levels] != [rows for *_, rows in new.levels]:
        yield "it was learned on other levels: leave out --levels"
    defaults = registry.definition(new.game).option_defaults()
    was, now = (recipe_settings(spec.recipe) | flattened(defaults | spec.options, "game.") for spec in (old, new))
    fixed = [*(f"game.{name}" for name in defaults), *sorted(new.recipe.layout_settings)]
    for key in fixed if type(old.recipe) is type(new.recipe) else ["algorithm"]:
        if was.get(key) != now.get(key):
            yield f"it was learned with {key}={was.get(key)}, and this run has {key}={now.get(key)}"
    schemas = Task(old.model_copy(update={"game": new.game})).schema, Task(new).schema
    if schemas[0] != schemas[1]:
        ours, theirs = (", ".join(f"{one.name} from {one.initial:g}" for one in schema) for schema in schemas)
        yield f"its columns are {ours}, and this run's are {theirs}"
