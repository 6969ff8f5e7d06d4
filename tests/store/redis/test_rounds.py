"""Rounds: what is merged when, and what a late, dead, joining or leaving worker does to that."""

import numpy as np
import pytest

from qarena.store.errors import DataLost, Fenced
from qarena.store.redis import names, round_scripts, scripts
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.point_reader import PointReader
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.redis.writer import Writer
from qarena.store.rows import Column, Rows, concatenate
from qarena.store.train_stats import TrainStats
from tests.store.helpers import DictTable, Worker, merged_by_hand, random_changes, read_all, segment_keys

NEVER = 10**6
"""A patience, in seconds, that no test outlasts."""


def enrolled(manager, count):
    workers = [Worker(manager, f"worker-{number}") for number in range(count)]
    for worker in workers:
        worker.writer.reserve(0)
    return workers


def table_after(*entries):
    table = DictTable()
    for changes in entries:
        table.apply(changes)
    return table.rows


@pytest.mark.usefixtures("small_segments")
def test_a_round_is_merged_at_once_when_all_have_arrived_and_each_worker_merges_a_part(manager):
    workers, sent = enrolled(manager, 4), [random_changes(seed, 150, span=200) for seed in range(4)]
    for worker, changes in zip(workers, sent, strict=True):
        assert worker.writer.merge_part(NEVER) == (0, False)
        worker.hand_in(changes, for_round=1)
    for rank, worker in enumerate(workers):
        assert (read_all(manager.table), manager.table.state().stats.episodes) == ({}, 0)
        assert worker.writer.merge_part(NEVER, rank) == (rank == 3, True)

    whole = sum(worker.writer.bytes_sent for worker in workers)
    assert all(whole / 8 < worker.writer.bytes_merged < whole / 2 for worker in workers)
    assert manager.table.state().stats == TrainStats(4, sum(map(len, sent)))
    for worker in workers:
        worker.rebase()
        assert worker.replica.rows == table_after(merged_by_hand(sent))
    assert all(":round:1:" in key for key in segment_keys(manager.table))


def test_what_a_worker_reads_hardly_grows_with_the_number_of_workers(server):
    read = []
    for count in (4, 16):
        manager = TableManager(Table(server, f"run-{count}", "game", SMALL_FLOATS), epoch=1)
        manager.restore(None)
        writers = [Writer(manager.table, manager.issue(f"worker-{number}")) for number in range(count)]
        for writer in writers:
            writer.reserve(0)
        for writer in writers:
            writer.publish(float_changes(np.arange(40), 1, 0.5), TrainStats(1), for_round=1)
        writers[0].merge_available(NEVER)
        read.append(sum(entry.size for entry in manager.table.view().entries))
    assert read[0] == read[1]


def test_a_worker_keeps_what_it_learned_while_the_round_was_merged(manager):
    first, second = enrolled(manager, 2)
    first.hand_in(random_changes(1), for_round=1)
    first.replica.learn(random_changes(3))
    assert first.replica.rows == table_after(random_changes(1), random_changes(3))
    second.hand_in(random_changes(2), for_round=1)
    second.writer.merge_available(NEVER)
    first.rebase()
    assert first.replica.rows == table_after(merged_by_hand([random_changes(1), random_changes(2)]), random_changes(3))
    assert first.replica.cut().rows() == random_changes(3)


def test_a_slow_worker_holds_up_no_round_and_its_work_goes_into_the_next(manager):
    quick, slow = enrolled(manager, 2)
    quick.hand_in(random_changes(1), for_round=1)
    assert quick.writer.merge_available(NEVER) == 0
    assert quick.writer.merge_available(patience=0) == 1
    slow.hand_in(random_changes(2), for_round=1)
    assert slow.rebase().stats.episodes == 1
    assert slow.replica.rows == table_after(merged_by_hand([random_changes(1)]), random_changes(2))

    quick.rebase()
    quick.hand_in(random_changes(3), for_round=2)
    assert quick.writer.merge_available(NEVER) == 1  # The late contribution does not count as an arrival.
    slow.hand_in(random_changes(4), for_round=2)
    assert slow.writer.merge_available(NEVER) == 2
    rounds = merged_by_hand([random_changes(1)]), merged_by_hand(map(random_changes, (2, 3, 4)))
    assert slow.rebase().stats.episodes == 4
    assert slow.replica.rows == read_all(manager.table) == table_after(*rounds)


