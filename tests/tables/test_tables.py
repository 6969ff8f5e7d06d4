"""The merge rules and the exact table, against dictionaries."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.store.merging import merge_round
from qarena.store.rows import Column, Rows
from qarena.tables.exact import ExactTable
from tests.learning.helpers import take_changes
from tests.store.helpers import rows_after

SCHEMA = (
    Column("value", "<f8", "blend", 0.5),
    Column("visits", "<i8", "add"),
    Column("least", "<i4", "min", 99),
    Column("most", "<i4", "max"),
)
INITIAL = (0.5, 0, 99, 0)

keys = st.sampled_from([0, 1, 1024, 2048, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1)
change = st.tuples(st.sampled_from([0.125, 0.25, 0.5, 1]), *[st.integers(0, 200)] * 4)
batches = st.lists(st.dictionaries(keys, change, max_size=8), max_size=5)
seeded_cases = settings(derandomize=True, deadline=None, max_examples=60)


def as_rows(batch):
    order = sorted(batch)
    kinds = {"value.keep": "<f8"} | {column.name: column.dtype for column in SCHEMA}
    columns = {name: np.array([batch[key][at] for key in order], kinds[name]) for at, name in enumerate(kinds)}
    return Rows(np.array(order, np.uint64), columns)


def as_dict(rows):
    return dict(
        zip(rows.keys.tolist(), zip(*(rows.columns[c.name].tolist() for c in SCHEMA), strict=True), strict=True)
    )


def replayed(batches):
    table = {}
    for batch in batches:
        for key, (keep, offset, visits, least, most) in batch.items():
            row = table.get(key, INITIAL)
            table[key] = keep * row[0] + offset, row[1] + visits, min(row[2], least), max(row[3], most)
    return table


@seeded_cases
@given(batches)
def test_the_store_and_a_replica_merge_as_the_rules_say(batches):
    stored, replica = rows_after(SCHEMA, *map(as_rows, batches)), ExactTable(SCHEMA)
    for batch in batches:
        replica.apply(as_rows(batch))
    assert as_dict(stored) == replayed(batches)
    assert replica.rows() == stored


@seeded_cases
@given(batches, batches, batches)
def test_a_workers_changes_act_as_if_it_had_made_them_after_the_others(before, mine, others):
    replica = ExactTable(SCHEMA)
    for batch in before:
        replica.apply(as_rows(batch))
    for batch in mine:
        replica.learn(as_rows(batch))
    sent = take_changes(replica)
    for changes in (*map(as_rows, others), sent):
        replica.apply(changes)
    assert as_dict(replica.rows()) == replayed(before + others + mine)


@seeded_cases
@given(batches, batches)
def test_undone_changes_can_be_redone_on_top_of_others(mine, others):
    replica = ExactTable(SCHEMA)
    for batch in mine:
        replica.learn(as_rows(batch))
    replica.undo(changes := replica.cut())
    for batch in others:
        replica.apply(as_rows(batch))
    replica.redo(changes)
    assert as_dict(replica.rows()) == replayed(others + mine)
    assert replica.cut().rows().keys.tolist() == sorted({key for batch in mine for key in batch})


def test_a_worker_that_only_confirmed_a_value_does_not_dilute_anothers_discovery():
    replicas = ExactTable(SCHEMA), ExactTable(SCHEMA)
    for replica, value in zip(replicas, (INITIAL[0], 9), strict=True):
        replica.learn(as_rows({7: (0, value, 1, 99, 0)}))
    [merged] = merge_round(SCHEMA, [iter([replica.cut().rows()]) for replica in replicas])
    assert as_dict(rows_after(SCHEMA, merged)) == {7: (9, 2, 99, 0)}


def test_a_table_keeps_its_rows_and_unsent_changes_as_it_grows():
    many = np.random.default_rng(0).integers(0, 2**64, 5000, np.uint64).tolist()
    batches = [dict.fromkeys(many[: 500 * part], (0.5, part, 1, part, part)) for part in range(1, 11)]
    replica = ExactTable(SCHEMA)
    for batch in batches:
        replica.learn(as_rows(batch))
    assert as_dict(rows_after(SCHEMA, take_changes(replica))) == replayed(batches)


def test_looking_up_a_row_does_not_add_it():
    table = ExactTable(SCHEMA)
    assert as_dict(table.lookup(np.array([0], np.uint64))) == {0: INITIAL}
    assert len(table) == 0
