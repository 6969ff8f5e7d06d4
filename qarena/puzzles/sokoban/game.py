"""Sokoban by pushes, put together from its parts. It is a `PuzzleGame` and a `PatternGame`."""

import numpy as np

from qarena.core.random import Random
from qarena.games.contract import Facts, game
from qarena.puzzles.sokoban.exercises import generated_exercise, level_exercise
from qarena.puzzles.sokoban.features import PushFeatures, push_features
from qarena.puzzles.sokoban.heuristics import SokobanHeuristics
from qarena.puzzles.sokoban.level import MAX_SIDE
from qarena.puzzles.sokoban.notation import SokobanNotation
from qarena.puzzles.sokoban.retrograde import SolvedRoom
from qarena.puzzles.sokoban.search_problem import SearchProblem, make_problem


@game
class Sokoban(SokobanHeuristics, SokobanNotation):  # type: ignore[misc]  # Both bases are one tuple.
    def facts(self) -> Facts:
        # A pasted position may have more boxes than any level. Each push crosses its own edge between two cells.
        return Facts("sokoban", players=1, actions=2 * MAX_SIDE**2)

    def tiny_level(self) -> str:
        return "#####|#@$.#|# $.#|#####"

    def puzzle(self, state: np.ndarray, variant: int) -> SearchProblem | None:
        return make_problem(state, variant)

    def move_features(self) -> PushFeatures:
        return push_features(self.facts().actions)

    def exercise(self, level: int | None, difficulty: float, random: Random) -> SolvedRoom:
        seed = int(random.bits()) << 32 | int(random.bits())
        if level is None:
            return generated_exercise(difficulty, seed)
        return level_exercise(self.opening(level), difficulty, seed)
