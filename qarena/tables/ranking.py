"""Lets an n-tuple network see large cell values by their order alone.

Where tiles merge, the play around 512, 4096 and 16384 is the same as around 256, 512 and 1024: three tiles stand in
order and wait. With ranks both boards read the same weights, so what is learned early in a game holds late in it too.
This carries on the tile downgrading of Guei, Chen and Wu, which closes only one gap between the values.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qarena.core.errors import InputError

MOST_RANKED_VALUES = 12


@dataclass(frozen=True)
class Ranking:
    """The least value from `first` on that a position holds reads as `first`, the next as `first + 1`, and so on.

    All beyond the `count` least read as the last of those. Cells have up to `radix` values.
    """

    first: int
    count: int
    radix: int

    def __post_init__(self) -> None:
        least = max(self.radix - MOST_RANKED_VALUES, 1)
        if self.radix > 63:
            raise InputError(f"rank_from is for cells of up to 63 values, and this game has one of {self.radix}")
        if not least <= self.first < self.radix:
            raise InputError(f"rank_from must be from {least} to {self.radix - 1} in this game, or 0 for no ranks")

    @property
    def highest(self) -> int:
        return self.first + self.count - 1

    @cached_property
    def table(self) -> np.ndarray:
        """What a value reads as, at `present * radix + value`. Bit n of `present` says if a cell holds `first + n`."""
        present, values = np.ogrid[: 1 << self.radix - self.first, : self.radix]
        below = np.bitwise_count(present << self.first & (1 << values) - 1)
        return np.where(values < self.first, values, np.minimum(self.first + below, self.highest)).astype("u1").ravel()
