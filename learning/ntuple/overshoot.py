"""Notices when merged rounds overshoot, and backs off.

Rows that are read together correct the same error together, which the merge of a round cannot see row by row. If it
damps too little, each round overshoots and the next one swings back, so that successive rounds point in opposite
directions. In sound learning their cosine is near zero or above it.
"""

import numpy as np

WATCHED_ROWS = 20_000
_OVERSHOOTING, _RECOVERED = -0.25, 0.1
"""The cosine below which it backs off, and that above which it eases off again."""
_BACK_OFF, _EASE_OFF, _MOST_BACKOFF = 2.0, 0.95, 32.0


class OvershootMonitor:
    def __init__(self) -> None:
        self.backoff = 1.0
        """The factor by which damping should be raised."""
        self._next: tuple[np.ndarray, np.ndarray] | None = None
        self._samples: list[tuple[np.ndarray, np.ndarray, list[np.ndarray]]] = []

    def offer(self, keys: np.ndarray, saturation: np.ndarray) -> None:
        """Takes a sample of the worker's changes. Of those offered in a round, the most saturated is watched.

        A row counts by its saturation, so rare ones count little.
        """
        if self._next is None or saturation.sum() > self._next[1].sum():
            self._next = keys, saturation.astype(np.float64)

    def observe(self, weights: np.ndarray) -> None:
        """Takes the table after a round. A sample is watched for two rounds, and a new one starts at each."""
        if self._next:
            self._samples.append((*self._next, []))
            self._next = None
        for keys, _, history in self._samples:
            history.append(weights[keys])
        if self._samples and len(self._samples[0][2]) == 3:
            _, importance, history = self._samples.pop(0)
            earlier, later = np.diff(history, axis=0) * np.sqrt(importance)
            self._adjust(earlier @ later / max(float(np.linalg.norm(earlier) * np.linalg.norm(later)), 1e-30))

    def _adjust(self, cosine: float) -> None:
        if cosine < _OVERSHOOTING:
            self.backoff = min(self.backoff * _BACK_OFF, _MOST_BACKOFF)
        elif cosine > _RECOVERED:
            self.backoff = max(self.backoff * _EASE_OFF, 1.0)
