"""Notices when merged rounds overshoot, and backs off.

Rows that are read together correct the same error together, which the merge of a round cannot see row by row. If it
damps too little, each round overshoots and the next one swings back, so that successive rounds point in opposite
directions. In sound learning their cosine is near zero or above it.
"""

import math
from collections.abc import Sequence

import numpy as np

from qarena.store.rows import Rows
from qarena.store.segments import select
from qarena.tables.record import WEIGHT

_WATCHED_ROWS = 5000
_OVERSHOOTING, _RECOVERED = -0.25, 0.1
"""The cosine below which it backs off, and that above which it eases off again."""
_RESISTING, _AGREEING, _SMOOTHING = -0.2, -0.05, 0.3
"""The same for the cosine between the momentum and the workers' steps, of which a running mean is taken.

Sound momentum settles where that cosine is 0, so both lie below it."""
_MOST_GROWTH = 1.3
"""Momentum grows by at most this factor a round. After a stall one round holds the play of a hundred, and to repeat
that change for many more rounds would wreck the table."""
_FIRST_COLD_SHARE, _LEAST_COLD_SHARE, _MOST_EASING = 0.3, 0.04, 2.0
_COLD_COSINE, _COLD_GAIN = 0.1, 6.0
_BACK_OFF, _EASE_OFF, _MOST_BACKOFF = 2.0, 0.95, 32.0


class _Backoff:
    def __init__(self) -> None:
        self.backoff = 1.0
        """The factor by which rounds should be more cautious."""

    def _back_off(self) -> None:
        self.backoff = min(self.backoff * _BACK_OFF, _MOST_BACKOFF)

    def _ease_off(self) -> None:
        self.backoff = max(self.backoff * _EASE_OFF, 1.0)


class MomentumMonitor(_Backoff):
    """For a dense table. Momentum has gone too far when the workers' own steps keep pushing back against it."""

    def __init__(self) -> None:
        super().__init__()
        self._carried, self._agreement = np.empty(0, np.float32), _AGREEING
        self._usual = 0.0
        """The length of the latest changes, which follows them by at most `_MOST_GROWTH` a round."""

    def onward(self, change: np.ndarray, reach: float) -> np.ndarray:
        """The part of a merged change that is carried into the next round."""
        carried, length = np.zeros_like(change), _length(change)
        carried[: len(self._carried)] = self._carried[: len(change)]
        steps = change - carried
        allowed = min(length, _MOST_GROWTH * self._usual or math.inf)
        self._usual = max(allowed, self._usual / _MOST_GROWTH)
        # Sound momentum is about sqrt(reach / 2) times as long as a round's steps. Steps that are far shorter, as after
        # a stall or while workers wait, could not steer it, and it would run away with the table.
        share = min(allowed, (1 + math.sqrt(reach)) * _length(steps)) / length if length else 0
        if len(self._carried) == len(change):
            self._agreement += _SMOOTHING * (_cosine(carried, steps) - self._agreement)
        if self._agreement < _RESISTING:
            self._back_off()
            self._agreement, change = 0.0, np.zeros_like(change)  # It starts afresh, as in an adaptive restart.
        elif self._agreement > _AGREEING:
            self._ease_off()
        self._carried = change * np.float32(share * (1 - min(self.backoff / reach, 1)))
        return self._carried


class _RoundPairs:
    """Compares a merged round with the one before, on a sample of the rows that this worker changed in that one.

    A row counts by its saturation, so rare ones count little.
    """

    def __init__(self) -> None:
        self._earlier: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def cosine(self, merged: Sequence[Rows], own: Sequence[Rows]) -> float | None:
        found = None
        if self._earlier:
            keys, scale, earlier = self._earlier
            found = _cosine(earlier, scale * _changes_of(keys, merged))
        self._earlier = None
        if own:
            sample = own[-1][:: len(own[-1]) // _WATCHED_ROWS + 1]
            scale = np.sqrt(sample.columns[WEIGHT.saturation], dtype=np.float64)
            self._earlier = sample.keys.copy(), scale, scale * _changes_of(sample.keys, merged)
        return found


class OvershootMonitor(_Backoff):
    """For an n-tuple table, whose damping is raised.

    Positions that share a cold row share few others, so their corrections overlap less and can be damped less. How
    much less differs tenfold between games, so it is found by keeping successive full rounds just in agreement.
    """

    def __init__(self) -> None:
        super().__init__()
        self.cold_share = _FIRST_COLD_SHARE
        """The share of the damping that cold rows get."""
        self._rounds, self._full_rounds = _RoundPairs(), _RoundPairs()

    def observe(self, merged: Sequence[Rows], own: Sequence[Rows], with_cold_rows: bool = False) -> None:
        if (cosine := self._rounds.cosine(merged, own)) is not None:
            if cosine < _OVERSHOOTING:
                self._back_off()
            elif cosine > _RECOVERED:
                self._ease_off()
        if with_cold_rows and (cosine := self._full_rounds.cosine(merged, own)) is not None:
            share = self.cold_share * 2 ** (_COLD_GAIN * (_COLD_COSINE - cosine))
            self.cold_share = min(max(share, self.cold_share / _MOST_EASING, _LEAST_COLD_SHARE), 1.0)


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    """It avoids `@`, whose BLAS threads would wait for cores that play keeps busy."""
    return float(np.einsum("i,i", one, other))


def _length(vector: np.ndarray) -> float:
    return math.sqrt(_dot(vector, vector))


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return _dot(one, other) / max(_length(one) * _length(other), 1e-30)


def _changes_of(keys: np.ndarray, merged: Sequence[Rows]) -> np.ndarray:
    changes = np.zeros(len(keys))
    for piece in merged:
        found = select(piece, keys[keys.searchsorted(piece.keys[0]) : keys.searchsorted(piece.keys[-1], "right")])
        changes[keys.searchsorted(found.keys)] += found.columns[WEIGHT.name]
    return changes
