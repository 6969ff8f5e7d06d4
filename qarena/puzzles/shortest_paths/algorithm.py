"""The `paths` algorithm, for puzzles: searches find solutions, and an exact table keeps what they proved."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from qarena.core.errors import InputError
from qarena.games.contract import State
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.puzzles.contract import UNREACHABLE, PuzzleGame
from qarena.puzzles.patterns.guide import PolicyGuide, read_guide
from qarena.puzzles.shortest_paths.learner import PathsLearner
from qarena.puzzles.shortest_paths.position_search import PositionSearch
from qarena.puzzles.shortest_paths.recipe import PathsRecipe
from qarena.puzzles.shortest_paths.table import SCHEMA, PathsQ, PathsTable
from qarena.puzzles.values import Basis, Proof, PuzzleValues, SolvingAlgorithm
from qarena.store.disk.storage_path import StoragePath
from qarena.store.rows import Rows
from qarena.tables.value_table import Move


class ShortestPaths(SolvingAlgorithm):
    schema = SCHEMA
    recipe_type = PathsRecipe
    round_episodes = 50

    def __init__(self, rules: Rules, recipe: PathsRecipe) -> None:
        if not hasattr(rules.game, "puzzle"):
            raise InputError(f"the paths learner is for puzzles, and {rules.facts.name} with these options is none")
        self._rules, self._recipe = rules, recipe

    @classmethod
    def complete(cls, rules: Rules, settings: Preset) -> Preset:
        """A guide is checked now, and is kept by a path that holds from any folder."""
        if settings.get("guide") is None:
            return settings
        read_guide(rules, str(settings["guide"]))
        return settings | {"guide": StoragePath.at(str(settings["guide"])).location}

    def memory_bytes(self) -> int:
        return self._recipe.search_megabytes << 20

    def learner(self, seeds: Sequence[int], threads: int) -> PathsLearner:
        rules, recipe = self._rules, self._recipe
        guide = None if recipe.guide is None else PolicyGuide(rules, read_guide(rules, recipe.guide))
        return PathsLearner(cast(PuzzleGame, rules.game), PathsTable(rules), recipe, seeds, guide)

    def value_table(self) -> "PathsValues":
        return PathsValues(PathsTable(self._rules))


class PathsValues(PuzzleValues):
    table: PathsTable
    columns = tuple(column.name for column in SCHEMA)

    def __init__(self, table: PathsTable) -> None:
        self.table = table

    def rows(self) -> Rows:
        return self.table.rows()

    def q_function(self) -> PathsQ:
        return self.table.q_function()

    def keys(self, move: Move) -> Sequence[int]:
        return [self.table.key(move[2]) % 2**64]

    def position_keys(self, state: State) -> Sequence[int]:
        return [self.table.key(state) % 2**64]

    def visits(self, move: Move) -> int:
        return int(self.table.row(self.table.key(move[2]))["visits"])

    def afterstate_values(self, afterstates: Sequence[State], players: Sequence[int]) -> np.ndarray:
        """Minus the length of the shortest solution known, or, if there is none, minus the bound from below."""
        rows = [self.table.row(self.table.key(after)) for after in afterstates]
        return np.array([-row["estimate" if row["proven"] == UNREACHABLE else "proven"] for row in rows], np.float64)

    def proof(self, state: State) -> Proof:
        return self.table.proof(state)

    def basis(self, state: State) -> Basis:
        return self.table.basis(state)

    def search(self) -> PositionSearch:
        return PositionSearch(self.table.rules, self.proof)
