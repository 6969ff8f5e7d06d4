from collections import Counter

import numpy as np
import pytest

from qarena.core.errors import QarenaError
from qarena.store.errors import DataLost, Fenced, NewerFormat
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.names import table_key
from qarena.store.redis.point_reader import PointReader
from qarena.store.redis.table_manager import TableManager
from qarena.store.train_stats import TrainStats
from tests.store.helpers import DictTable, Worker, as_dict, new_manager, random_changes, read_all, segment_keys


def test_a_worker_downloads_others_entries_but_not_its_own(manager):
    first, second = Worker(manager, "first"), Worker(manager, "second")
    first.sync(random_changes(1))
    second.sync(random_changes(2))
    first.sync(random_changes(3))
    assert first.replica.rows == read_all(manager.table)
    received = first.log_reader.bytes_received
    first.sync(random_changes(4))
    assert first.log_reader.bytes_received == received > 0
    assert first.replica.rows == read_all(manager.table)


def test_counters_are_exact_beyond_what_lua_can_count(manager):
    worker = Worker(manager)
    for _ in range(3):
        state = worker.commit(TrainStats(1, 2**53 + 1, Counter(score=-(2**60) - 1)))
    assert state.stats == TrainStats(3, 3 * (2**53 + 1), Counter(score=-3 * (2**60 + 1)))
    assert state.head == 0  # a sync without changes adds no entry


def test_reserved_episodes_are_freed_by_a_revocation(manager):
    manager.set_limit(10)
    first, second = Worker(manager, "first"), Worker(manager, "second")
    assert (first.reserve(4), first.reserve(7), first.reserve(2), second.reserve(99)) == (4, 7, 7, 3)
    first.commit(TrainStats(5))
    assert first.reserve(99) == 2
    manager.revoke("second")
    assert first.reserve(99) == 5
    with pytest.raises(QarenaError, match="more episodes than it had reserved"):
        first.commit(TrainStats(6))
    assert manager.table.state().stats.episodes == 5


def test_a_replaced_worker_is_refused_and_its_namesakes_are_not(manager):
    old, neighbour = Worker(manager, "2048-1"), Worker(manager, "2048-10")
    old.writer.reserve(1)
    Worker(manager, "2048-1")
    old.replica.learn(random_changes(1))
    with pytest.raises(Fenced):
        old.publish(TrainStats(1), leaving=True)
    assert neighbour.sync(random_changes(2)).stats.episodes == 1
    manager.maintain()
    assert not [key for key in segment_keys(manager.table) if "2048-1@" in key]


def test_a_replaced_coordinator_can_change_nothing(manager, checkpoints):
    worker = Worker(manager)
    worker.sync(random_changes(1))
    assert TableManager(manager.table, epoch=2).take_over()
    for action in (
        manager.take_over,
        manager.compact,
        manager.maintain,
        manager.revoke_all,
        lambda: manager.issue("worker"),
        lambda: manager.set_limit(1),
        lambda: manager.checkpoint(checkpoints, 1),
        lambda: manager.restore(None),
    ):
        with pytest.raises(Fenced):
            action()
    assert checkpoints.folder.children() == []
    assert worker.sync(random_changes(2)).stats.episodes == 2
    assert worker.replica.rows == read_all(manager.table)


def test_a_restore_brings_back_rows_and_counters_and_refuses_earlier_writers(manager, checkpoints):
    manager.set_limit(9)
    worker, reader = Worker(manager), DictTable()
    log_reader = LogReader(manager.table, reader)
    worker.sync(random_changes(1), episodes=4)
    saved, rows = manager.checkpoint(checkpoints, 1, {"ratings": [1.5]}), dict(worker.replica.rows)
    worker.sync(random_changes(2))
    log_reader.catch_up()

    with checkpoints.latest() as checkpoint:
        assert (checkpoint.notes, checkpoint.rows) == ({"ratings": [1.5]}, len(rows))
        manager.restore(checkpoint)

    state = log_reader.catch_up()
    assert (reader.rows, state.stats, state.seconds, state.rows) == (rows, saved.stats, saved.seconds, len(rows))
    with pytest.raises(Fenced):
        worker.sync(random_changes(3))
    assert Worker(manager).reserve(99) == 5


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("compacted", [False, True])
def test_a_missing_segment_is_an_error_to_everyone_never_zeros(manager, checkpoints, compacted):
    Worker(manager).sync(random_changes(1))
    if compacted:
        manager.compact()
    manager.table.server.delete(manager.table.keys(manager.table.view().batches[-1])[1:2])
    for action in (
        lambda: read_all(manager.table),
        lambda: PointReader(manager.table).lookup(np.arange(64, dtype=np.uint64)),
        lambda: manager.checkpoint(checkpoints, 1),
        manager.maintain,
    ):
        with pytest.raises(DataLost, match="lost or damaged a segment"):
            action()
    assert checkpoints.numbers() == []


