"""Estimates for 2048 that need no table, and the shaped rewards of the classic experiment."""

import numpy as np

from qarena.core.bits import count_ones
from qarena.games.twenty48.features import Twenty48Features
from qarena.games.twenty48.rules import State, Twenty48Rules, empty_cells, exponent_at, largest_tile

REWARDS = {"merge": 1, "no_merge": -1, "lose": -400, "win": 400, "goal": 2048}


class Twenty48Heuristics(Twenty48Rules, Twenty48Features):
    def known_value(self, after: State) -> tuple[bool, float]:
        return False, 0.0  # A move always leaves an empty cell.

    def heuristic_value(self, after: State) -> float:
        """Each empty cell counts as 16 points, because it keeps the game going."""
        return 16.0 * count_ones(empty_cells(after[0]))

    def move_heuristic(self, state: State, action: int) -> float:
        """Keeps the tiles in the top left corner, and takes the most points there."""
        return self.play(state, action)[1] - (1e6 if action & 1 else 0.0) * action

    def advice(self, after: State) -> float:
        """Asks that the largest tile stand in a corner. Left alone, some runs settle on a much weaker place for it."""
        corner = max(exponent_at(after, 0), exponent_at(after, 3), exponent_at(after, 12), exponent_at(after, 15))
        return -1.0 if largest_tile(after) > max(1 << corner, 32) else 0.0

    def shaped_reward(
        self, state: State, action: int, reward: float, following: State, rewards: np.ndarray
    ) -> tuple[float, bool]:
        """Each merge pays the exponent of the tile before merging."""
        merge, no_merge, lose, win, goal = rewards[0], rewards[1], rewards[2], rewards[3], rewards[4]
        after = self.play(state, action)[0]
        merges = count_ones(empty_cells(after[0])) - count_ones(empty_cells(state[0]))
        exponents = merges  # Two tiles of exponent e become one of e + 1, so the board's sum falls by e - 1.
        for cell in range(16):
            exponents += exponent_at(state, cell) - exponent_at(after, cell)
        paid = merge * exponents if merges else no_merge
        if largest_tile(after) >= goal:
            return paid + win, True
        return paid + (lose if self.over(following) else 0.0), False
