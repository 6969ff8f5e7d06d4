"""Trains the policy. An episode is one level: it is solved backward, and then some of its positions are learned."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import numpy as np

from qarena.core.random import seeded
from qarena.learning.algorithm import Progress
from qarena.puzzles.move_features import PatternGame
from qarena.puzzles.patterns.kernel import Adagrad, practise
from qarena.puzzles.patterns.recipe import PatternsRecipe
from qarena.store.train_stats import TrainStats
from qarena.tables.flat import NTupleTable


class PatternsLearner:
    settled = False

    def __init__(self, game: PatternGame, recipe: PatternsRecipe, seeds: Sequence[int], threads: int) -> None:
        self._game, self._recipe = game, recipe
        self.table = NTupleTable(1 << recipe.row_bits, recipe.damping, threads)
        self._randoms = [seeded(*seeds, thread) for thread in range(threads)]
        self._features = [game.move_features() for _ in range(threads)]
        self._threads, self._stop = ThreadPoolExecutor(threads, "qarena-learner"), threading.Event()
        self._episode(0, 0.0, moves=0)  # This compiles the kernels before the run's clock starts.

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        self.table.damping = self._recipe.damping * self.table.overshoot.backoff
        threads = min(len(self._randoms), episodes)
        self._stop.clear()
        calls = [
            self._threads.submit(self._play, thread, (episodes + thread) // threads, progress.episodes, threads)
            for thread in range(threads)
        ]
        try:
            wait(calls, None if math.isinf(seconds) else seconds, FIRST_COMPLETED)
        finally:
            self._stop.set()
        return sum((call.result() for call in calls), TrainStats())

    def _play(self, thread: int, episodes: int, first: int, threads: int) -> TrainStats:
        recipe, played, moves, errors = self._recipe, 0, 0, 0
        while played < episodes and not (played and self._stop.is_set()):
            difficulty = min((first + played * threads) / recipe.curriculum_episodes, 1)
            learned, wrong = self._episode(thread, difficulty, recipe.episode_moves)
            played, moves, errors = played + 1, moves + learned, errors + wrong
        return TrainStats(played, moves).with_means(accuracy=1 - errors / moves)

    def _episode(self, thread: int, difficulty: float, moves: int) -> tuple[int, int]:
        game, recipe, random, undo_log = self._game, self._recipe, self._randoms[thread], self.table.undo_logs[thread]
        level = int(random.below(game.openings())) if random.uniform() < recipe.level_share else None
        exercise = game.exercise(level, difficulty, random)
        if not exercise.depth():  # No box of that level can be pulled off its goal.
            exercise = game.exercise(None, difficulty, random)
        features = self._features[thread]
        scratch = np.empty(len(features.moves.actions)), np.empty_like(features.moves.actions)
        rates = recipe.learning_rate, recipe.caution
        update = Adagrad(self.table.weights, undo_log.entries, undo_log.length, *rates, *scratch)
        return practise(game, features, exercise, update, moves, random)
