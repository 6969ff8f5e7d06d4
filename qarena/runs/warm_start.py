"""`train --from`: starts a run's tables as copies of another run's, with the counters at zero."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from qarena.core.errors import InputError
from qarena.core.settings import flattened
from qarena.games import registry
from qarena.learning.settings import recipe_settings
from qarena.learning.stored_tasks import parse_spec
from qarena.learning.task import Task, TaskSpec
from qarena.runs.job import Origin
from qarena.store.disk.runs import RunFolder, Runs, Which, split_reference
from qarena.store.train_stats import TrainStats


@dataclass(frozen=True)
class WarmStart:
    folder: str
    which: Which

    @classmethod
    def find(cls, reference: str | os.PathLike[str], runs: Runs) -> Self:
        """`reference` is `RUN` for its newest checkpoint, `RUN@N` or `RUN@best`."""
        run, which = split_reference(os.fspath(reference))
        return cls(str(runs.find(run)), which)

    def games(self) -> list[str]:
        return [self._spec(task).game for task in RunFolder.at(self.folder).manifest.tasks]

    def inherited_settings(self, task: str, game: str, *, recipe: bool) -> dict[str, Any]:
        """What the new task takes over unless it is told otherwise: the levels, and perhaps the recipe and options."""
        spec = self._spec(task)
        levels = registry.definition(registry.resolve(game)).stored_levels(spec.levels)
        whole = {"preset": spec.preset, **recipe_settings(spec.recipe), **flattened(spec.options, "game.")}
        return (whole if recipe else {}) | ({"levels": levels} if levels else {})

    def origin(self, new: TaskSpec) -> Origin:
        """Returns the checkpoint to copy. Raises if its table does not fit the new task."""
        folder = RunFolder.at(self.folder)
        if reason := next(_misfits(self._spec(new.name), new), None):
            raise InputError(f"the {new.name} table of run {folder.name} does not fit this run: {reason}")
        number = folder.champion(new.name) if self.which == "best" else self.which
        if number is None and self.which == "best":
            raise InputError(f"run {folder.name} has no champion for {new.name}: leave out @best")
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
