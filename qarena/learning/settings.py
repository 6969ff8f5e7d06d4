"""Turns a game's name, a preset and settings as they were typed into a `TaskSpec`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from qarena.core.activity import doing
from qarena.core.errors import InputError, unknown
from qarena.core.settings import flattened, section, unknown_setting
from qarena.core.validation import converted, first_fault
from qarena.games import registry
from qarena.games.checker.random_games import check_learnable
from qarena.games.checker.turn_warnings import log_turn_warnings
from qarena.games.contract import Facts
from qarena.games.definition import FixedStart, GameDefinition, Preset
from qarena.games.libraries.names import is_library_game
from qarena.games.playthrough import record_playthrough
from qarena.games.rules import Rules
from qarena.games.views import has_views
from qarena.learning import registry as algorithms
from qarena.learning.recipe import Recipe
from qarena.learning.task import TaskSpec


@doing("checking the game and its recipe")
def plan_task(
    game: str, *, preset: str = "default", settings: Mapping[str, Any] = {}, starts: Sequence[FixedStart] | None = None
) -> TaskSpec:
    """Checks everything, and compiles no learner. Settings may be text, as they come from a command line."""
    reference = registry.resolve(game)
    definition, typed = registry.definition(reference), flattened(settings)
    algorithm = typed.pop("algorithm", None)
    _check_names(_facts(reference), typed, setting_names(reference, preset, algorithm))
    chosen = _preset(reference, preset, algorithm) | typed
    options = {name: _option(definition, name, value) for name, value in section(chosen, "game").items()}
    starts = starts or definition.default_starts(options)
    facts = _facts(reference, options)
    # The options may have changed the cells, and with them the default.
    candidates = _candidates(reference, preset, algorithm, options)
    fitting = (name for name, known in candidates.items() if all(key in known or "." in key for key in typed))
    chosen = _preset(reference, preset, next(fitting, algorithm), options) | typed
    registry.note_suspect(facts.name, reference, options)
    rules, declared = Rules(definition.make(options)), algorithms.declared(chosen["algorithm"])
    if not registry.is_built_in(rules.game):
        log_turn_warnings(rules.game)
    if reference not in registry.BUILT_IN and not is_library_game(reference):
        check_learnable(rules.game)
    declared.require_fair(rules, chosen["algorithm"])
    if not declared.model_free:
        rules.definition.require_look_ahead(f"the algorithm {chosen['algorithm']}")
    if definition.continuous and not declared.reads_real_numbers:
        raise InputError(f"{facts.name} has continuous observations, and only algorithm=network can learn from those")
    recipe = _recipe(facts, declared.complete(rules, chosen))
    declared(rules, recipe).load_code()
    return TaskSpec(
        name=facts.name,
        game=reference,
        rules_version=facts.version,
        playthrough=None if registry.is_built_in(rules.game) else record_playthrough(rules),
        options=options,
        levels=tuple((start.number, start.title, start.rows) for start in starts),
        preset=_preset_name(preset),
        recipe=recipe,
    )


def setting_names(game: str, preset: str = "default", algorithm: object = None) -> set[str]:
    """The keys of the recipe and of the game's options. Without an `algorithm`, the preset names one."""
    reference = registry.resolve(game)
    candidates = _candidates(reference, preset, algorithm, section(_preset(reference, preset, algorithm), "game"))
    names = set[str]().union(*candidates.values())
    return {"algorithm", *names, *(f"game.{name}" for name in registry.definition(reference).option_defaults())}


def recipe_settings(recipe: Recipe) -> dict[str, Any]:
    """The recipe under the names that `--set` takes."""
    return algorithms.stored(recipe.algorithm).settings_of(recipe)


def changed_recipe(spec: TaskSpec, facts: Facts, changes: Mapping[str, Any]) -> Recipe:
    """The task's recipe with some of its settings changed."""
    typed, settings = flattened(changes), recipe_settings(spec.recipe)
    _check_names(facts, typed, algorithms.declared(spec.recipe.algorithm).recipe_type.setting_names(facts))
    return _recipe(facts, settings | typed)


def _candidates(reference: str, preset: str, algorithm: object, options: Mapping[str, Any]) -> dict[str, set[str]]:
    """The algorithm and, unless it was asked for, its alternative, each with the names of its settings."""
    names = [_preset(reference, preset, algorithm, options)["algorithm"]]
    if algorithm is None and (other := algorithms.declared(names[0]).alternative):
        definition = registry.definition(reference)
        names += [other] * (definition.can_look_ahead and not has_views(definition.make(options)))
    return {name: algorithms.declared(name).recipe_type.setting_names(_facts(reference, options)) for name in names}


def _check_names(facts: Facts, typed: Mapping[str, Any], known: set[str]) -> None:
    if name := next((name for name in typed if name not in known), None):
        raise unknown_setting(f"{facts.name} setting", name, known)


def _facts(reference: str, options: Mapping[str, Any] = {}) -> Facts:
    facts = registry.definition(reference).make(options).facts()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", facts.name):
        raise InputError(f"a game's name is up to 40 lower-case letters, digits, - and _; {facts.name!r} is not")
    if reference not in registry.BUILT_IN and registry.canonical_name(facts.name) in registry.BUILT_IN:
        raise InputError(f"{facts.name!r} is the name of a built-in game: give yours another")
    if facts.actions < 1:
        raise InputError(f"{facts.name} must have at least one action")
    return facts


def _preset_name(typed: str) -> str:
    return str(typed).strip().lower()


def _preset(reference: str, typed: str, algorithm: object, options: Mapping[str, Any] = {}) -> Preset:
    """A preset is tuned for one algorithm. Any other has a `default` of its own."""
    facts, definition = _facts(reference, options), registry.definition(reference)
    offered = algorithms.presets(definition, facts)
    if (name := _preset_name(typed)) not in offered:
        raise unknown(f"{facts.name} preset", typed, offered)
    tuned_for = offered[name]["algorithm"]
    if algorithm is None and name == "default":
        algorithm = algorithms.default_for(definition, options)
    if algorithm is None or (wanted := algorithms.resolve(algorithm)) == tuned_for:
        return offered[name]
    if name != "default":
        raise InputError(
            f"the preset {name} is for the algorithm {tuned_for}, not for {algorithm}: "
            "leave out --preset, and give the settings that you want with --set"
        )
    return algorithms.declared(wanted).presets(facts).get("default", {"algorithm": wanted})


def _option(definition: GameDefinition, name: str, value: Any) -> Any:
    return converted(type(definition.option_defaults().get(name, value)), value, f"game.{name}")


def _recipe(facts: Facts, chosen: Preset) -> Recipe:
    settings = {name: value for name, value in chosen.items() if not name.startswith("game.")}
    try:
        return algorithms.declared(settings["algorithm"]).recipe_type.from_settings(facts, settings)
    except ValidationError as error:
        fault = first_fault(error)
        raise InputError(f"{facts.name}{' setting' if fault.field else ':'} {fault}") from None