def test_a_worker_that_dies_with_a_part_claimed_loses_nothing_that_it_published(manager):
    first, second = enrolled(manager, 2)
    first.hand_in(random_changes(1), for_round=1)
    second.hand_in(random_changes(2), for_round=1)
    second.writer._script(round_scripts.CLAIM, -1, 0)
    assert first.writer.merge_available(NEVER) == 0
    manager.revoke("worker-1")
    assert first.writer.merge_available(NEVER) == 1
    assert read_all(manager.table) == table_after(merged_by_hand([random_changes(1), random_changes(2)]))
    with pytest.raises(Fenced):
        second.writer.merge_part(NEVER)


def test_a_round_does_not_wait_for_a_worker_that_has_left_died_or_not_yet_begun(manager):
    stays, leaves, _dies = enrolled(manager, 3)
    Worker(manager, "still compiling")
    leaves.hand_in(random_changes(1), for_round=1, leaving=True)
    assert leaves.writer.merge_available(patience=0) == 0
    manager.revoke("worker-2")
    grant = stays.writer.reserve(1)
    assert (grant.writers, grant.alone) == (1, False)
    stays.hand_in(random_changes(2), for_round=1)
    assert stays.writer.merge_available(NEVER) == 1
    assert stays.rebase().stats.episodes == 2
    assert stays.writer.reserve(2).alone


def test_unmerged_episodes_count_against_the_limit(manager):
    manager.set_limit(10)
    first, second = enrolled(manager, 2)
    first.hand_in(random_changes(1), for_round=1, episodes=6)
    assert second.reserve(9) == 4
    second.publish(TrainStats(3), for_round=1)
    first.writer._script(round_scripts.CLAIM, -1, 0)
    assert (first.reserve(9), second.reserve(9)) == (0, 1)


def test_the_coordinator_merges_what_dead_workers_published_and_a_sweep_spares_it(manager):
    first, _ = enrolled(manager, 2)
    first.hand_in(random_changes(1), for_round=1)
    manager.merge_remaining()
    assert manager.table.has_unmerged_changes()
    manager.revoke_all()
    manager.maintain()
    manager.merge_remaining()
    assert not manager.table.has_unmerged_changes()
    assert read_all(manager.table) == table_after(merged_by_hand([random_changes(1)]))


def test_a_part_is_refused_if_a_failover_has_had_its_round_sealed_again_with_less_in_it(manager, monkeypatch):
    (first, second, third), server, merge = enrolled(manager, 3), manager.table.server, Writer._merge
    first.hand_in(random_changes(1), for_round=1)
    keys = [names.table_key(manager.table.run, manager.table.task, name) for name in scripts.KEY_NAMES]
    replica = {key: dump for key in keys if (dump := server.call("DUMP", key))}
    second.hand_in(random_changes(2), for_round=1)
    third.hand_in(random_changes(3), for_round=1)

    def merge_during_a_failover(*arguments):
        server.delete(keys)
        for key, dump in replica.items():
            server.call("RESTORE", key, 0, dump)
        third.writer._sequence = 0
        third.writer._script(round_scripts.CLAIM, 0, 0)
        return merge(*arguments)

    monkeypatch.setattr(Writer, "_merge", merge_during_a_failover)
    with pytest.raises(DataLost):
        first.writer.merge_part(NEVER)
    assert manager.table.state().head == 0


