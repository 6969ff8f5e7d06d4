"""One gradient step on an n-tuple network, with temporal coherence learning (Beal and Smith).

A weight's coherence is |sum of its errors| / sum of its |errors|. It is near 1 while the errors agree in sign, and
falls towards 0 once they are noise, so a weight's learning rate falls as the weight settles.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.bits import lowest_one
from qarena.core.jit.decorators import compiled
from qarena.core.jit.simd import BLOCK, at_most, load_floats, load_records, magnitudes, store_records, sum_of, zeros_in
from qarena.learning.ntuple.network import Network
from qarena.tables.record import ABS_ERROR, ERROR, MARK, RATE_SUM

MOST_STEP = 1.5
"""No weight gets more than this many times the learning rate, however its step is boosted."""
_F: Any = np.float32
_U: Any = np.uint64
_TINY = _F(1e-20)


@compiled
class Update(NamedTuple):
    """The settings of the step, and the undo log in which it notes each row that it is the first to change."""

    in_use: np.ndarray
    """It holds 1 for each look-up, and 0 for the places that only fill the last block."""
    undo_log: np.ndarray
    undo_log_length: np.ndarray
    crowds: np.ndarray
    td_lambda: float
    floor: float
    linear: float
    cubic: float
    """A weight of coherence x gets floor + linear x + cubic x^3 times the learning rate."""

    def apply(
        self, net: Network, rows: np.ndarray, first: int, td_error: float, slope: float, learning_rate: float
    ) -> float:
        """Moves the weights at `rows[first:]`, and returns by how much their sum moved."""
        gradient, alpha = td_error * slope, _F(learning_rate)
        floor, linear, cubic = _F(self.floor) * alpha, _F(self.linear) * alpha, _F(self.cubic) * alpha
        ceiling = _F(MOST_STEP) * alpha
        all_rates, logged = load_floats(self.in_use, 0) * 0, self.undo_log_length[0]
        for block in range(len(net.blocks)):
            at = first + block * BLOCK
            weights, errors, abs_errors, rate_sums = load_records(net.weights, rows, at)
            unlogged = zeros_in(rate_sums)
            while unlogged:
                self.log_row(net.weights, _U(rows[_U(at + lowest_one(unlogged))]))
                unlogged &= unlogged - 1

            coherence = (magnitudes(errors) + _TINY) / (abs_errors + _TINY)
            rates = floor + coherence * (linear + cubic * coherence * coherence)
            rates = at_most(rates, load_floats(self.in_use, block * BLOCK) * ceiling)
            weights += rates * gradient

            rate_sums += rates * (slope * slope) + MARK
            store_records(net.weights, rows, at, (weights, errors + gradient, abs_errors + abs(gradient), rate_sums))
            all_rates += rates
        crowd = self.undo_log_length[0] - logged
        for entry in range(logged, logged + crowd):
            self.crowds[_U(entry)] = crowd
        return sum_of(all_rates) * gradient

    def log_row(self, records: np.ndarray, at: int) -> None:
        """It copies first and checks after, so that no entry holds what another thread has changed meanwhile."""
        entry = self.undo_log[_U(self.undo_log_length[0])]
        entry["offset"], entry["weight"] = at, records[at]
        entry["error"], entry["abs_error"] = records[at + _U(ERROR)], records[at + _U(ABS_ERROR)]
        if records[at + _U(RATE_SUM)] == 0:
            records[at + _U(RATE_SUM)] = MARK
            self.undo_log_length[0] += 1
