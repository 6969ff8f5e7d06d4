"""The numbers of an OpenSpiel tensor as cells. Stored tables rest on these levels, so they can never change."""

from collections.abc import Sequence

import numpy as np

from qarena.core.jit.decorators import kernel

_MOST_LEVELS = 128


class Levels:
    def __init__(self, seen: Sequence[np.ndarray]) -> None:
        """`seen` holds the tensors of some random games."""
        lows, steps, highest = np.array([_scale_of(numbers) for numbers in np.transpose(seen)], np.float32).T
        self._scales = np.array([1 / steps, 0.5 - lows / steps, highest])
        self.sizes = tuple((highest + 1).astype(int).tolist())

    def read(self, numbers: np.ndarray, spare: int = 0) -> np.ndarray:
        """It leaves room for `spare` more cells."""
        _fill(numbers, self._scales, cells := np.empty(len(self.sizes) + spare, np.int64))
        return cells


@kernel
def _fill(numbers: np.ndarray, scales: np.ndarray, cells: np.ndarray) -> None:
    for at in range(scales.shape[1]):
        level = numbers[at] * scales[0, at] + scales[1, at]
        cells[at] = int(min(level, scales[2, at])) if level > 0 else 0


def _scale_of(seen: np.ndarray) -> tuple[float, float, int]:
    """The lowest value, the step and the highest level of one number. Good play may reach twice as far as random."""
    if ((seen == 0) | (seen == 1)).all():
        return 0, 1, 1
    values = np.union1d(seen, [0])
    low, high = 2 * values[0], 2 * values[-1]
    step = max(np.diff(values).min(), (high - low) / (_MOST_LEVELS - 1))
    return low, step, round((high - low) / step)
