"""A log-linear policy: a move's logit is the sum of one weight for each of its features."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, helper, kernel
from qarena.games.contract import Game, State
from qarena.puzzles.contract import UNREACHABLE
from qarena.puzzles.move_features import DescribedMoves, MoveFeatures

_KEY, _COUNT = range(2)


@compiled
class PatternsQ(NamedTuple):
    """Moves are valued against each other, so it values all of a position's at once, and keeps them."""

    features: MoveFeatures
    weights: np.ndarray
    actions: np.ndarray
    values: np.ndarray
    last: np.ndarray
    """The key of the position last asked about, and the number of its moves; 0 before the first."""

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        key = game.key(state)
        if self.last[_COUNT] == 0 or self.last[_KEY] != key:
            self.last[_KEY], self.last[_COUNT] = key, self.features.describe(state)
            _value_moves(self.features.moves, self.last[_COUNT], self.weights, self.actions, self.values)
        place = 0
        while place < self.last[_COUNT] - 1 and self.actions[place] != action:
            place += 1
        return reward + self.values[place]


def patterns_q(features: MoveFeatures, weights: np.ndarray) -> PatternsQ:
    actions = features.moves.actions
    return PatternsQ(features, weights, np.empty_like(actions), np.empty(len(actions)), np.zeros(2, np.int64))


@helper
def fill_logits(moves: DescribedMoves, count: int, weights: np.ndarray, stride: int, logits: np.ndarray) -> int:
    """The best logit is 0, and that of a pruned move is minus infinity. Returns the place of the best.

    `weights` has `stride` floats for each row, and one spare row.
    """
    mask, best = len(weights) // stride - 2, 0
    for move in range(count):
        total = -np.inf
        if not moves.pruned[move]:
            total = 0.0
            for at in range(moves.features.shape[1]):
                total += weights[stride * (moves.features[move, at] & mask)]
        logits[move] = total
        if total > logits[best]:
            best = move
    top = max(logits[best], -1e30)
    for move in range(count):
        logits[move] -= top
    return best


@helper
def _value_moves(
    moves: DescribedMoves, count: int, weights: np.ndarray, actions: np.ndarray, values: np.ndarray
) -> None:
    """The policy's choice is worth minus its bound. Any other is worth less by the log odds against it.

    A move that can wait has no odds, and is worth one less than the choice or than its own bound allows.
    """
    bound = moves.bounds[fill_logits(moves, count, weights, 1, values)]
    for move in range(count):
        actions[move] = moves.actions[move]
        if moves.bounds[move] == 0:
            bound = 1
    for move in range(count):
        if moves.pruned[move] and moves.bounds[move] != UNREACHABLE:
            values[move] = min(bound - moves.bounds[move], 0) - 1
        values[move] = 0 if moves.bounds[move] == 0 else max(values[move] - bound, -UNREACHABLE)


@kernel
def describe(features: MoveFeatures, state: State) -> int:
    return features.describe(state)
