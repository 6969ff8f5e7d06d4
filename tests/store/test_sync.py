from collections import Counter

import numpy as np
import pytest

from qarena.core.errors import QarenaError
from qarena.learning.learner import Tally
from qarena.store.errors import DataLost, Fenced, NewerFormat
from qarena.store.follower import Follower
from qarena.store.keeper import Keeper
from qarena.store.lookup import PointReader
from qarena.store.names import table_key
from tests.store.helpers import DictTable, Worker, as_dict, new_keeper, random_changes, read_all, segment_keys


def test_a_worker_downloads_others_entries_but_not_its_own(keeper):
    first, second = Worker(keeper, "first"), Worker(keeper, "second")
    first.sync(random_changes(1))
    second.sync(random_changes(2))
    first.sync(random_changes(3))
    assert first.writer.follower.bytes_received == second.writer.bytes_sent > 0
    assert first.replica.rows == read_all(keeper.table)


def test_counters_are_exact_beyond_what_lua_can_count(keeper):
    writer = Worker(keeper).writer
    for _ in range(3):
        state = writer.sync(Tally(1, 2**53 + 1, Counter(score=-(2**60) - 1)))
    assert state.tally == Tally(3, 3 * (2**53 + 1), Counter(score=-3 * (2**60 + 1)))
    assert state.head == 0  # a sync without changes adds no entry


def test_reserved_episodes_are_freed_by_a_sync_or_a_revocation(keeper):
    keeper.set_limit(10)
    first, second = Worker(keeper, "first").writer, Worker(keeper, "second").writer
    assert (first.reserve(4), first.reserve(7), first.reserve(2), second.reserve()) == (4, 7, 7, 3)
    first.sync(Tally(5))
    assert first.reserve() == 2
    keeper.revoke("second")
    assert first.reserve() == 5
    with pytest.raises(QarenaError, match="more episodes than it had reserved"):
        first.sync(Tally(6))
    assert keeper.table.state().tally.episodes == 5


def test_a_replaced_worker_is_refused_and_its_namesakes_are_not(keeper):
    old, neighbour = Worker(keeper, "2048-1"), Worker(keeper, "2048-10")
    old.writer.reserve(1)
    Worker(keeper, "2048-1")
    old.replica.unsynced = random_changes(1)
    with pytest.raises(Fenced):
        old.writer.leave(Tally(1))
    assert neighbour.sync(random_changes(2)).tally.episodes == 1
    keeper.maintain()
    assert not [key for key in segment_keys(keeper.table) if "2048-1@" in key]


def test_a_replaced_coordinator_can_change_nothing(keeper, checkpoints):
    worker = Worker(keeper)
    worker.sync(random_changes(1))
    assert Keeper(keeper.table, epoch=2).take_over()
    for action in (
        keeper.take_over,
        keeper.fold,
        keeper.maintain,
        keeper.revoke_all,
        lambda: keeper.issue("worker"),
        lambda: keeper.set_limit(1),
        lambda: keeper.checkpoint(checkpoints, 1),
        lambda: keeper.restore(None),
    ):
        with pytest.raises(Fenced):
            action()
    assert checkpoints.folder.children() == []
    assert worker.sync(random_changes(2)).tally.episodes == 2
    assert worker.replica.rows == read_all(keeper.table)


def test_a_restore_brings_back_rows_and_counters_and_refuses_earlier_writers(keeper, checkpoints):
    keeper.set_limit(9)
    worker, reader = Worker(keeper), DictTable()
    follower = Follower(keeper.table, reader)
    worker.sync(random_changes(1), episodes=4)
    saved, rows = keeper.checkpoint(checkpoints, 1, {"ratings": [1.5]}), dict(worker.replica.rows)
    worker.sync(random_changes(2))
    follower.catch_up()

    with checkpoints.latest() as checkpoint:
        assert (checkpoint.notes, checkpoint.rows) == ({"ratings": [1.5]}, len(rows))
        keeper.restore(checkpoint)

    state = follower.catch_up()
    assert (reader.rows, state.tally, state.seconds, state.rows) == (rows, saved.tally, saved.seconds, len(rows))
    with pytest.raises(Fenced):
        worker.sync(random_changes(3))
    assert Worker(keeper).writer.reserve() == 5


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("folded", [False, True])
def test_a_missing_segment_is_an_error_to_everyone_never_zeros(keeper, checkpoints, folded):
    Worker(keeper).sync(random_changes(1))
    if folded:
        keeper.fold()
    keeper.table.server.delete(keeper.table.keys(keeper.table.view().batches[-1])[1:2])
    for action in (
        lambda: read_all(keeper.table),
        lambda: PointReader(keeper.table).lookup(np.arange(64, dtype=np.uint64)),
        lambda: keeper.checkpoint(checkpoints, 1),
        keeper.maintain,
    ):
        with pytest.raises(DataLost, match="lost or damaged a segment"):
            action()
    assert checkpoints.numbers() == []


