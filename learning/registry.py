"""The algorithms, by the name that a recipe's `learner` gives them."""

from qarena.games.contract import Facts
from qarena.games.definition import GameDefinition, Preset
from qarena.learning.algorithm import Algorithm
from qarena.learning.ntuple.algorithm import NTupleTD
from qarena.learning.shortest_paths.algorithm import ShortestPaths
from qarena.learning.tabular.algorithm import QLearning

ALGORITHMS: dict[str, type[Algorithm]] = {"exact": QLearning, "ntuple": NTupleTD, "paths": ShortestPaths}


def presets(definition: GameDefinition, facts: Facts) -> dict[str, Preset]:
    """A game's presets by name. Of two with one name the later algorithm's wins, and the game's own wins over both."""
    offered = [algorithm.presets(facts) for algorithm in ALGORITHMS.values()]
    return {name: preset for some in (*offered, definition.presets) for name, preset in some.items()}
