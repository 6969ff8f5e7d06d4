"""The network's arithmetic. All weights are rows as wide as the hidden layer.

    sums   = the bias row + one row for what each input holds
    hidden = max(sums, 0) ** 2 + sums / 10
    value  = link(hidden . a head's row)

Squaring makes each unit a product of pairs of inputs, which a game's patterns mostly are. The linear term keeps a unit
from dying. The weights lie in blocks of 64 units, each with all rows, so the layer can widen without moving any.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.jit.simd import WIDE, at_least, load_wide, multiply_add, store_floats, sum_of, wide_zeros
from qarena.tables.plain_layer import LEAK

BIAS = 0
"""The row that every position has."""
_F: Any = np.float32
_I: Any = np.int64
_U: Any = np.uint64


@compiled
class Link(NamedTuple):
    """Turns an output into a value in the game's own rewards.

    Where returns are bounded it is a sigmoid, whose slow tails keep won positions apart. Elsewhere it grows as the
    square, so that the same weights can follow scores that rise a hundredfold.
    """

    bounded: bool
    middle: float
    scale: float

    def value(self, output: Any) -> Any:
        shaped = output / np.sqrt(_F(1) + output * output) if self.bounded else output * (_F(1) + np.abs(output))
        return _F(self.middle) + _F(self.scale) * shaped

    def error(self, output: float, target: float) -> float:
        """How far the output should move. It is linear in the target, so a value settles at its targets' mean."""
        error = (target - self.value(output)) / _F(self.scale)
        if self.bounded:
            return error / np.sqrt(_F(1) + output * output)
        return error / (_F(1) + _F(2) * abs(output))


@compiled
class HiddenLayer(NamedTuple):
    weights: np.ndarray
    rows: int
    width: int
    link: Link
    sums: np.ndarray
    """Those of the position that was accumulated last."""

    def place(self, row: int, first: int) -> int:
        """Where a row's block of the units from `first` on begins."""
        return first * self.rows + _I(row) * WIDE

    def block(self, row: int, first: int) -> Any:
        return load_wide(self.weights, self.place(row, first))

    def accumulate(self, rows: np.ndarray, count: int) -> None:
        for first in range(0, self.width, WIDE):
            sums = self.block(BIAS, first)
            for i in range(count):
                sums += self.block(rows[_U(i)], first)
            store_floats(self.sums, first, sums)

    def output(self, head: int) -> float:
        total = wide_zeros()
        for first in range(0, self.width, WIDE):
            total = multiply_add(self.activation(load_wide(self.sums, first)), self.block(head, first), total)
        return sum_of(total)

    def output_after(self, removed: np.ndarray, gone: int, added: np.ndarray, come: int, head: int) -> float:
        """The output if the position lost the first `gone` rows of `removed`, and gained `come` of `added`."""
        total = wide_zeros()
        for first in range(0, self.width, WIDE):
            sums = load_wide(self.sums, first)
            for i in range(gone):
                sums = sums - self.block(removed[_U(i)], first)
            for i in range(come):
                sums += self.block(added[_U(i)], first)
            total = multiply_add(self.activation(sums), self.block(head, first), total)
        return sum_of(total)

    def activation(self, sums: Any) -> Any:
        return sums * (at_least(sums, 0.0) + LEAK)

    def derivative(self, sums: Any) -> Any:
        return at_least(sums, 0.0) * 2.0 + LEAK
