"""A task is a game and a recipe. `TaskSpec` is its stored description, and `Task` loads one."""

from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SerializeAsAny

from qarena.core.errors import InputError
from qarena.games import registry
from qarena.games.playthrough import Playthrough
from qarena.games.rules import Rules
from qarena.games.user_code import file_of, read_source
from qarena.learning import registry as algorithms
from qarena.learning.recipe import Recipe
from qarena.learning.stored_recipes import read_recipe


def _as_recipe(stored: Any) -> Any:
    return read_recipe(stored) if isinstance(stored, dict) else stored


class TaskSpec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    game: str
    """A built-in name, `/path/to/file.py:Class` or `module:Class`."""
    rules_version: int
    playthrough: Playthrough | None = None
    """What the rules did when the task was made. A built-in game needs none, and earlier releases stored none."""
    options: dict[str, bool | int | float] = Field(default_factory=dict)
    """The game's fields."""
    levels: tuple[tuple[int, str, tuple[str, ...]], ...] = ()
    """The number, title and rows of each `FixedStart`, which the flag of this name chooses."""
    preset: str
    recipe: Annotated[SerializeAsAny[Recipe], BeforeValidator(_as_recipe)]

    def without_folders(self) -> Self:
        """The same with bare file names, for a file that is passed on and must not reveal its maker's folders."""
        paths = {name: PurePath(value) for name, value in self.recipe if isinstance(value, str)}
        names = {name: path.name for name, path in paths.items() if path.is_absolute()}
        recipe = self.recipe.model_copy(update=names | {"algorithm": _without_folder(self.recipe.algorithm)})
        return self.model_copy(update={"game": _without_folder(self.game), "recipe": recipe})


def _without_folder(reference: str) -> str:
    path = file_of(reference)
    return f"{path.name}:{reference.rpartition(':')[2]}" if path else reference


class Task:
    def __init__(self, spec: TaskSpec, source: str | None = None) -> None:
        """`source` is the text of a user's game, for a node that does not have its file.

        It runs the code that the spec names, so a spec that was stored goes through `open_task`.
        """
        self.spec, self.name = spec, spec.name
        self.source = read_source(spec.game) if source is None else source
        definition = registry.definition(spec.game, self.source, spec.rules_version)
        self.suspect = registry.note_suspect(spec.name, spec.game, spec.options, self.source)
        self.starts = definition.stored_starts(spec.levels)
        self.rules = Rules(definition.make(spec.options, self.starts))
        if self.rules.facts.version != spec.rules_version:
            raise InputError(
                f"this {spec.name} table was learned under version {spec.rules_version} of the rules, "
                f"but the game is at version {self.rules.facts.version}: use the earlier game, or train again"
            )
        (kind := algorithms.stored(spec.recipe.algorithm)).require_fair(self.rules, spec.recipe.algorithm)
        self.algorithm = kind(self.rules, spec.recipe)
        self.schema = self.algorithm.schema
