import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.store.merging import add_up_alike, compact, merge_round
from qarena.store.rows import Column, Rows, concatenate, empty_rows
from qarena.store.segments import contribution_layout, encode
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


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(key_sets.filter(len), st.integers(1, 9), st.integers(1, 3)), min_size=1, max_size=4))
def test_adding_up_segments_with_the_same_keys_leaves_each_rows_mean_as_it_is(kinds):
    schema = tuple(Column(name, "<f4", "blend", approximate=True, averaged=True) for name in ("one", "other"))
    random, encoded, by_key = np.random.default_rng(0), [], {}
    for keys, size, workers in kinds:
        for values in random.integers(-99, 99, (workers, 2, len(keys))).astype(np.float32):
            rows = Rows(np.array(sorted(keys), np.uint64), {"one": values[0], "other": values[1]})
            encoded += encode([rows], contribution_layout(schema), size)
            for key, pair in zip(sorted(keys), values.T, strict=True):
                by_key.setdefault(key, []).append(pair)
    merged = concatenate(list(merge_round(schema, [iter([rows]) for rows in add_up_alike(schema, encoded)])))
    assert merged.keys.tolist() == sorted(by_key)
    means = np.array([np.mean(by_key[key], axis=0) for key in sorted(by_key)])
    np.testing.assert_allclose(np.array([merged.columns["one"], merged.columns["other"]]).T, means, rtol=1e-6)


@pytest.mark.parametrize(("saturation", "expected"), [(0, 12), (1e-30, 12), (0.5, 12 * 0.875 / 1.5), (1, 4)])
def test_changes_to_a_cold_row_add_up_and_those_to_a_hot_one_are_averaged(saturation, expected):
    def contribution(change):
        columns = {"weight": np.float32([change]), "weight.saturation": np.float32([saturation])}
        return iter([Rows(np.uint64([7]), columns)])

    [merged] = merge_round((Column("weight", "<f4", "blend", approximate=True),), list(map(contribution, (1, 2, 9))))
    assert {name: values.tolist() for name, values in merged.columns.items()} == {"weight": [pytest.approx(expected)]}
