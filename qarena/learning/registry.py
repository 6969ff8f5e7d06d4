"""The algorithms, by the name that `--set algorithm=` gives them."""

from pkgutil import resolve_name

from qarena.core.errors import unknown
from qarena.games.contract import Facts
from qarena.games.definition import GameDefinition, Preset
from qarena.games.user_code import resolve_class
from qarena.learning.algorithm import Algorithm
from qarena.learning.kit.algorithm import KitAlgorithm, with_settings
from qarena.learning.kit.loading import TEXTBOOK, load

ALGORITHMS = {
    "exact": "qarena.learning.exact.algorithm:QLearning",
    "ntuple": "qarena.learning.ntuple.algorithm:NTupleTD",
    "network": "qarena.learning.network.algorithm:ValueNetwork",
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


def presets(definition: GameDefinition, facts: Facts) -> dict[str, Preset]:
    """A game's presets by name. Of two with one name the later algorithm's wins, and the game's own wins over both."""
    offered = [stored(name).presets(facts) for name in ALGORITHMS]
    return {name: preset for some in (*offered, definition.presets) for name, preset in some.items()}
