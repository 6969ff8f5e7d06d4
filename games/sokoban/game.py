"""Sokoban by pushes, put together from its parts. It is a `PuzzleGame`, so the solver can search it."""

import numpy as np

from qarena.games.contract import Facts, game
from qarena.games.sokoban.heuristics import SokobanHeuristics
from qarena.games.sokoban.level import MAX_SIDE
from qarena.games.sokoban.notation import SokobanNotation
from qarena.games.sokoban.search_problem import SearchProblem, make_problem


@game
class Sokoban(SokobanHeuristics, SokobanNotation):  # type: ignore[misc]  # Both bases are one tuple.
    def facts(self) -> Facts:
        # A pasted position may have more boxes than any level. Each push crosses its own edge between two cells.
        return Facts("sokoban", players=1, actions=2 * MAX_SIDE**2)

    def tiny_level(self) -> str:
        return "#####|#@$.#|#####"

    def puzzle(self, state: np.ndarray, variant: int) -> SearchProblem | None:
        return make_problem(state, variant)
