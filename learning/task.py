"""A task is a game and a recipe. `TaskSpec` is its stored description, and `Task` brings one to life."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from qarena.core.errors import InputError, unknown
from qarena.games import registry
from qarena.games.contract import Facts, Game
from qarena.games.rules import Rules
from qarena.games.sokoban.catalog import STARTER, default_levels, make_game
from qarena.games.sokoban.level import Level
from qarena.games.twenty48 import hex_tuples
from qarena.learning.agent import Agent
from qarena.learning.exact import ExactMethod
from qarena.learning.learner import Learner
from qarena.learning.method import Method
from qarena.learning.ntuple import NTupleMethod
from qarena.learning.paths import PathsAgent, PathsMethod
from qarena.learning.paths_recipe import PathsRecipe
from qarena.learning.presets import Preset, fitted, presets
from qarena.learning.recipes import ExactRecipe, NTupleRecipe, Settings

Recipe = ExactRecipe | NTupleRecipe | PathsRecipe
_LEARNERS: dict[str, tuple[type[Recipe], Any]] = {
    "exact": (ExactRecipe, ExactMethod),
    "ntuple": (NTupleRecipe, NTupleMethod),
    "paths": (PathsRecipe, PathsMethod),
}


class TaskSpec(Settings):
    name: str
    game: str
    """A built-in name, `/path/to/file.py:Class` or `module:Class`."""
    rules_version: int
    options: dict[str, bool | int | float] = Field(default_factory=dict)
    """The game's fields."""
    levels: tuple[tuple[int, str, tuple[str, ...]], ...] = ()
    """Sokoban's, each with its number, title and rows."""
    preset: str
    recipe: Annotated[Recipe, Field(discriminator="learner")]


class Task:
    def __init__(self, spec: TaskSpec, source: str | None = None) -> None:
        """`source` is the text of a user's game, for a node that does not have its file."""
        self.spec, self.name = spec, spec.name
        self.source = registry.read_source(spec.game) if source is None else source
        self.levels = [Level(*level) for level in spec.levels]
        self.rules = Rules(make(spec.game, spec.options, self.levels, self.source))
        if self.rules.facts.version != spec.rules_version:
            raise InputError(
                f"this {spec.name} table was learned under version {spec.rules_version} of the rules, "
                f"but the game is at version {self.rules.facts.version}: use the earlier game, or train again"
            )
        self.method: Method = _LEARNERS[spec.recipe.learner][1](self.rules, spec.recipe)
        self.schema, self.threaded = self.method.schema, self.method.threaded
        self.round_episodes = self.method.round_episodes

    def memory_bytes(self) -> int:
        return self.method.memory_bytes()

    def learner(self, seeds: Sequence[int], threads: int) -> Learner:
        return self.method.learner(seeds, threads)

    def agent(self) -> Agent:
        return (PathsAgent if isinstance(self.method, PathsMethod) else Agent)(self, self.method.values())


def make(
    game: str, options: Mapping[str, Any] = {}, levels: Sequence[Level] | None = None, source: str | None = None
) -> Game:
    """The game that `game` names, as typed or as resolved."""
    reference = registry.resolve(game)
    if reference == "sokoban":
        return make_game(levels or default_levels(), steps=bool(options.get("steps")))
    cls = registry.game_class(reference, source)
    if missing := [field for field in cls._fields if field not in cls._field_defaults and field not in options]:
        raise InputError(f"give {cls.__qualname__}'s field {missing[0]} a default")
    return cls(**options)