def test_a_changed_segment_is_not_applied(keeper):
    Worker(keeper).sync(random_changes(1))
    keeper.table.server.call("SETRANGE", segment_keys(keeper.table)[0], 90, "damage")
    with pytest.raises(DataLost):
        read_all(keeper.table)


@pytest.mark.parametrize("part", ["state", "snapshot", "log"])
def test_the_loss_of_a_control_key_is_noticed(keeper, part):
    Worker(keeper).sync(random_changes(1))
    keeper.table.server.delete([table_key("demo", "game", part)])
    with pytest.raises(DataLost):
        keeper.maintain()


def test_a_newer_layout_is_refused_by_name(keeper):
    keeper.table.server.call("HSET", table_key("demo", "game", "state"), "layout", 2)
    with pytest.raises(NewerFormat, match=r"format 2.*up to 1"):
        read_all(keeper.table)


def test_the_log_waits_for_a_slow_reader_up_to_the_cap_and_redis_stays_small(keeper, monkeypatch):
    monkeypatch.setattr("qarena.store.table._LEAST_LOG_BYTES", 5000)
    worker, reader, table = Worker(keeper), DictTable(), keeper.table
    slow = Follower(table, reader)
    slow.catch_up()
    for seed in range(60):
        worker.sync(random_changes(seed))
        state = keeper.maintain()
        stored = sum(table.server.pipeline([("STRLEN", key) for key in segment_keys(table)]))
        assert stored <= 2 * state.snapshot_bytes + state.log_cap
        if seed == 5:
            slow.catch_up()
            assert state.folded > 0 and slow.loads == 1
    slow.catch_up()
    assert slow.loads == 2 and reader.rows == worker.replica.rows
    assert worker.writer.follower.loads == 1


def test_a_checkpoint_leaves_its_fold_in_redis(keeper, checkpoints):
    worker = Worker(keeper)
    for seed in range(3):
        worker.sync(random_changes(seed))
    keeper.checkpoint(checkpoints, 1)
    assert keeper.table.view().entries == ()
    saved = DictTable()
    with checkpoints.latest() as checkpoint:
        checkpoint.load_into(saved)
    assert saved.rows == read_all(keeper.table) == worker.replica.rows


def test_workers_are_told_to_pause_when_nobody_folds(keeper, monkeypatch):
    monkeypatch.setattr("qarena.store.table._LEAST_LOG_BYTES", 500)
    worker = Worker(keeper)
    assert [worker.sync(random_changes(0, keys=range(15))).congested for _ in range(3)] == [False, False, True]
    assert not keeper.maintain().congested


def test_a_sync_takes_the_same_bytes_whatever_the_size_of_the_table(server):
    moved = []
    for rows in (1000, 10_000):
        keeper = new_keeper(server, run=f"rows-{rows}")
        Worker(keeper).sync(random_changes(0, keys=range(rows)))
        keeper.fold()
        worker, other = Worker(keeper), Worker(keeper, "other")
        loaded = worker.writer.follower.bytes_received
        other.sync(random_changes(1))
        worker.sync(random_changes(2))
        moved.append((worker.writer.bytes_sent, worker.writer.follower.bytes_received - loaded))
    assert moved[0] == moved[1]


@pytest.mark.parametrize("span", [10**5, 2**64])
def test_point_reads_of_a_large_table_agree_with_a_replica(keeper, span):
    worker, reader = Worker(keeper), PointReader(keeper.table, columns=["value", "bound"])
    base = random_changes(0, 25_000, span)
    keys = np.union1d(base.keys[::700], np.array([0, 1, base.keys[-1], 2**64 - 1], np.uint64))
    for seed in range(3):
        worker.sync(random_changes(seed, keys=base.keys[:: seed + 1]))
        if seed == 0:
            keeper.fold()
        rows, _ = reader.lookup(keys)
        expected = {key: worker.replica.rows[key] for key in keys.tolist() if key in worker.replica.rows}
        assert list(rows.columns) == ["value", "bound"]
        assert rows.keys.tolist() == list(expected)
        assert list(zip(*rows.columns.values(), strict=True)) == [(row[0], row[3]) for row in expected.values()]
    assert as_dict(PointReader(keeper.table).lookup(keys[:0])[0]) == {}
