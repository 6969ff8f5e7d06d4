"""Notices when merged rounds overshoot, and backs off.

Rows that are read together correct the same error together, which the merge of a round cannot see row by row. If it
damps too little, each round overshoots and the next one swings back, so that successive rounds point in opposite
directions. In sound learning their cosine is near zero or above it.
"""

from collections.abc import Sequence

import numpy as np

from qarena.store.rows import Rows
from qarena.store.segments import select
from qarena.tables.record import WEIGHT

_WATCHED_ROWS = 5000
_OVERSHOOTING, _RECOVERED = -0.25, 0.1
"""The cosine below which it backs off, and that above which it eases off again."""
_BACK_OFF, _EASE_OFF, _MOST_BACKOFF = 2.0, 0.95, 32.0


class OvershootMonitor:
    def __init__(self) -> None:
        self.backoff = 1.0
        """The factor by which damping should be raised."""
        self._earlier: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def observe(self, merged: Sequence[Rows], own: Sequence[Rows]) -> None:
        """Compares a merged round with the one before, on a sample of the rows that this worker changed in that one.

        A row counts by its saturation, so rare ones count little.
        """
        if self._earlier:
            keys, scale, earlier = self._earlier
            later = scale * _changes_of(keys, merged)
            self._adjust(_cosine(earlier, later))
        self._earlier = None
        if own:
            sample = own[-1][:: len(own[-1]) // _WATCHED_ROWS + 1]
            scale = np.sqrt(sample.columns[WEIGHT.saturation], dtype=np.float64)
            self._earlier = sample.keys.copy(), scale, scale * _changes_of(sample.keys, merged)

    def _adjust(self, cosine: float) -> None:
        if cosine < _OVERSHOOTING:
            self.backoff = min(self.backoff * _BACK_OFF, _MOST_BACKOFF)
        elif cosine > _RECOVERED:
            self.backoff = max(self.backoff * _EASE_OFF, 1.0)


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    """It avoids `@` and `norm`, whose BLAS threads would wait for cores that play keeps busy."""
    return float(np.sum(one * other) / max(np.sqrt(np.sum(one**2) * np.sum(other**2)), 1e-30))


def _changes_of(keys: np.ndarray, merged: Sequence[Rows]) -> np.ndarray:
    changes = np.zeros(len(keys))
    for piece in merged:
        found = select(piece, keys[keys.searchsorted(piece.keys[0]) : keys.searchsorted(piece.keys[-1], "right")])
        changes[keys.searchsorted(found.keys)] += found.columns[WEIGHT.name]
    return changes
