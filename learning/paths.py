"""The `paths` method, for puzzles: searches find solutions, and an exact table keeps what they proved."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from qarena.core.errors import InputError
from qarena.games.contract import State
from qarena.games.puzzle import PuzzleGame
from qarena.games.rules import Rules
from qarena.learning.agent import Agent
from qarena.learning.method import Method, Move, Values
from qarena.learning.paths_learner import PathsLearner
from qarena.learning.paths_recipe import PathsRecipe
from qarena.learning.paths_table import SCHEMA, PathsEstimator, PathsTable
from qarena.learning.search import check_depth

if TYPE_CHECKING:
    from qarena.learning.task import Task


class PathsMethod(Method):
    schema = SCHEMA
    round_episodes = 50

    def __init__(self, rules: Rules, recipe: PathsRecipe) -> None:
        if not hasattr(rules.game, "puzzle"):
            raise InputError(f"the paths learner is for puzzles, and {rules.facts.name} with these options is none")
        self._rules, self._recipe = rules, recipe

    def memory_bytes(self) -> int:
        return self._recipe.search_megabytes << 20

    def learner(self, seeds: Sequence[int], threads: int) -> PathsLearner:
        return PathsLearner(cast(PuzzleGame, self._rules.game), PathsTable(self._rules), self._recipe, seeds)

    def values(self) -> "PathsValues":
        return PathsValues(PathsTable(self._rules))


class PathsValues(Values):
    table: PathsTable
    columns = tuple(column.name for column in SCHEMA)

    def __init__(self, table: PathsTable) -> None:
        self.table = table

    def estimator(self) -> PathsEstimator:
        return self.table.estimator()

    def keys(self, move: Move) -> Sequence[int]:
        return [self.table.key(move[2]) % 2**64]

    def visits(self, move: Move) -> int:
        return int(self.table.row(self.table.key(move[2]))["visits"])


class PathsAgent(Agent):
    """It searches only where it knows no solution: elsewhere a hopeful estimate would lure it off the proven way."""

    def __init__(self, task: "Task", values: Any) -> None:
        super().__init__(task, values)
        self.paths: PathsTable = values.table

    def rate(self, state: State, depth: int = 1, only_best: bool = False) -> tuple[list[int], list[float]]:
        check_depth(depth)
        return super().rate(state, 1 if self.paths.proven_move(state) is not None else depth, only_best)
