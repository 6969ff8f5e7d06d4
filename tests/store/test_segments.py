import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.store.errors import Damaged
from qarena.store.redis.compaction import compact
from qarena.store.rows import concatenate, empty_rows
from qarena.store.segments import change_layout, encode
from tests.store.helpers import SCHEMA, DictTable, as_dict, random_changes

LAYOUT = change_layout(SCHEMA)
EDGES = [0, 1, 2**32 - 1, 2**32, 2**32 + 1, 2**53 + 1, 2**63, 2**64 - 1]
key_sets = st.sets(st.sampled_from(EDGES) | st.integers(0, 50) | st.integers(0, 2**64 - 1), max_size=40).map(sorted)


def in_pieces(rows, size):
    return (rows[start : start + size] for start in range(0, len(rows), size))


@settings(derandomize=True, deadline=None)
@given(keys=key_sets.filter(len), piece=st.integers(1, 40), segment_bytes=st.integers(64, 600))
def test_rows_come_back_from_their_segments(keys, piece, segment_bytes):
    rows = random_changes(0, keys=keys)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qarena.store.segments.SEGMENT_BYTES", segment_bytes)
        encoded = list(encode(in_pieces(rows, piece), LAYOUT))
    assert concatenate([segment.decode(data, LAYOUT) for segment, data in encoded]) == rows


@pytest.mark.parametrize(("span", "key_bytes"), [(2**26, 4), (2**64, 8)])
def test_segments_stay_under_256_kb_and_near_keys_take_four_bytes(span, key_bytes):
    rows = random_changes(0, 50_000, span)
    sizes = [len(data) for _, data in encode([rows], LAYOUT)]
    assert 255 * 1024 < max(sizes) <= 256 * 1024
    assert sum(sizes) / len(rows) == pytest.approx(22 + key_bytes, abs=0.01)


def test_every_flipped_bit_and_every_cut_is_noticed():
    [(segment, data)] = encode([random_changes(0, 5)], LAYOUT)
    segment.verify(data)
    for at in range(len(data)):
        for wrong in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            with pytest.raises(Damaged):
                segment.verify(wrong)


@settings(derandomize=True, deadline=None)
@given(base=key_sets, entries=st.lists(st.tuples(key_sets, st.integers(1, 9)), max_size=5), piece=st.integers(1, 9))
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
