"""The kernel against a slow implementation of TD(lambda) that draws the same random numbers."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from qarena.core.random import seeded
from qarena.learning.ntuple.algorithm import NTupleTD
from qarena.learning.ntuple.kernel import MOST_WAITING, make_batch
from qarena.tables.record import ABS_ERROR, ERROR, RECORD
from tests.learning.helpers import SMALL_2048, SMALL_CONNECT4, make_task, play

SEED = 5
RATE_BY_COHERENCE = {"off": lambda x: 1, "linear": lambda x: x, "cubic": lambda x: 0.067 + 0.933 * x**3}


class Option(NamedTuple):
    after: object
    reward: float
    solved: bool
    q: float


class SlowLearner:
    def __init__(self, algorithm, weights):
        self.rules, self.recipe, self.random = algorithm.rules, algorithm.recipe, seeded(SEED, 0)
        self.signed_discount = self.recipe.discount * (1 if self.rules.facts.players == 1 else -1)
        self.weights, self.errors, self.abs_errors = weights.astype(float), *np.zeros((2, len(weights)))
        self.games_at_once = len(make_batch(self.rules.facts.actions, algorithm.layout.width, None).episodes)
        self.layout, self.moves, self.score = algorithm.value_table(), 0, 0

    def rows(self, after):
        return self.layout.keys((after, 0, after))

    def value(self, after):
        total = self.recipe.initial + self.weights[self.rows(after)].sum()
        return math.tanh(total) if self.recipe.tanh else total

    def update(self, after, td_target, learning_rate):
        rows, value = self.rows(after), self.value(after)
        gradient = (td_target - value) * (1.02 - value**2 if self.recipe.tanh else 1)
        for row in rows:
            coherence = abs(self.errors[row]) / self.abs_errors[row] if self.abs_errors[row] else 1
            self.weights[row] += (
                learning_rate / len(rows) * RATE_BY_COHERENCE[self.recipe.coherence](coherence) * gradient
            )
            self.errors[row] += gradient
            self.abs_errors[row] += abs(gradient)

    def learn(self, played, next_value, learning_rate):
        td_lambda = self.recipe.td_lambda
        for move, max_q in reversed(played):
            td_target = self.signed_discount * next_value
            if self.recipe.horizon:
                td_target += (self.recipe.horizon_value - td_target) / self.recipe.horizon
            self.update(move.after, td_target, learning_rate)
            lambda_return = move.reward + td_lambda * td_target + (1 - td_lambda) * self.value(move.after)
            next_value = max_q if move.q < max_q else lambda_return

    def option(self, state, action):
        after, reward = self.rules.play(state, action)
        solved, value = self.rules.game.known_value(after)
        return Option(after, reward, solved, reward + (self.signed_discount * value if solved else self.value(after)))

    def choose(self, state, in_opening, epsilon):
        """Returns the move, which is None once the game is over, and the highest Q."""
        options = [self.option(state, action) for action in self.rules.legal(state)]
        move = best = max(options, key=lambda option: option.q, default=None)
        if in_opening or (epsilon and self.random.uniform() < epsilon):
            unsolved = [option for option in options if not option.solved]
            move = (unsolved or [best])[self.random.below(len(unsolved))]
        return move, best.q if best else 0

    def episode(self, number):
        """Yields before each move, which is where the kernel turns to another game."""
        recipe, random = self.recipe, self.random
        learning_rate, epsilon = recipe.learning_rates.at(number), recipe.epsilons.at(number)
        restarts = 0 if recipe.restarts_after else recipe.restarts  # No test plays long enough to begin them late.
        restart_point, moves = self.rules.start(random), 0
        opening = random.below(recipe.opening_moves + 1) if random.uniform() < recipe.opening_share else 0
        random.below(2)  # The opponent's seat plays no part in self-play.
        spacing, first_attempt = math.ceil(recipe.restart_span / 16), []
        for attempt in range(1 + restarts):
            state, played, began, next_restart_point, last = restart_point, [], moves, moves, recipe.max_moves
            if spacing and attempt:
                points = first_attempt[::spacing][-16:]
                back = 1 + random.below(len(points))
                state, last = points[-back], min(moves + (back + 5) * spacing, last)
            while True:
                first_attempt += [] if attempt else [state]
                if restarts and not spacing and moves == next_restart_point:
                    restart_point = state
                    next_restart_point = began + int((moves - began + 1) / (1 - random.uniform()))
                yield True
                move, max_q = self.choose(state, moves < opening, epsilon)
                if move is None or move.solved or moves == last or len(played) == MOST_WAITING:
                    self.learn(played, max_q, learning_rate)
                    played = []
                if moves == recipe.max_moves:
                    return
                if move is None or moves == last:
                    break
                self.moves += 1
                self.score += move.reward if attempt == 0 else 0
                if move.solved:
                    break
                advice = recipe.advice * self.rules.game.advice(move.after) if recipe.restarts_after else 0
                played.append((move._replace(reward=move.reward + advice), max_q))
                state, moves = self.rules.sample_outcome(move.after, random), moves + 1

    def train(self, episodes):
        for _ in ("the learner's warm-up", "its training"):  # Each call of the kernel draws one start in vain.
            self.rules.start(self.random)
        waiting, games = map(self.episode, range(episodes)), [iter(())] * self.games_at_once
        while any(games):
            for slot in range(len(games)):
                while games[slot] and not next(games[slot], False):
                    games[slot] = next(waiting, None)


def without_symmetry(game, tuples, settings):
    """Gives each image of a tuple its own weights. Otherwise mirrored moves would tie, and rounding would choose."""
    task = make_task(game, tuples=tuples, **settings)
    rules, recipe = task.rules, task.spec.recipe
    images = (range(len(rules.facts.cells)), *rules.facts.cell_images)
    separate = tuple(tuple(image[cell] for cell in cells) for cells in recipe.tuples for image in images)
    rules.facts = replace(rules.facts, cell_images=())
    return NTupleTD(rules, recipe.model_copy(update={"tuples": separate}))


def assert_same_table(algorithm, episodes):
    learner = algorithm.learner([SEED], 1)
    records = learner.table.weights.reshape(-1, RECORD)[:-1]
    records[:, 0] = np.random.default_rng(0).normal(0, 0.02, len(records))
    slow = SlowLearner(algorithm, records[:, 0])
    slow.train(episodes)
    stats = play(learner, episodes)

    assert stats.moves == slow.moves
    assert stats.counts["score"] == (slow.score if algorithm.rules.facts.players == 1 else 0)
    assert np.count_nonzero(slow.errors) > 500
    for column, expected in ((0, slow.weights), (ERROR, slow.errors), (ABS_ERROR, slow.abs_errors)):
        np.testing.assert_allclose(records[:, column], expected, rtol=0, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(
    "settings",
    [
        {"td_lambda": 0, "coherence": "off"},
        {"td_lambda": 1, "coherence": "linear", "discount": 0.9, "initial": 100},
        {"td_lambda": 0.7, "epsilon": 0.4, "epsilon_decay": 0.5, "epsilon_interval": 2},
        {"restarts": 2, "restarts_after": 0},
        {"restarts": 2, "restarts_after": 0, "max_moves": 90, "learning_rate_decay": 0.5, "learning_rate_interval": 3},
        {"restarts": 5, "restarts_after": 0, "restart_span": 40, "max_moves": 300},
        {"horizon": 20, "horizon_value": 500, "discount": 0.9},
        {"advice": 30, "rank_from": 4, "ranks": 2},
    ],
    ids=["td0", "monte carlo", "exploration", "restarts", "truncation", "span", "horizon", "advice and ranks"],
)
def test_one_player_learns_as_the_slow_implementation_does(settings):
    assert_same_table(without_symmetry("2048", SMALL_2048, {"preset": "points"} | settings), episodes=6)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"epsilon": 0.5, "td_lambda": 0.9, "discount": 0.8, "coherence": "linear"},
        {"epsilon": 0, "opening_share": 1, "tanh": False, "coherence": "off"},
    ],
    ids=["default", "exploration", "openings"],
)
def test_two_players_learn_as_the_slow_implementation_does(settings):
    assert_same_table(without_symmetry("connect4", SMALL_CONNECT4, settings), episodes=25)
