import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.store.errors import Damaged
from qarena.store.rows import Column, Rows, concatenate
from qarena.store.segments import contribution_layout, encode, exact_change_layout
from tests.store.helpers import SCHEMA, random_changes

LAYOUT = exact_change_layout(SCHEMA)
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


WEIGHTS = tuple(
    Column(name, "<f4", rule, approximate=True) for name, rule in zip("abc", ("blend", "add", "add"), strict=True)
)


def rounded_rows(keys):
    columns = {name: np.arange(len(keys), dtype=np.float32) % 99 - 7 for name, _ in contribution_layout(WEIGHTS)}
    return Rows(np.array(keys, np.uint64), columns)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([1, 127, 128, 2**14, 2**21, 2**28, 2**32 - 1, 2**32]) | st.integers(1, 300), min_size=1)
)
def test_keys_come_back_from_their_gaps_with_or_without_an_index(gaps):
    rows, layout = rounded_rows(np.cumsum(gaps)), contribution_layout(WEIGHTS)
    for strip in (lambda segment: segment, lambda segment: segment.without_index()):
        assert concatenate([strip(segment).decode(data, layout) for segment, data in encode([rows], layout)]) == rows


def test_a_rounded_change_to_three_columns_takes_under_ten_bytes():
    rows = rounded_rows(np.unique(np.random.default_rng(0).integers(0, 2**21, 90_000)))
    assert sum(len(data) for _, data in encode([rows], contribution_layout(WEIGHTS))) / len(rows) < 9.1