def test_a_lost_contribution_is_an_error_and_never_zeros(manager):
    first, second = enrolled(manager, 2)
    first.hand_in(random_changes(1), for_round=1)
    manager.table.server.delete(segment_keys(manager.table))
    second.hand_in(random_changes(2), for_round=1)
    with pytest.raises(DataLost):
        second.writer.merge_available(NEVER)
    assert manager.table.state().stats.episodes == 0


def test_a_round_lasts_as_long_as_the_most_patient_worker_asked(manager):
    first, second = enrolled(manager, 2)
    for worker, period in ((first, 5000), (second, 1000)):
        worker.writer.period = period
        worker.hand_in(random_changes(1), for_round=1)
    first.writer.merge_available(NEVER)
    grant = second.writer.reserve()
    assert grant.open_round == 2 and 4000 < grant.seconds_left <= 5000


def test_a_worker_that_cannot_wait_ends_the_round_for_all_but_an_idle_one_does_not(manager):
    idle, urgent, other = enrolled(manager, 3)
    other.writer.period = 5000
    other.writer.reserve()
    idle.publish(TrainStats(), for_round=1)
    assert other.writer.reserve().seconds_left > 4000
    urgent.hand_in(random_changes(1), for_round=1)
    assert other.writer.reserve().seconds_left <= 0


def test_a_publication_that_is_sent_twice_gets_the_same_receipt(manager):
    writer = enrolled(manager, 2)[0].writer
    receipt = writer.publish(random_changes(1), TrainStats(1), for_round=1)
    writer._sequence -= 1
    assert writer.publish(random_changes(1), TrainStats(1), for_round=1) == receipt
    assert receipt.round == 1


SMALL_FLOATS = (Column("weight", "<f4", "blend", approximate=True),)


def float_changes(keys, change, saturation):
    columns = {"weight": np.full(len(keys), change), "weight.saturation": np.full(len(keys), saturation)}
    return Rows(keys.astype(np.uint64), {name: values.astype(np.float32) for name, values in columns.items()})


class Pieces(list):
    clear, load, apply = list.clear, list.append, list.append


def test_a_writer_carries_its_rounding_errors_into_its_next_change(server):
    manager = TableManager(Table(server, "demo", "game", SMALL_FLOATS), epoch=1)
    manager.restore(None)
    writer, key = Writer(manager.table, manager.issue("worker")), np.uint64([5])
    for _ in range(40):  # Alone, each of these changes would be rounded down to 1.
        writer.publish(float_changes(key, 1.003, 1), TrainStats(1), for_round=None)
    assert PointReader(manager.table).lookup(key)[0].columns["weight"] == pytest.approx([40.12], abs=0.005)


@pytest.mark.usefixtures("small_segments")
def test_rounded_rows_read_the_same_by_point_by_replica_and_after_compaction(server):
    manager = TableManager(Table(server, "demo", "game", SMALL_FLOATS), epoch=1)
    manager.restore(None)
    keys = np.cumsum(np.random.default_rng(0).choice([1, 127, 128, 20_000, 3_000_000], 300)).astype(np.uint64)
    writers = [Writer(manager.table, manager.issue(name)) for name in "ab"]
    for writer in writers:
        writer.reserve(0)
    writers[0].publish(float_changes(keys, keys % 64, 1), TrainStats(1), for_round=1)
    writers[1].publish(float_changes(keys[::2], 2, 1), TrainStats(1), for_round=1)
    writers[0].merge_available(NEVER)
    expected = (keys % 64).astype(np.float32)
    expected[::2] = (expected[::2] + 2) / 2
    for _ in range(2):
        LogReader(manager.table, pieces := Pieces()).catch_up()
        assert concatenate(pieces) == Rows(keys, {"weight": expected})
        found = PointReader(manager.table).lookup(np.union1d(keys[::7], keys[-1:] + 1))[0]
        assert found == Rows(keys[::7], {"weight": expected[::7]})
        manager.compact()