def plan_task(
    game: str, *, preset: str = "default", settings: Mapping[str, Any] = {}, levels: Sequence[Level] | None = None
) -> TaskSpec:
    """Checks everything and compiles nothing. Settings may be text, as they come from a command line."""
    reference = registry.resolve(game)
    typed = _flattened(settings)
    known = setting_names(reference, preset)
    for name in typed:
        if name not in known:
            raise unknown(f"{_facts(reference).name} setting", name, sorted(known))
    chosen = _preset(reference, preset, _facts(reference)) | typed
    options = {name: _option(reference, name, value) for name, value in _section(chosen, "game").items()}
    if reference == "sokoban" and not levels:
        levels = [STARTER] if options.get("steps") else default_levels()
    if reference != "sokoban":
        levels = []
    facts = _facts(reference, options)
    chosen = _preset(reference, preset, facts) | typed  # the options may have changed the cells
    spec = TaskSpec(
        name=facts.name,
        game=reference,
        rules_version=facts.version,
        options=options,
        levels=tuple((level.number, level.title, level.rows) for level in levels or ()),
        preset=preset,
        recipe=_recipe(facts, chosen),
    )
    _LEARNERS[spec.recipe.learner][1](Rules(make(reference, options, [STARTER])), spec.recipe)
    return spec


def setting_names(game: str, preset: str = "default") -> set[str]:
    reference = registry.resolve(game)
    facts = _facts(reference)
    chosen = _preset(reference, preset, facts)
    names = set(_LEARNERS[chosen["learner"]][0].model_fields) - {"learner", "rewards"}
    if chosen["learner"] == "exact":
        names |= {f"rewards.{name}" for name in _facts(reference, _section(chosen, "game")).rewards}
    return names | {f"game.{name}" for name in _option_defaults(reference)}


def _facts(reference: str, options: Mapping[str, Any] = {}) -> Facts:
    facts = make(reference, options, [STARTER]).facts()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", facts.name):
        raise InputError(f"a game's name is up to 40 lower-case letters, digits, - and _; {facts.name!r} is not")
    if reference not in registry.BUILT_IN and registry.canonical_name(facts.name) in registry.BUILT_IN:
        raise InputError(f"{facts.name!r} is the name of a built-in game: give yours another")
    if facts.players not in (1, 2) or facts.actions < 1:
        raise InputError(f"{facts.name} must have 1 or 2 players and at least one action")
    return facts


def _preset(reference: str, name: str, facts: Facts) -> Preset:
    offered = presets(facts, reference in registry.BUILT_IN)
    if name not in offered:
        raise unknown(f"{facts.name} preset", name, offered)
    return offered[name]


def _option_defaults(reference: str) -> dict[str, Any]:
    defaults = {} if reference == "sokoban" else registry.game_class(reference)._field_defaults
    return {name: value for name, value in defaults.items() if type(value) in (bool, int, float)}


def _option(reference: str, name: str, value: Any) -> Any:
    kind = type(_option_defaults(reference).get(name, value))
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(f"game.{name} = {value!r}: {error.errors()[0]['msg'].lower()}") from None


def _recipe(facts: Facts, chosen: Preset) -> Recipe:
    fields = {name: value for name, value in chosen.items() if "." not in name}
    if (rewards := _section(chosen, "rewards")) or "rewards" in fields:
        fields["rewards"] = {**facts.rewards, **rewards}
    if isinstance(fields.get("tuples"), str):
        fields["tuples"] = _tuples(fields["tuples"])
    try:
        recipe = _LEARNERS[fields["learner"]][0](**fields)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(part for part in fault["loc"] if isinstance(part, str))
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        setting = f" setting {name} = {fault['input']!r}" if name else ""
        raise InputError(f"{facts.name}{setting}: {reason}") from None
    return fitted(facts, recipe) if isinstance(recipe, NTupleRecipe) else recipe


def _tuples(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text) if text.lstrip().startswith("[") else hex_tuples(text.replace(",", " "))
    raise InputError(f"tuples = {text!r}: write lists of cells, like [[0,1,2],[4,5,6]], or in hex, like '012 456'")


def _flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= (
            {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, Mapping) else {name: value}
        )
    return flat


def _section(settings: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {name.partition(".")[2]: value for name, value in settings.items() if name.startswith(f"{prefix}.")}
