"""The `patterns` algorithm, for puzzles: a policy that is learned on small levels, and plays any."""

import threading
from collections.abc import Sequence
from typing import cast

import numpy as np

from qarena.core.errors import InputError
from qarena.games.rules import Rules
from qarena.learning.algorithm import Algorithm
from qarena.play.value_units import Unit
from qarena.puzzles.move_features import PatternGame
from qarena.puzzles.patterns.learner import PatternsLearner
from qarena.puzzles.patterns.policy import PatternsQ, describe, patterns_q
from qarena.puzzles.patterns.recipe import PatternsRecipe
from qarena.puzzles.shortest_paths.position_search import PositionSearch
from qarena.puzzles.values import PuzzleValues
from qarena.store.rows import Rows
from qarena.tables.flat import NTupleTable, Weights
from qarena.tables.record import SCHEMA
from qarena.tables.value_table import Move


class Patterns(Algorithm):
    schema = SCHEMA
    recipe_type = PatternsRecipe
    threaded = preallocated = True
    row_per_position = False
    round_episodes = 200

    def __init__(self, rules: Rules, recipe: PatternsRecipe) -> None:
        if not hasattr(rules.game, "move_features"):
            raise InputError(f"the patterns learner is for puzzles, and {rules.facts.name} with these options is none")
        self._rules, self._recipe = rules, recipe

    def memory_bytes(self) -> int:
        return NTupleTable.memory_bytes(1 << self._recipe.row_bits)

    def learner(self, seeds: Sequence[int], threads: int) -> PatternsLearner:
        return PatternsLearner(cast(PatternGame, self._rules.game), self._recipe, seeds, threads)

    def value_table(self) -> "PatternsValues":
        return PatternsValues(self._rules, Weights(1 << self._recipe.row_bits))


class PatternsValues(PuzzleValues):
    table: Weights
    columns = ("weight",)
    unit = Unit("minus a bound on the pushes still needed, less the log odds against the move")

    def __init__(self, rules: Rules, table: Weights) -> None:
        self._rules, self.table, self._local = rules, table, threading.local()

    def rows(self) -> Rows:
        keys = np.flatnonzero(self.table.weights)
        return Rows(keys.astype(np.uint64), {"weight": self.table.weights[keys]})

    def q_function(self) -> PatternsQ:
        if not hasattr(self._local, "features"):
            self._local.features = cast(PatternGame, self._rules.game).move_features()
        return patterns_q(self._local.features, self.table.weights)

    def keys(self, move: Move) -> Sequence[int]:
        features = self.q_function().features
        count = describe(features, move[0])
        actions, _, pruned, hashes = (array[:count] for array in features.moves)
        return (hashes[(actions == move[1]) & ~pruned] % self.table.rows).ravel().tolist()

    def search(self) -> PositionSearch:
        return PositionSearch(self._rules, self.proof)
