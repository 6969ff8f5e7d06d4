import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.store.merging import compact, merge_round
from qarena.store.rows import Column, Rows, concatenate, empty_rows
from tests.store.helpers import SCHEMA, DictTable, as_dict, merged_by_hand, random_changes
from tests.store.test_segments import in_pieces, key_sets

streams = st.lists(st.tuples(key_sets, st.integers(1, 9)), max_size=5)


@settings(derandomize=True, deadline=None)
@given(base=key_sets, entries=streams, piece=st.integers(1, 9))
def test_compacting_by_key_range_equals_applying_row_by_row(base, entries, piece):
    snapshot, expected = random_changes(0, keys=base), DictTable()
    expected.load(snapshot)
    streams = []
    for seed, (keys, size) in enumerate(entries, 1):
        expected.apply(random_changes(seed, keys=keys))
        streams.append(in_pieces(random_changes(seed, keys=keys), size))
    compacted = concatenate([empty_rows(SCHEMA), *compact(SCHEMA, in_pieces(snapshot, piece), streams)])
    assert as_dict(compacted) == expected.rows
    assert np.array_equal(compacted.keys, np.array(sorted(expected.rows), np.uint64))


@settings(derandomize=True, deadline=None)
@given(streams.filter(lambda some: any(keys for keys, _ in some)))
def test_merging_a_round_by_key_range_equals_the_formula_row_by_row(contributions):
    changes = [random_changes(seed, keys=keys) for seed, (keys, _) in enumerate(contributions)]
    pieces = [in_pieces(rows, size) for rows, (_, size) in zip(changes, contributions, strict=True)]
    assert concatenate(list(merge_round(SCHEMA, pieces))) == merged_by_hand(changes)


@pytest.mark.parametrize(("saturation", "expected"), [(0, 12), (1e-30, 12), (0.5, 12 * 0.875 / 1.5), (1, 4)])
def test_changes_to_a_cold_row_add_up_and_those_to_a_hot_one_are_averaged(saturation, expected):
    def contribution(change):
        columns = {"weight": np.float32([change]), "weight.saturation": np.float32([saturation])}
        return iter([Rows(np.uint64([7]), columns)])

    [merged] = merge_round((Column("weight", "<f4", "blend", approximate=True),), list(map(contribution, (1, 2, 9))))
    assert {name: values.tolist() for name, values in merged.columns.items()} == {"weight": [pytest.approx(expected)]}
