"""TD learning on an n-tuple network: the algorithm, its readable table and its learner."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.core.jit.simd import store_vector
from qarena.core.random import seeded
from qarena.core.threads import in_background
from qarena.core.watchdog import Watch
from qarena.games.contract import Facts, Game, State, defines
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.learning.algorithm import Algorithm, Progress
from qarena.learning.episodes import EpisodeScheduler
from qarena.learning.ntuple import defaults, max_n, scaling
from qarena.learning.ntuple.kernel import Horizon, make_batch, train
from qarena.learning.ntuple.network import Network, TupleLayout
from qarena.learning.ntuple.recipe import NTupleRecipe
from qarena.learning.ntuple.restarts import POINTS, Restarts
from qarena.learning.ntuple.seats import SeatNetwork, seat_network
from qarena.learning.ntuple.update import Update
from qarena.store.rows import Rows
from qarena.store.train_stats import TrainStats
from qarena.tables.flat import NTupleTable, Weights
from qarena.tables.plain_network import PlainNetwork
from qarena.tables.ranking import Ranking
from qarena.tables.record import SCHEMA
from qarena.tables.value_table import Move, QFunction, ValueTable

_SOLO_SETTINGS = ("restarts", "restart_span", "horizon", "advice", "rank_from")


class NTupleTD(Algorithm):
    schema = SCHEMA
    recipe_type = NTupleRecipe
    threaded = preallocated = True
    row_per_position = False
    round_episodes, rounds_a_worker = 2000, 1

    def __init__(self, rules: Rules, recipe: NTupleRecipe) -> None:
        recipe.check_opponent(rules.facts)
        self.per_seat = recipe.seats_apart(rules.turns)
        for name in _SOLO_SETTINGS:
            if getattr(recipe, name) and (rules.facts.players > 1 or self.per_seat):
                raise InputError(f"{rules.facts.name} takes no {name}: that is for games of one, without payoff")
        if recipe.advice and not defines(type(rules.game), "advice"):
            raise InputError(f"{rules.facts.name} has no method `advice`: leave out that setting")
        if recipe.after_exploring != "best" and not self.per_seat:
            raise InputError(
                "an n-tuple table takes after_exploring only with a value for each seat: "
                "in a game with payoff, or with current_player and per_seat=true"
            )
        self.rules, self.recipe, self.discount = rules, recipe, recipe.discount
        facts, seats = rules.facts, rules.facts.players if self.per_seat else 1
        ranking = Ranking(recipe.rank_from, recipe.ranks, max(facts.cells, default=0)) if recipe.rank_from else None
        self.layout = TupleLayout(facts, recipe.tuples, recipe.bins, seats, ranking)

    @classmethod
    def presets(cls, facts: Facts) -> dict[str, Preset]:
        return {"default": defaults.preset(facts)} if facts.cells or facts.tuples else {}

    @classmethod
    def complete(cls, rules: Rules, settings: Preset) -> Preset:
        return defaults.complete(rules, settings)

    def memory_bytes(self) -> int:
        return NTupleTable.memory_bytes(self.layout.rows) + self.recipe.frozen_copies * 4 * self.layout.rows

    def learner(self, seeds: Sequence[int], threads: int) -> "NTupleLearner":
        return NTupleLearner(self, seeds, threads)

    def value_table(self) -> "NTupleValues":
        return NTupleValues(self)

    def network(self, weights: np.ndarray) -> Network | SeatNetwork:
        recipe = self.recipe
        net = self.layout.network(weights, recipe.initial, recipe.tanh, recipe.discount, self.rules.turns)
        return seat_network(self.layout, net) if self.per_seat else net


class NTupleValues(ValueTable):
    table: Weights
    columns = ("weight",)

    def __init__(self, algorithm: NTupleTD) -> None:
        self._algorithm, self.table = algorithm, Weights(algorithm.layout.rows)
        self._local = threading.local()
        self.cache_in_search = not algorithm.per_seat  # With seats, an afterstate's worth depends on who made it.

    def rows(self) -> Rows:
        keys = np.flatnonzero(self.table.weights)
        return Rows(keys.astype(np.uint64), {"weight": self.table.weights[keys]})

    def q_function(self) -> Network | SeatNetwork:
        local, weights = self._local, self.table.weights
        if getattr(local, "weights", None) is not weights:
            local.network, local.weights = self._algorithm.network(weights), weights
        return local.network

    def keys(self, move: Move) -> Sequence[int]:
        layout, rules = self._algorithm.layout, self._algorithm.rules
        first = _rows_of(rules.game, self.q_function(), move[2], layout.width)[: layout.lookups].tolist()
        return [row + seat for seat in range(layout.seats) for row in first]

    def plain_network(self) -> PlainNetwork:
        layout, recipe, rules = self._algorithm.layout, self._algorithm.recipe, self._algorithm.rules
        lookups = rules.facts.cells, layout.plain_codes, layout.tuples
        network = PlainNetwork(*lookups, self.table.weights, recipe.initial, recipe.tanh, layout.ranking)
        if self._algorithm.per_seat:
            return network.by_seat(rules.facts.players, layout.turn_stride)
        return network.for_either_seat(rules.facts.players) if rules.names_mover else network


class NTupleLearner:
    settled = False

    def __init__(self, algorithm: NTupleTD, seeds: Sequence[int], threads: int) -> None:
        layout, recipe = algorithm.layout, algorithm.recipe
        self._algorithm = algorithm
        # With several players, damping crowds costs more learning than their overshoot does.
        self.table = NTupleTable(layout.rows, recipe.damping, threads, damps_crowds=algorithm.rules.facts.players == 1)
        self._scheduler = EpisodeScheduler(algorithm.rules, recipe, self._freeze)
        self._in_use = (np.arange(layout.width) < layout.lookups).astype(np.float32)
        self._stop = np.zeros(64, np.bool_)
        make: Callable[..., tuple] = max_n.make_game if algorithm.per_seat else make_batch
        self._batches: list[Any] = [
            make(algorithm.rules.facts.actions, layout.width, self._stop) for _ in range(threads)
        ]
        self._randoms = [seeded(*seeds, thread) for thread in range(threads)]
        self._replicas = 1
        self._scheduler.follow(Progress())
        self._play(0, 0)
        self._scheduler.forget_pool()

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        self._scheduler.follow(progress)
        self._replicas = progress.replicas
        self.table.damping = scaling.damping(self._algorithm.recipe, self._replicas, self.table.overshoot.backoff)
        threads = min(len(self._batches), episodes)
        self._stop[0] = False
        calls = [in_background(self._play, thread, (episodes + thread) // threads) for thread in range(threads)]
        try:
            for call in wait(calls, None if math.isinf(seconds) else seconds, FIRST_COMPLETED).done:
                call.result()
        finally:
            self._stop[0] = True  # No thread waits for the others: the next call plays the remaining episodes.
        stats = sum((call.result() for call in calls), TrainStats())
        self._scheduler.played(stats.episodes)
        return stats

    def _play(self, thread: int, episodes: int) -> TrainStats:
        algorithm, random, undo_log = self._algorithm, self._randoms[thread], self.table.undo_logs[thread]
        recipe = algorithm.recipe
        shape = scaling.step_shape(recipe, self._replicas, self.table.overshoot.backoff)
        td_lambda = scaling.td_lambda(recipe, self._replicas)
        update = Update(self._in_use, undo_log.entries, undo_log.length, undo_log.crowds, td_lambda, *shape)
        plan, opponent = self._scheduler.plan(episodes, len(self._batches)), self._scheduler.opponent(random)
        logged = undo_log.length[0]
        game, net, batch = algorithm.rules.game, algorithm.network(self.table.weights), self._batches[thread]
        with Watch(algorithm.rules.facts.name, *batch):
            if isinstance(net, SeatNetwork):
                how = recipe.after_exploring == "played", recipe.expected_outcomes or None
                episodes, moves, score, td_error = max_n.train(game, net, update, plan, *how, opponent, batch, random)
            else:
                aids = self._aids(plan.first)
                episodes, moves, score, td_error = train(game, net, update, plan, *aids, opponent, batch, random)
        # The undo log holds each changed row as it was, and only a row that never learned has met no error.
        sums = Counter(new_rows=int(np.count_nonzero(undo_log.entries["abs_error"][logged : undo_log.length[0]] == 0)))
        if algorithm.rules.facts.players == 1:
            sums["score"] = round(score)
        return TrainStats(episodes, moves, sums).with_means(td_error=td_error, **plan.means(episodes))

    def _aids(self, episodes: int) -> tuple[Restarts, Horizon, float | None]:
        """The restarts, the horizon and the weight of the game's advice, once the run has played so many episodes."""
        recipe = self._algorithm.recipe
        settled = episodes >= scaling.restarts_after(recipe, self._replicas)
        horizon = Horizon(1 / recipe.horizon if recipe.horizon else 0.0, recipe.horizon_value)
        advice = 0.0 if settled else recipe.advice
        restarts = Restarts(recipe.restarts if settled else 0, math.ceil(recipe.restart_span / POINTS))
        return restarts, horizon, advice if recipe.advice else None

    def _freeze(self) -> Callable[[], QFunction]:
        weights = self.table.weights[:: self.table.stride].copy()
        return lambda: self._algorithm.network(weights)


@kernel
def _rows_of(game: Game, net: Network | SeatNetwork, after: State, width: int) -> np.ndarray:
    rows = np.empty(width, np.int32)
    store_vector(rows, 0, net.locate(game, after))
    return rows
