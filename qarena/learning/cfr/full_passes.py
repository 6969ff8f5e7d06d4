"""Discounted CFR (Brown and Sandholm, 2019) over the whole tree. An episode is one pass for each player in turn."""

import time
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.learning.algorithm import Progress
from qarena.search.game_tree import GameTree
from qarena.search.sequence_form import LEAST_REACH, SequenceForm, counterfactual_values, exploitability, strategy_from
from qarena.store.rows import Rows
from qarena.store.train_stats import TrainStats
from qarena.tables.exact import ExactTable

_GAIN_POWER, _LOSS_KEPT, _AVERAGE_POWER = 1.5, 0.5, 2
"""The paper's alpha, beta of 0 and gamma: how long positive regrets, negative ones and old strategies last."""
_SOLVED = 1e-7
"""Nothing is left to learn once the exploitability is this share of the stakes."""
_HISTORIES_PER_CALL = 2_000_000
_PASSING_TO_WRITING = 10


class Passes(NamedTuple):
    """Each array has a place for each sequence."""

    regrets: np.ndarray
    strategy: np.ndarray
    average: np.ndarray
    """The weighted mean of the player's own reach."""


def first_passes(form: SequenceForm) -> Passes:
    zeros = np.zeros(form.sequences())
    return Passes(zeros, strategy_from(form, zeros), zeros.copy())


@kernel
def make_passes(form: SequenceForm, passes: Passes, done: int, count: int) -> None:
    reach, values = np.empty(form.sequences()), np.empty(form.sequences())
    for player in range(form.players()):
        form.spread_reach(player, passes.strategy, reach)
    for t in range(done + 1, done + count + 1):
        for player in range(form.players()):
            form.collect_leaves(player, form.payoffs[player], reach, values)
            _match_regrets(form, passes, player, values, 1 - 1 / (t**_GAIN_POWER + 1))
            _average(form, passes, player, reach, (_AVERAGE_POWER + 1) / (t + _AVERAGE_POWER))


@inline
def _match_regrets(form: SequenceForm, passes: Passes, player: int, values: np.ndarray, gain_kept: float) -> None:
    """From the player's last views to its first: adds this pass's regrets, and plays in proportion to positive ones."""
    regrets, strategy = passes.regrets, passes.strategy
    for view in range(form.first_view[player + 1] - 1, form.first_view[player] - 1, -1):
        first, end = np.uint64(form.first_move[view]), np.uint64(form.first_move[view + 1])
        expected = total = 0.0
        for move in range(first, end):
            expected += strategy[move] * values[move]
        values[form.parents[view]] += expected
        for move in range(first, end):
            regret = regrets[move] + (values[move] - expected)
            regrets[move] = regret * (gain_kept if regret > 0 else _LOSS_KEPT)
            strategy[move] = max(regret, 0.0)
            total += strategy[move]
        for move in range(first, end):
            strategy[move] = strategy[move] / total if total > 0 else 1 / (end - first)


@inline
def _average(form: SequenceForm, passes: Passes, player: int, reach: np.ndarray, share: float) -> None:
    """Brings the player's `reach` up to date, and moves the average towards it by `share`."""
    strategy, average = passes.strategy, passes.average
    for view in range(form.first_view[player], form.first_view[player + 1]):
        before = reach[form.parents[view]]
        for move in range(np.uint64(form.first_move[view]), np.uint64(form.first_move[view + 1])):
            reach[move] = max(before * strategy[move], LEAST_REACH)
            average[move] += share * (before * strategy[move] - average[move])


class FullPassLearner:
    """It takes up what the table holds when it starts, and from then on only writes there.

    Passes draw nothing, so a second worker would repeat the first one's. Their merged table is a mean in which the
    worker with more passes counts for far more, and regrets that arrive a round late never disturb a pass.
    """

    def __init__(self, tree: GameTree, table: ExactTable) -> None:
        self.table, self.settled, self._tree = table, False, tree
        self._passes, self._done, self._writing_seconds = first_passes(tree.form), 0, 0.0
        self._stakes = np.abs(tree.form.payoffs).sum(axis=1).max() / tree.form.chances.sum()
        make_passes(tree.form, self._passes, 0, 0)
        exploitability(tree.form, self._passes.strategy)

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        if not episodes:
            return TrainStats()
        deadline = time.monotonic() + max(seconds, min(_PASSING_TO_WRITING * self._writing_seconds, 1.0))
        tree, made = self._tree, 0
        if not self._done:
            self._read()
        while made < episodes and not (made and time.monotonic() >= deadline):
            count = min(_HISTORIES_PER_CALL // tree.histories + 1, episodes - made)
            make_passes(tree.form, self._passes, self._done, count)
            made, self._done = made + count, self._done + count
        began = time.thread_time()
        self._write()
        self._writing_seconds = time.thread_time() - began
        return TrainStats(made, made * tree.histories)

    def _read(self) -> None:
        form, stored = self._tree.form, self.table.lookup(self._tree.keys).columns
        if done := int(stored["visits"].max(initial=0)):
            regrets, weights = (np.append(np.zeros(form.players()), stored[name]) for name in ("regret", "weight"))
            self._passes = Passes(regrets, strategy_from(form, regrets.clip(0)), weights / _standing(done))
            self._done = done

    def _write(self) -> None:
        form, keys = self._tree.form, self._tree.keys
        strategy, chances = strategy_from(form, self._passes.average), np.tile(form.chances, (form.players(), 1))
        self.settled = exploitability(form, strategy).value <= _SOLVED * self._stakes
        standing = _standing(self._done)
        whole = {
            "regret": self._passes.regrets,
            "weight": standing * self._passes.average,
            "value": standing * counterfactual_values(form, strategy, form.payoffs, False),
            "reach": standing * counterfactual_values(form, strategy, chances, False),
        }
        columns = {name: column[form.players() :] for name, column in whole.items()}
        columns |= {column.keep: np.zeros(len(keys)) for column in self.table.schema if column.rule == "blend"}
        self.table.learn(Rows(keys, columns | {"visits": np.full(len(keys), self._done)}))


def _standing(passes: int) -> float:
    """How much a worker counts for in the mean."""
    return (passes / 1e6) ** 3