def test_a_changed_segment_is_not_applied(manager):
    Worker(manager).sync(random_changes(1))
    manager.table.server.call("SETRANGE", segment_keys(manager.table)[0], 90, "damage")
    with pytest.raises(DataLost):
        read_all(manager.table)


@pytest.mark.parametrize("part", ["state", "snapshot", "log"])
def test_the_loss_of_a_control_key_is_noticed(manager, part):
    Worker(manager).sync(random_changes(1))
    manager.table.server.delete([table_key("demo", "game", part)])
    with pytest.raises(DataLost):
        manager.maintain()


def test_a_newer_layout_is_refused_by_name(manager):
    manager.table.server.call("HSET", table_key("demo", "game", "state"), "layout", 3)
    with pytest.raises(NewerFormat, match=r"format 3.*up to 2"):
        read_all(manager.table)


def test_the_log_waits_for_a_slow_reader_up_to_the_cap_and_redis_stays_small(manager, monkeypatch):
    monkeypatch.setattr("qarena.store.redis.table._LEAST_LOG_BYTES", 5000)
    worker, reader, table = Worker(manager), DictTable(), manager.table
    slow = LogReader(table, reader)
    slow.catch_up()
    for seed in range(60):
        worker.sync(random_changes(seed))
        state = manager.maintain()
        stored = sum(table.server.pipeline([("STRLEN", key) for key in segment_keys(table)]))
        assert stored <= 2 * state.snapshot_bytes + state.log_cap
        if seed == 5:
            slow.catch_up()
            assert state.compacted > 0 and slow.loads == 1
    slow.catch_up()
    assert slow.loads == 2 and reader.rows == worker.replica.rows
    assert worker.log_reader.loads == 1


def test_a_checkpoint_leaves_its_compaction_in_redis(manager, checkpoints):
    worker = Worker(manager)
    for seed in range(3):
        worker.sync(random_changes(seed))
    manager.checkpoint(checkpoints, 1)
    assert manager.table.view().entries == ()
    saved = DictTable()
    with checkpoints.latest() as checkpoint:
        checkpoint.load_into(saved)
    assert saved.rows == read_all(manager.table) == worker.replica.rows


def test_workers_are_told_to_pause_when_nobody_compacts(manager, monkeypatch):
    monkeypatch.setattr("qarena.store.redis.table._LEAST_LOG_BYTES", 500)
    worker = Worker(manager)
    assert [worker.sync(random_changes(0, keys=range(15))).congested for _ in range(3)] == [False, False, True]
    assert not manager.maintain().congested


def test_a_sync_takes_the_same_bytes_whatever_the_size_of_the_table(server):
    moved = []
    for rows in (1000, 10_000):
        manager = new_manager(server, run=f"rows-{rows}")
        Worker(manager).sync(random_changes(0, keys=range(rows)))
        manager.compact()
        worker, other = Worker(manager), Worker(manager, "other")
        loaded = worker.log_reader.bytes_received
        other.sync(random_changes(1))
        worker.sync(random_changes(2))
        moved.append((worker.writer.bytes_sent, worker.log_reader.bytes_received - loaded))
    assert moved[0] == moved[1]


@pytest.mark.parametrize("span", [10**5, 2**64])
def test_point_reads_of_a_large_table_agree_with_a_replica(manager, span):
    worker, reader = Worker(manager), PointReader(manager.table, columns=["value", "bound"])
    base = random_changes(0, 25_000, span)
    keys = np.union1d(base.keys[::700], np.array([0, 1, base.keys[-1], 2**64 - 1], np.uint64))
    for seed in range(3):
        worker.sync(random_changes(seed, keys=base.keys[:: seed + 1]))
        if seed == 0:
            manager.compact()
        rows, _ = reader.lookup(keys)
        expected = {key: worker.replica.rows[key] for key in keys.tolist() if key in worker.replica.rows}
        assert list(rows.columns) == ["value", "bound"]
        assert rows.keys.tolist() == list(expected)
        assert list(zip(*rows.columns.values(), strict=True)) == [(row[0], row[3]) for row in expected.values()]
    assert as_dict(PointReader(manager.table).lookup(keys[:0])[0]) == {}
