"""The algorithms, by the name that `--set algorithm=` gives them."""

from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

from qarena.core.errors import unknown
from qarena.games.contract import Facts
from qarena.games.definition import GameDefinition, Options, Preset
from qarena.games.rules import Rules
from qarena.games.user_code import resolve_class
from qarena.games.views import has_views
from qarena.learning.algorithm import Algorithm
from qarena.learning.kit.algorithm import KitAlgorithm, with_settings
from qarena.learning.kit.loading import TEXTBOOK, load
from qarena.search.tree_size import can_list_views

ALGORITHMS = {
    "exact": "qarena.learning.exact.algorithm:QLearning",
    "ntuple": "qarena.learning.ntuple.algorithm:NTupleTD",
    "network": "qarena.learning.network.algorithm:ValueNetwork",
    "cfr": "qarena.learning.cfr.algorithm:Cfr",
    "paths": "qarena.puzzles.shortest_paths.algorithm:ShortestPaths",
    "patterns": "qarena.puzzles.patterns.algorithm:Patterns",
    **dict.fromkeys(TEXTBOOK, "qarena.learning.kit.algorithm:KitAlgorithm"),
}
"""Each is imported when it is first asked for, so a shipped bot loads only its own."""


def resolve(typed: object) -> str:
    """The name that a recipe stores: one of `ALGORITHMS`, `/absolute/file.py:Class` or `module:Class`."""
    if ":" in str(typed) or str(typed).endswith(".py"):
        return resolve_class(str(typed), "algorithm")
    name = str(typed).lower().replace("-", "_")
    if name not in ALGORITHMS:
        raise unknown("algorithm", str(typed), [*ALGORITHMS, "file.py:Class"])
    return name


def declared(name: str) -> type[Algorithm]:
    """The algorithm with all its settings, for making a recipe. A user's file is run to find them."""
    algorithm = stored(name)
    return with_settings(load(name)) if algorithm is KitAlgorithm else algorithm


def stored(name: str) -> type[Algorithm]:
    """The algorithm for a recipe that has been made. No code of a user's is run, so stored text may name it."""
    if name not in ALGORITHMS and ":" not in name:
        raise unknown("algorithm", name, ALGORITHMS)
    return resolve_name(ALGORITHMS[name]) if name in ALGORITHMS else KitAlgorithm


def default_for(definition: GameDefinition, options: Options) -> str | None:
    """Whose `default` preset a game gets, if its facts alone do not show that."""
    return _default_for(definition, tuple(options.items()))


@lru_cache(8)
def _default_for(definition: GameDefinition, options: tuple[tuple[str, Any], ...]) -> str | None:
    game = definition.make(dict(options))
    if not has_views(game):
        return definition.default_algorithm
    return "cfr" if can_list_views(Rules(game)) else "network"


def presets(definition: GameDefinition, facts: Facts) -> dict[str, Preset]:
    """A game's presets by name. Of two with one name the later algorithm's wins, and the game's own wins over both."""
    offered = [stored(name).presets(facts) for name in ALGORITHMS]
    return {name: preset for some in (*offered, definition.presets) for name, preset in some.items()}
