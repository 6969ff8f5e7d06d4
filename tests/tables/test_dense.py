"""A dense replica follows the store, whatever order its changes and the merged rounds come in."""

import numpy as np
import pytest

from qarena.core.errors import QarenaError
from qarena.store.merging import merge_round
from qarena.store.rows import Rows, concatenate
from qarena.tables.dense import SCHEMA, DenseTable, DenseWeights
from qarena.tables.overshoot import MomentumMonitor

COUNTER = 2


def first_block(number):
    return np.arange(4, dtype=np.float32) + 10 * number


def replica():
    return DenseTable(first_block, 3, COUNTER)


def learn(table, random):
    table.widen(random.integers(1, 4))
    table.values[:, : table.size] += random.integers(-2, 3, (2, table.size))


def merged(changes):
    return concatenate(list(merge_round(SCHEMA, [iter([one]) for one in changes])))


def test_a_round_averages_the_changes_of_those_who_have_changed_a_line():
    tables = [replica(), replica(), replica()]
    for table, key, amount in zip(tables, (0, 0, 5), (2, 4, 7), strict=True):
        table.widen(2)
        table.values[1, key] += amount
    result = merged([table.cut().rows() for table in tables])
    assert (result.keys.tolist(), result.columns["latest"].tolist()) == (list(range(8)), [3, 0, 0, 0, 0, 7, 0, 0])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("beside_play", [True, False])
def test_replicas_equal_the_store_and_keep_what_they_learned_meanwhile(seed, beside_play):
    random, tables, reader = np.random.default_rng(seed), [replica(), replica()], DenseWeights(first_block, 3)
    for _ in range(4):
        for table in tables:
            learn(table, random)
        own = [table.cut() for table in tables]
        reader.apply(result := merged([changes.rows() for changes in own]))
        for table, changes in zip(tables, own, strict=True):
            table.values[0, 1] += 8
            if beside_play:
                table.apply_beside_play([result], [changes.rows()])
            else:
                table.undo(recent := table.cut())
                table.undo(changes)
                table.apply(result)
                table.redo(recent)
            np.testing.assert_allclose(
                table.values[0, : reader.size] - reader.values[0, : reader.size],
                8 * (np.arange(reader.size) == 1),
                atol=1e-5,
            )


def test_momentum_is_sent_on_as_the_workers_own_change_and_spares_the_counter():
    table, change = replica(), np.float32([4, 4])
    table.reach = 2
    table.apply_beside_play([Rows(np.uint64([0, COUNTER]), {"weight": change, "latest": change})], [])
    sent = table.cut().rows()
    assert (sent.columns["latest"].tolist(), sent.columns["weight"].tolist()) == ([2, 0, 0, 0], [0] * 4)


def test_momentum_goes_on_from_the_cut_and_is_put_right_by_the_merge():
    table = replica()
    table.reach, places = 2, []
    for amount in np.float32([[4], [5]]):
        own = table.cut().rows()
        places.append(table.values[1, 0])
        table.apply_beside_play([Rows(np.uint64([0]), {"weight": amount, "latest": amount})], [own])
        places.append(table.values[1, 0])
    assert places == [0, 4 + 2, 4 + 2 + 2, 4 + 5 + 2.5]
    assert [table.cut().amounts[1, 0] for _ in range(3)] == [2.5, 2.5, 0], "without merges it does not go on"


def test_rows_beyond_the_network_are_refused():
    with pytest.raises(QarenaError, match="another recipe"):
        DenseWeights(first_block, 3).load(Rows(np.uint64([12]), {"weight": np.float32([1])}))


@pytest.mark.parametrize(("steps", "backs_off"), [(0.1, False), (-0.1, True)])
def test_momentum_that_the_workers_push_back_against_is_dropped_and_lowered(steps, backs_off):
    monitor, direction = MomentumMonitor(), np.random.default_rng(0).normal(size=100).astype(np.float32)
    carried = monitor.onward(direction, reach=10)
    carried = monitor.onward(carried + steps * direction, reach=10)
    assert (monitor.backoff > 1, not carried.any()) == (backs_off, backs_off)


@pytest.mark.parametrize("reach", [2, 16, 64])
def test_the_change_of_a_round_that_stalled_is_carried_on_hardly_further_than_the_others(reach):
    monitor, (direction, across) = MomentumMonitor(), np.eye(2, dtype=np.float32)
    assert monitor.onward(direction, reach) == pytest.approx((1 - 1 / reach) * direction)
    assert monitor.onward(100 * across, reach) == pytest.approx(1.3 * (1 - 1 / reach) * across, rel=1e-5)


@pytest.mark.parametrize(("steps", "kept"), [(0, 0), (0.01, 0.04), (0.3, 1)])
def test_momentum_goes_no_further_than_the_workers_steps_can_steer(steps, kept):
    monitor, (direction, across) = MomentumMonitor(), np.eye(2, dtype=np.float32)
    change = monitor.onward(direction, reach=9) + steps * across
    length = min(kept, np.linalg.norm(change)) * 8 / 9
    assert np.linalg.norm(monitor.onward(change, reach=9)) == pytest.approx(length, rel=1e-5)
