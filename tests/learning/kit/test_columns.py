"""The laws of merging, for a table with every kind of column."""

import numpy as np
import pytest

from qarena.core.random import seeded
from qarena.learning.kit import argmax
from qarena.store.merging import merge_round
from tests.games.helpers import NIM
from tests.learning.helpers import make_task, play
from tests.learning.kit.helpers import CLIFF, EVERY_KIND, written


@pytest.fixture
def only_python(uncompiled, monkeypatch):
    monkeypatch.setattr("qarena.learning.kit.checks._compile", lambda *_: None)


@pytest.fixture
def task(tmp_path, only_python):
    return make_task(CLIFF, algorithm=written(tmp_path, EVERY_KIND), max_moves=15, initial=-3, epsilon=1)


def test_each_column_merges_by_its_own_rule(task):
    learners = [task.algorithm.learner([seed], 1) for seed in (1, 2)]
    for learner in learners:
        play(learner, 4)
    merged = task.algorithm.value_table()
    for piece in merge_round(task.schema, [iter([learner.table.cut().rows()]) for learner in learners]):
        merged.table.apply(piece)
    rows = merged.table.rows()
    both, (one, two) = rows.columns, (learner.table.lookup(rows.keys).columns for learner in learners)
    assert np.sum((one["visits"] > 0) & (two["visits"] > 0)) > 3

    assert both["visits"] == pytest.approx(one["visits"] + two["visits"])
    assert both["total"] == pytest.approx(one["total"] + two["total"])
    assert both["least"] == pytest.approx(np.minimum(one["least"], two["least"]))
    assert both["most"] == pytest.approx(np.maximum(one["most"], two["most"]))
    listed = merged.readable(rows).columns
    assert listed["average"] == pytest.approx(both["total"] / both["visits"])
    assert np.all((both["least"] <= listed["average"] + 1e-9) & (listed["average"] <= both["most"] + 1e-9))
    for name, initial, keep in (("slow", 2, 0.75), ("fast", -3, 0.5)):
        first, second = keep ** one["visits"], keep ** two["visits"]
        moved = (one[name] + two[name] - 2 * initial) * (1 - first * second) / (2 - first - second)
        assert both[name] == pytest.approx(initial + moved, abs=1e-5)

    values = merged.q_function()
    assert [values.value(values.storage.find(key)) for key in rows.keys.view(np.int64)] == pytest.approx(
        listed["value"]
    )
    assert listed["value"] == pytest.approx((both["slow"] + listed["average"]) / 2)
    assert values.value(values.storage.find(2**40)) == (2 + 7) / 2


def test_a_workers_changes_make_its_table_again_round_after_round(task):
    learner, copy = task.algorithm.learner([1], 1), task.algorithm.value_table().table
    for _ in range(3):
        play(learner, 2)
        learner.table.undo(changes := learner.table.cut())
        learner.table.redo(changes)
        changed = learner.table.cut().rows()
        assert changed.columns["fast.keep"] == pytest.approx(0.5 ** changed.columns["visits"])
        assert changed.columns["slow.keep"] == pytest.approx(0.75 ** changed.columns["visits"])
        copy.apply(changed)
    for name, column in learner.table.rows().columns.items():
        assert copy.rows().columns[name] == pytest.approx(column)


def test_both_kinds_of_argmax_break_ties_evenly(task):
    values, random, rows = task.algorithm.value_table(), seeded(0), 2**40 + np.arange(5)
    values.table.make_room(5, 5)
    column, numbers = values.bound_columns(values.storage())["total"], np.array([1.0, -2.0, 1.0, 0.0, 1.0])
    for row, number in zip(rows, numbers, strict=True):
        column.add(row, number)
    for pick in (lambda: argmax(numbers, random), lambda: column.argmax(rows, random) - rows[0]):
        assert np.bincount([pick() for _ in range(1500)]) / 1500 == pytest.approx([1 / 3, 0, 1 / 3, 0, 1 / 3], abs=0.04)


CRITIC = """
from qarena.learning.kit import Blend, TabularAlgorithm


class Critic(TabularAlgorithm):
    q = Blend()
    v = Blend()

    def choose(self, rows, values):
        return 0

    def update(self, step):
        td_target = step.reward + step.discount * self.v[step.next_state_row]
        self.v.learn(step.state_row, 1.0, td_target - self.v[step.state_row])
"""


def test_a_position_has_a_row_of_its_own(tmp_path, only_python):
    """Both players take one of the 16 sticks each turn, so positions are won and lost in turn."""
    learner = make_task(NIM, algorithm=written(tmp_path, CRITIC), discount=0.5).algorithm.learner([0], 1)
    play(learner, 16)
    columns = learner.table.rows().columns
    assert sorted(columns["v"][columns["visits"] == 0]) == sorted((-0.5) ** left for left in range(16))
    assert columns["v"][columns["visits"] == 16].tolist() == [0] * 16
