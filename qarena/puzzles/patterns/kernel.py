"""One episode: the policy plays a level whose distances are known, and is corrected at each move, as in DAgger.

With p the softmax of the logits, the loss of a position is

    -log p(a move on a shortest solution) - caution x log p(a move from which there is a solution)
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper, kernel
from qarena.core.random import Random
from qarena.games.contract import Game
from qarena.puzzles.contract import UNREACHABLE
from qarena.puzzles.move_features import DescribedMoves, Exercise, MoveFeatures
from qarena.puzzles.patterns.policy import fill_logits
from qarena.tables.record import ABS_ERROR, ERROR, RATE_SUM, RECORD

_NEGLIGIBLE = 0.01
"""A smaller gradient is not applied. That saves most of the writes, and keeps the workers' changes small."""
_LEAST_LOGIT = -50.0
_RESTART = 0.25
"""Once the bound is exact, the rest is mostly easy, and after each move it is left with this probability."""
_MASTERED = 40
"""A level is left after this many right choices in a row, so that the time goes to the hard ones."""


class Adagrad(NamedTuple):
    """A row's step is the learning rate over the root of 1 + the sum of its absolute gradients so far."""

    records: np.ndarray
    undo_log: np.ndarray
    undo_length: np.ndarray
    learning_rate: float
    caution: float
    shares: np.ndarray
    distances: np.ndarray
    """This and `shares` are scratch space, with a place for each move."""


@kernel
def practise(
    game: Game, features: MoveFeatures, exercise: Exercise, update: Adagrad, positions: int, random: Random
) -> tuple[int, int]:
    """Returns the positions that it learned from, and in how many the policy's choice was on no shortest solution."""
    state, left, played, errors, last_error = exercise.start(random), 0, 0, 0, 0
    moves, shares, distances = features.moves, update.shares, update.distances
    while played < min(positions, last_error + _MASTERED):
        played += 1
        while left == 0:
            state = exercise.start(random)
            left = exercise.distance(state)
        count = features.describe(state)
        for move in range(count):
            distances[move] = exercise.distance(game.play(state, moves.actions[move])[0])
        if distances[fill_logits(moves, count, update.records, RECORD, shares)] >= left:
            errors, last_error = errors + 1, played
        _learn(update, moves, count, left)
        chosen = _draw_live(shares, distances, count, random)
        state, left = game.play(state, moves.actions[chosen])[0], distances[chosen]
        if left == moves.bounds[chosen] and random.uniform() < _RESTART:
            left = 0
    return played, errors


@helper
def _learn(update: Adagrad, moves: DescribedMoves, count: int, left: int) -> None:
    """It turns the logits in `shares` into weights in proportion to p."""
    shares, distances, total, shortest, live = update.shares, update.distances, 0.0, 0.0, 0.0
    for move in range(count):
        shares[move] = np.exp(max(shares[move], _LEAST_LOGIT)) * (not moves.pruned[move])
        total += shares[move]
        shortest += shares[move] * (distances[move] < left)
        live += shares[move] * (distances[move] != UNREACHABLE)
    for move in range(count):
        p = shares[move] / total
        gradient = shares[move] / shortest * (distances[move] < left) - p
        gradient += update.caution * (shares[move] / live * (distances[move] != UNREACHABLE) - p)
        if abs(gradient) > _NEGLIGIBLE:
            _step(update, moves.features[move], gradient)


@helper
def _step(update: Adagrad, features: np.ndarray, gradient: float) -> None:
    records, mask = update.records, len(update.records) // RECORD - 2
    for place in range(len(features)):
        at = RECORD * (features[place] & mask)
        if records[at + RATE_SUM] == 0:
            entry = update.undo_log[update.undo_length[0]]
            entry.weight, entry.error, entry.abs_error = records[at], records[at + ERROR], records[at + ABS_ERROR]
            entry.offset = at
            update.undo_length[0] += 1
        records[at + ERROR] += gradient
        records[at + ABS_ERROR] += abs(gradient)
        rate = update.learning_rate / np.sqrt(1 + abs(records[at + ABS_ERROR]))
        records[at] += rate * gradient
        # The mean absolute gradient stands in for the loss's curvature, by which a step forgets the old weight.
        records[at + RATE_SUM] += rate * abs(gradient)


@helper
def _draw_live(shares: np.ndarray, distances: np.ndarray, count: int, random: Random) -> int:
    """A move by the policy, among those from which there is a solution."""
    total, drawn = 0.0, 0
    for move in range(count):
        if distances[move] != UNREACHABLE:
            total += shares[move]
            if random.uniform() * total <= shares[move]:
                drawn = move
    return drawn
