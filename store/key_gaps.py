"""Rising keys as their gaps in LEB128: seven bits to a byte, lowest first, with the top bit set on all but the last."""

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.store.rows import read_only

_MOST_BYTES = 5
"""A segment that codes its gaps spans less than 2^32."""


def encode_gaps(keys: np.ndarray, block_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the bytes, and where each block of keys starts among them, followed by their length."""
    data, starts = np.empty(_MOST_BYTES * len(keys), np.uint8), np.empty(-(-len(keys) // block_rows) + 1, "<u4")
    _encode(read_only(keys).view(np.int64), block_rows, data, starts)
    return data[: starts[-1]], starts


def decode_gaps(data: bytes, first: int, count: int) -> np.ndarray:
    """The keys from the start of any block, whose first key is `first`. That key's own gap is skipped."""
    keys = np.zeros(count + 1, np.uint64)
    _decode(np.frombuffer(data, np.uint8), keys.view(np.int64))
    keys += np.uint64((first - int(keys[0])) % 2**64)
    return keys[:count]


def compile_gaps() -> None:
    decode_gaps(encode_gaps(np.zeros(1, np.uint64), 1)[0].tobytes(), 0, 1)


@kernel
def _encode(keys: np.ndarray, block_rows: int, data: np.ndarray, starts: np.ndarray) -> None:
    size, previous = 0, keys[0]
    for block in range(len(starts) - 1):
        starts[block] = size
        for key in keys[block * block_rows : (block + 1) * block_rows]:
            gap, previous = key - previous, key
            while gap >= 128:
                data[size], size, gap = gap & 127 | 128, size + 1, gap >> 7
            data[size], size = gap, size + 1
    starts[-1] = size


@kernel
def _decode(data: np.ndarray, offsets: np.ndarray) -> None:
    """The last place of `offsets` is spare. Each byte writes its sum so far, which avoids a branch on its top bit."""
    count = total = shift = 0
    for byte in data:
        total += (byte & 127) << shift
        offsets[count] = total
        count, shift = count + (byte < 128), (shift + 7) * (byte >= 128)
        if count == len(offsets) - 1:
            break
