"""Pig with cells, and the exact chance that a bot beats optimal play. Optimal play only judges: it teaches nothing."""

import numba
import numpy as np

from examples.pig import HOLD, ROLL, Pig, State
from qarena.core.jit.decorators import kernel
from qarena.games.contract import Game
from qarena.games.kit import Facts, game
from qarena.play.agent import Agent
from qarena.tables.value_table import QFunction

GOAL = 100


@game
class PigWithCells(Pig):
    def facts(self) -> Facts:
        return Facts("pig", players=2, actions=2, chance=True, cells=(GOAL, GOAL, GOAL + 6, 2, 2))

    def cell(self, state: State, number: int) -> int:
        return state[number]


def share_against_optimal_play(agent: Agent) -> float:
    """The mean over both seats."""
    holds = np.zeros((GOAL, GOAL, GOAL), np.bool_)
    _win_chances(holds, holds, True)
    own = _holds(agent.rules.game, agent.value_table.q_function())
    return float(_win_chances(own[0], holds, False) + 1 - _win_chances(holds, own[1], False)) / 2


@kernel
def _holds(game: Game, values: QFunction) -> np.ndarray:
    """Whether the table holds, by seat, its own score, the other's score and the sum of the turn."""
    holds = np.zeros((2, GOAL, GOAL, GOAL), np.bool_)
    for seat, own, other, total in np.ndindex(holds.shape):
        if 0 < total < GOAL - own:
            state = (other, own, total, 1, 0) if seat else (own, other, total, 0, 0)
            hold = values.q(game, state, HOLD, game.play(state, HOLD)[0], 0.0)
            holds[seat, own, other, total] = hold > values.q(game, state, ROLL, game.play(state, ROLL)[0], 0.0)
    return holds


@numba.njit
def _win_chances(first: np.ndarray, second: np.ndarray, improve: bool) -> float:
    """The first player's chance, given where each holds. With `improve` it is value iteration, and rewrites both.

    Scores never fall, so each pair of them is solved by itself, from the highest down.
    """
    wins = np.ones((2, GOAL, GOAL, GOAL + 6))
    for both in range(2 * GOAL - 2, -1, -1):
        for score in range(max(0, both - GOAL + 1), min(both, GOAL - 1) + 1):
            change = 1.0
            while change > 1e-12:
                before = wins[0, score, both - score, 0]
                for seat, own, other in ((1, both - score, score), (0, score, both - score)):
                    holds, mine, theirs = second if seat else first, wins[seat, own, other], wins[1 - seat, other, :, 0]
                    for total in range(GOAL - own - 1, -1, -1):
                        roll, hold = (1 - theirs[own] + mine[total + 2 : total + 7].sum()) / 6, 1 - theirs[own + total]
                        if improve:
                            holds[own, other, total] = total > 0 and hold > roll
                        mine[total] = hold if holds[own, other, total] else roll
                change = abs(wins[0, score, both - score, 0] - before)
    return wins[0, 0, 0, 0]
