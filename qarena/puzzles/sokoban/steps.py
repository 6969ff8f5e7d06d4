"""Sokoban by single steps, as the classic experiment plays it.

All four directions are always legal; a blocked step changes nothing. The game is lost as soon as a box is cornered off
a goal, or no box can move.
"""

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.games.contract import Facts, game
from qarena.puzzles.sokoban import board
from qarena.puzzles.sokoban.board import BOX, GOAL, PLAYER, WALL, distance, is_free, offset, pushed
from qarena.puzzles.sokoban.heuristics import LOST, SokobanHeuristics
from qarena.puzzles.sokoban.notation import LETTERS, SokobanNotation

REWARDS = {
    "blocked": -10.0,
    "step": -1.0,
    "push": -2.0,
    "onto_goal": 10.0,
    "solved": 1000.0,
    "failed": -1000.0,
    "off_goal": 0.0,  # It is added to `push`. With a discount near 1, -10 stops a box being shuttled for reward.
}
_BLOCKED, _STEP, _PUSH, _ONTO_GOAL, _SOLVED, _FAILED, _OFF_GOAL = range(len(REWARDS))


@game
class SokobanSteps(SokobanHeuristics, SokobanNotation):  # type: ignore[misc]  # Both bases are one tuple.
    def facts(self) -> Facts:
        return Facts("sokoban", players=1, actions=4, rewards=REWARDS)

    def over(self, state: np.ndarray) -> bool:
        return distance(state) == 0 or _has_failed(state)

    def legal(self, state: np.ndarray, actions: np.ndarray) -> int:
        if self.over(state):
            return 0
        for direction in range(4):
            actions[direction] = direction
        return 4

    def play(self, state: np.ndarray, action: int) -> tuple[np.ndarray, float]:
        ahead = state[PLAYER] + offset(state, action)
        if _is_push(state, action):
            return pushed(state, ahead, action), -1.0
        after = state.copy()
        if is_free(state, ahead):
            after[PLAYER] = ahead
        return after, -1.0

    def key(self, state: np.ndarray) -> int:
        return board.key_with_player(state, int(state[PLAYER]))

    def shaped_reward(
        self, state: np.ndarray, action: int, reward: float, following: np.ndarray, rewards: np.ndarray
    ) -> tuple[float, bool]:
        if distance(following) == 0:
            return rewards[_SOLVED], True
        if _has_failed(following):
            return rewards[_FAILED], True
        if not _is_push(state, action):
            return rewards[_BLOCKED if following[PLAYER] == state[PLAYER] else _STEP], False
        left, entered = state[following[PLAYER]] & GOAL, state[following[PLAYER] + offset(state, action)] & GOAL
        if entered and not left:
            return rewards[_ONTO_GOAL], False
        return rewards[_PUSH] + (rewards[_OFF_GOAL] if left and not entered else 0), False

    def known_value(self, after: np.ndarray) -> tuple[bool, float]:
        return self.over(after), 0.0 if distance(after) == 0 else LOST

    def move_heuristic(self, state: np.ndarray, action: int) -> float:
        """Brings a box nearer to a goal. Failing that, it prefers a step that is not blocked."""
        after = self.play(state, action)[0]
        return self.heuristic_value(after) - (0.5 if after[PLAYER] == state[PLAYER] else 0.0)

    def name_action(self, state: np.ndarray, action: int) -> str:
        return LETTERS[action].upper() if _is_push(state, action) else LETTERS[action]


@inline
def _is_push(state: np.ndarray, direction: int) -> bool:
    step = offset(state, direction)
    return state[state[PLAYER] + step] & BOX != 0 and is_free(state, state[PLAYER] + 2 * step)


@kernel
def _has_failed(state: np.ndarray) -> bool:
    down, movable = offset(state, 3), False
    for cell in range(len(state) - 2):
        if state[cell] & BOX:
            across, along = state[cell - 1] | state[cell + 1], state[cell - down] | state[cell + down]
            if across & along & WALL and not state[cell] & GOAL:
                return True
            movable |= not across & (WALL | BOX) or not along & (WALL | BOX)
    return not movable
