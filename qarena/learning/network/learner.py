"""One worker's side of the network. Each thread plays a little, then learns from its own replay buffer, and so on."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from qarena.core.jit.simd import WIDE
from qarena.core.memory import reserve
from qarena.core.random import Random, seeded
from qarena.core.threads import in_background
from qarena.core.watchdog import Watch
from qarena.learning.algorithm import Progress
from qarena.learning.episodes import EpisodePlan, EpisodeScheduler
from qarena.learning.network import schedule
from qarena.learning.network.gradient import new_gradient
from qarena.learning.network.layout import AGE, Layout
from qarena.learning.network.optimizer import Directions, RMSProp, blend, learn
from qarena.learning.network.replay import new_replay
from qarena.learning.network.self_play import STEP, STRETCH, Exploration, play
from qarena.learning.network.sharing import directions
from qarena.learning.network.values import new_form
from qarena.store.train_stats import TrainStats
from qarena.tables.dense import DenseTable

_SAMPLES_AT_ONCE = 2000
_LEAST_AVERAGING = 0.03


class NetworkLearner:
    settled = False

    def __init__(self, layout: Layout, seeds: Sequence[int], threads: int) -> None:
        self._layout = layout
        self.table = _new_table(layout)
        self._scheduler = EpisodeScheduler(layout.rules, layout.recipe)
        shared = directions(layout)
        self._threads = [_Thread(layout, self.table, shared, seeded(*seeds, one)) for one in range(threads)]
        self._lock = threading.Lock()
        self._unaveraged, self._progress = 0.0, Progress()
        self._threads[0].play(self._scheduler.plan(0), 0.0, self._progress)
        blend(self.table.values[0, :0], self.table.values[1, :0], 0.0)

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        self._scheduler.follow(progress)
        self._progress, self.table.reach = progress, schedule.reach(progress.replicas, progress.rounds)
        threads, deadline = min(len(self._threads), episodes), time.monotonic() + seconds
        calls = [
            in_background(self._work, self._threads[one], (episodes + one) // threads, deadline)
            for one in range(threads)
        ]
        stats = sum((call.result() for call in calls), TrainStats())
        self._average(0.0, at_least=0.0)
        return stats

    @property
    def _age(self) -> float:
        return float(self.table.values[1, AGE * WIDE])

    def _work(self, thread: "_Thread", episodes: int, deadline: float) -> TrainStats:
        stats, layout = TrainStats(), self._layout
        while stats.episodes < episodes and (not stats.episodes or time.monotonic() < deadline):
            with self._lock:
                wanted = layout.most_blocks if layout.recipe.hidden else schedule.blocks(self._age)
                self.table.widen(min(wanted, layout.most_blocks))
                plan = self._scheduler.plan(episodes - stats.episodes, len(self._threads))
            played, samples = thread.play(plan, self._age, self._progress)
            stats += played
            with self._lock:
                self._scheduler.played(played.episodes)
                self._average(samples / 1e6, at_least=_LEAST_AVERAGING)
        return stats

    def _average(self, learned: float, at_least: float) -> None:
        """Moves the served weights on. That takes a pass over the table, so it waits for a share of `at_least`."""
        table, replicas, chance = self.table, self._progress.replicas, self._layout.facts.chance
        self._unaveraged += learned * schedule.ageing(replicas, self._progress.rounds, chance)
        age = self._age + self._unaveraged
        share = schedule.averaging(age, self._unaveraged, replicas, chance)
        if self._unaveraged and share >= at_least:
            blend(table.values[0, : table.size], table.values[1, : table.size], share)
            table.values[:, AGE * WIDE], self._unaveraged = (0, age), 0.0


def compile_learning(layout: Layout) -> None:
    _Thread(layout, _new_table(layout), directions(layout), seeded(0)).learn(0, 0.0, 0.0, 1)


def _new_table(layout: Layout) -> DenseTable:
    return DenseTable(layout.first_weights, layout.most_blocks, counter=AGE * WIDE)


class _Thread:
    def __init__(self, layout: Layout, table: DenseTable, shared: Directions, random: Random) -> None:
        self._layout, self._table, self._random = layout, table, random
        self._net = new_form(layout, table.values[1], table.blocks)
        self._steps, self._replay = np.zeros(STRETCH + 1, STEP), new_replay(layout.replay_size, len(layout.sizes))
        self._gradient, count = new_gradient(layout), len(shared.rates)
        squares = reserve(count * layout.most_blocks * WIDE, np.float32, huge_pages=False)
        shift = reserve(layout.most_blocks * WIDE, np.float32, huge_pages=False)
        self._optimizer = RMSProp(shared, np.zeros(count, np.int64), squares, shift)
        self._owed = 0.0
        """The samples that are still to be learned from."""
        self._began = deque([(0, 0)], maxlen=schedule.REPLAYED_ROUNDS)
        """The latest rounds, and how many samples it had when each began."""

    def play(self, plan: EpisodePlan, age: float, progress: Progress) -> tuple[TrainStats, int]:
        """Plays a few of the plan's episodes and learns. Also returns from how many samples."""
        recipe, rules, replay, blocks = self._layout.recipe, self._layout.rules, self._replay, self._table.blocks
        if self._net.layer.width != blocks * WIDE:
            self._net = self._net._replace(layer=self._net.layer._replace(width=blocks * WIDE))
            self._optimizer.steps[:] = 0
        if progress.rounds != self._began[-1][0]:
            self._began.append((progress.rounds, replay.added[0]))
        how = Exploration(recipe.td_lambda, recipe.temperature * self._layout.link.scale)
        moves, before = (
            min(rules.definition.moves_per_call, math.ceil(_SAMPLES_AT_ONCE / recipe.replays)),
            replay.added[0],
        )
        with Watch(rules.facts.name, replay.added):
            episodes, moves, score = play(rules.game, self._net, plan, how, moves, self._steps, replay, self._random)
        learning_rate = plan.learning_rate(0) * schedule.boost(progress.replicas, progress.rounds, rules.facts.chance)
        error, samples = self.learn(replay.added[0] - before, learning_rate, age, progress.replicas)
        stats = TrainStats(episodes, moves, Counter(score=round(score)) if rules.facts.players == 1 else Counter())
        return stats.with_means(td_error=error, **plan.means(episodes)), samples

    def learn(self, added: int, learning_rate: float, age: float, replicas: int) -> tuple[float, int]:
        """Replays as much as `added` new samples call for. Returns the mean error, and how many it replayed."""
        recipe, replay, size = self._layout.recipe, self._replay, schedule.batch_size(age, self._layout.rows)
        batches, self._owed = divmod(self._owed + added * recipe.replays, size)
        step = learning_rate * schedule.step_size(age, self._net.layer.width // WIDE)
        window = schedule.replay_window(len(replay.samples), replicas, int(replay.added[0] - self._began[0][1]))
        state = self._net.layer, self._gradient, self._optimizer, replay._replace(window=window)
        return learn(*state, int(batches), size, step, self._random), int(batches) * size
