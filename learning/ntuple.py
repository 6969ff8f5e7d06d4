"""Afterstate TD on an n-tuple network, as a `Method`."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit import kernel
from qarena.core.random import seeded
from qarena.core.vectors import store_vector
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning import ntuple_kernel
from qarena.learning.episodes import Planner
from qarena.learning.learner import Progress, Tally
from qarena.learning.method import Estimator, Method, Move, Values
from qarena.learning.network import Layout, Network
from qarena.learning.ntuple_kernel import Update, make_lanes
from qarena.learning.ntuple_table import SCHEMA, NTupleTable, Weights
from qarena.learning.recipes import NTupleRecipe

# The cubic follows exp(2.7 (x - 1)), which Thill found best for Connect Four, at a fraction of the cost.
_COHERENCE = {"off": (1.0, 0.0, 0.0), "linear": (0.0, 1.0, 0.0), "cubic": (0.067, 0.0, 0.933)}


class NTupleMethod(Method):
    schema = SCHEMA
    threaded = True
    round_episodes = 2000

    def __init__(self, rules: Rules, recipe: NTupleRecipe) -> None:
        if recipe.opponent != "self" and rules.facts.players == 1:
            raise InputError(f"{rules.facts.name} has one player, so it takes no opponent")
        if recipe.retries and rules.facts.players > 1:
            raise InputError(f"{rules.facts.name} has two players, and retries are for games of one")
        self.rules, self.recipe, self.discount = rules, recipe, recipe.discount
        self.layout = Layout(rules.facts, recipe.tuples)

    def memory_bytes(self) -> int:
        pool = self.recipe.pool_size * (self.recipe.opponent == "pool")
        return NTupleTable.memory_bytes(self.layout.rows) + pool * 4 * self.layout.rows

    def learner(self, seeds: Sequence[int], threads: int) -> "NTupleLearner":
        return NTupleLearner(self, seeds, threads)

    def values(self) -> "NTupleValues":
        return NTupleValues(self)

    def network(self, weights: np.ndarray) -> Network:
        recipe = self.recipe
        return self.layout.network(weights, recipe.initial, recipe.squash, recipe.discount * self.rules.sign)


class NTupleValues(Values):
    table: Weights
    columns = ("weight",)

    def __init__(self, method: NTupleMethod) -> None:
        self._method, self.table = method, Weights(method.layout.rows)
        self._local = threading.local()

    def estimator(self) -> Network:
        network = getattr(self._local, "network", None)
        if network is None or network.weights is not self.table.weights:
            network = self._local.network = self._method.network(self.table.weights)
        return network

    def keys(self, move: Move) -> Sequence[int]:
        return _rows_of(self._method.rules.game, self.estimator(), move[2]).tolist()


class NTupleLearner:
    settled = False

    def __init__(self, method: NTupleMethod, seeds: Sequence[int], threads: int) -> None:
        layout, recipe = method.layout, method.recipe
        self._method = method
        self.table = NTupleTable(layout.rows, recipe.damping, threads)
        self._planner = Planner(method.rules, recipe, self._freeze)
        self._in_use = (np.arange(layout.width) < layout.lookups).astype(np.float32)
        self._stop = np.zeros(64, np.bool_)
        self._lanes = [make_lanes(method.rules.facts.actions, layout.width, self._stop) for _ in range(threads)]
        self._randoms = [seeded(*seeds, thread) for thread in range(threads)]
        self._threads = ThreadPoolExecutor(threads, "qarena-learner")
        self._planner.follow(Progress())
        self._play(0, 0)
        self._planner.forget_pool()
        self.table.apply(self.table.take_changes())

    def train(self, episodes: int, seconds: float, progress: Progress) -> Tally:
        self._planner.follow(progress)
        # The more workers correct one error at once, the more of their movement has to be undone.
        self.table.damping = self._method.recipe.damping * (progress.workers / 8) ** 0.3
        threads = min(len(self._lanes), episodes)
        self._stop[0] = False
        calls = [self._threads.submit(self._play, thread, (episodes + thread) // threads) for thread in range(threads)]
        try:
            for call in wait(calls, None if math.isinf(seconds) else seconds, FIRST_COMPLETED).done:
                call.result()
        finally:
            self._stop[0] = True  # a thread that is done waits for nobody: the rest of the budget is for the next call
        tally = sum((call.result() for call in calls), Tally())
        self._planner.played(tally.episodes)
        return tally

    def _play(self, thread: int, episodes: int) -> Tally:
        method, random, journal = self._method, self._randoms[thread], self.table.journals[thread]
        recipe = method.recipe
        update = Update(self._in_use, journal.entries, journal.length, recipe.trace, *_COHERENCE[recipe.coherence])
        plan, rival = self._planner.plan(episodes, len(self._lanes)), self._planner.opponent(random)
        lanes = self._lanes[thread]._replace(retries=recipe.retries if plan.first >= recipe.retries_after else 0)
        episodes, moves, score = ntuple_kernel.train(
            method.rules.game, method.network(self.table.weights), update, plan, rival, lanes, random
        )
        return Tally(episodes, moves, Counter(score=round(score)) if method.rules.facts.players == 1 else Counter())

    def _freeze(self) -> Callable[[], Estimator]:
        weights = self.table.weights[:: self.table.stride].copy()
        return lambda: self._method.network(weights)


@kernel
def _rows_of(game: Game, net: Network, after: State) -> np.ndarray:
    rows = np.empty(net.width(), np.int32)
    store_vector(rows, 0, net.locate(game, after))
    return rows[: net.lookups]
