"""Large zeroed arrays that take memory only where they are written."""

import mmap
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike


def reserve(count: int, dtype: DTypeLike, huge_pages: bool = True) -> np.ndarray:
    """Huge pages spare random reads most of their address translation, at the price of taking 2 MB at a touch."""
    block = mmap.mmap(-1, max(1, count * np.dtype(dtype).itemsize), access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Only Linux takes this advice.
        block.madvise(mmap.MADV_HUGEPAGE if huge_pages else mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(block, dtype, count)
