"""Several nodes through the real merge. These tables are tiny, so they show that it works and not what it is worth."""

import numpy as np
import pytest

from benchmarks.nodes import Nodes
from qarena.learning.ntuple import scaling
from qarena.play.agent import Agent
from qarena.play.evaluation import evaluate
from qarena.store.redis.client import in_memory
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.rows import Rows
from qarena.tables import overshoot
from qarena.tables.record import RECORD
from tests.learning.helpers import SMALL_2048, make_task, play
from tests.store.helpers import Worker


def score_of(count, rounds=12, **settings):
    nodes = Nodes(in_memory(), make_task("2048", tuples=SMALL_2048, **settings), count, seed=0)
    for number in range(rounds):
        nodes.play_round(15_000, (lambda full: 4000) if number < rounds - 1 else None)
    return evaluate(nodes.agent(), 200).score


@pytest.mark.slow
def test_more_nodes_learn_more_from_as_many_moves_each():
    assert 1.15 * score_of(1) < score_of(8)


@pytest.mark.parametrize(("settings", "lambdas"), [({}, [0.5, 0.6, 0.8, 0.8]), ({"td_lambda": 0.2}, [0.2] * 4)])
def test_lambda_grows_with_the_workers_unless_it_is_given(settings, lambdas):
    recipe = make_task("connect4", **settings).spec.recipe
    assert [scaling.td_lambda(recipe, count) for count in (1, 2, 8, 32)] == pytest.approx(lambdas)


@pytest.mark.slow
def test_backing_off_saves_nodes_that_damp_too_little(monkeypatch):
    with_backoff = score_of(8, rounds=20, damping=0.03)
    monkeypatch.setattr(overshoot, "_BACK_OFF", 1)
    assert with_backoff > 1.5 * score_of(8, rounds=20, damping=0.03)


@pytest.mark.parametrize(("swing", "backs_off"), [(-0.9, True), (0, False), (0.5, False)])
def test_only_rounds_that_swing_back_raise_the_damping(swing, backs_off):
    monitor, random = overshoot.OvershootMonitor(), np.random.default_rng(0)
    change = np.zeros(1000)
    for _ in range(6):
        change = swing * change + random.normal(size=1000)
        rows = Rows(np.arange(1000, dtype=np.uint64), {"weight": change, "weight.saturation": np.ones(1000)})
        monitor.observe([rows[:300], rows[300:]], own=[rows[::3]])
    assert (monitor.backoff > 1) == backs_off


def test_cold_rows_are_damped_less_while_full_rounds_agree_and_fully_once_they_swing_back():
    monitor, random = overshoot.OvershootMonitor(), np.random.default_rng(0)
    change, shares = np.zeros(1000), []
    for swing in [0.6] * 8 + [-0.6] * 3:
        change = swing * change + random.normal(size=1000)
        rows = Rows(np.arange(1000, dtype=np.uint64), {"weight": change, "weight.saturation": np.ones(1000)})
        monitor.observe([rows], own=[rows], with_cold_rows=True)
        shares.append(monitor.cold_share)
    assert shares[7] < 0.05 and shares[-1] == 1


@pytest.mark.parametrize("game", ["2048", "connect4"])
def test_settled_weights_move_faster_with_more_replicas_and_new_ones_as_before(game):
    recipe = make_task(game).spec.recipe
    shapes = [scaling.step_shape(recipe, replicas, backoff=1) for replicas in (1, 2, 8, 32)]
    assert shapes[0] == {"2048": (0, 1, 0), "connect4": pytest.approx((0.067, 0, 0.933))}[game]
    assert [sum(shape) for shape in shapes] == pytest.approx([1] * 4)
    settled = [np.dot(shape, [1, 0.01, 1e-6]) for shape in shapes]
    assert settled == sorted(set(settled))
    assert np.dot(scaling.step_shape(recipe, 8, backoff=4), [1, 0.01, 1e-6]) < settled[1]


@pytest.mark.parametrize("hot_rows", [False, True])
@pytest.mark.parametrize("late", [False, True])
def test_a_replica_that_takes_rounds_beside_play_is_the_store_plus_its_own_unmerged_changes(late, hot_rows):
    task = make_task("2048", tuples=SMALL_2048)
    manager = TableManager(Table(in_memory(), "demo", "2048", task.schema), epoch=1)
    manager.restore(None)
    learners = [task.algorithm.learner([seed], 1) for seed in (1, 2)]
    workers = [Worker(manager, f"worker-{at}", replica=learner.table) for at, learner in enumerate(learners)]
    for worker in workers:
        worker.writer.reserve(0)
    for number in range(1, 11):
        for learner, worker in zip(learners, workers, strict=True):
            worker.publish(play(learner, 20), for_round=number, may_hold=hot_rows)
            play(learner, 5)
            worker.writer.merge_available(patience=0 if late and number == 2 else None)
        for worker in workers:
            assert worker.rebase().merged_rounds == number
    LogReader(manager.table, (stored := Agent(task).table)).catch_up()
    for learner in learners:
        own, weights = learner.table.cut().rows(), learner.table.weights[::RECORD].copy()
        weights[own.keys] -= own.columns["weight"]
        assert np.abs(stored.weights).max() > 10 and np.allclose(weights, stored.weights, atol=0.01)
