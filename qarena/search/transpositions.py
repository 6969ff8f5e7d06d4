"""The transposition table of alpha-beta. In timed searches it lasts from move to move."""

import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from qarena.core.jit.decorators import compiled
from qarena.core.jit.intrinsics import prefetch
from qarena.core.memory import reserve
from qarena.core.random import mix

NO_MOVE = -1
_ENTRY = np.dtype(
    [
        ("tag", "i8"),
        ("estimate", "f8"),  # The table's value, or NaN before it has been asked. All values are the mover's.
        ("proved_low", "f8"),  # These bounds follow from the rules alone, so they hold at any depth.
        ("proved_high", "f8"),
        ("low", "f8"),  # These bounds come from a search to `depth`.
        ("high", "f8"),
        ("depth", "f4"),
        ("move", "i4"),  # The best move's place among the legal ones.
        ("age", "i8"),
    ]
)
_SLOTS_A_SECOND, _FEWEST_SLOTS, _MOST_SLOTS = 5_000_000, 2**14, 2**21


@compiled
class Transpositions(NamedTuple):
    entries: np.ndarray
    """A position has one of two adjacent entries. A newcomer replaces the older, or else the shallower."""
    salt: int
    """Keys are hashed with it, so a new one empties the table."""
    age: int
    """The number of the current search."""

    def prefetch(self, key: int) -> None:
        slot = mix(key ^ self.salt) & len(self.entries) - 1
        prefetch(self.entries, slot)
        prefetch(self.entries, slot ^ 1)

    def find(self, key: int) -> tuple[int, bool]:
        """The slot that holds a position or would take it, and whether it holds it."""
        tag = mix(key ^ self.salt)
        slot = tag & len(self.entries) - 1
        one, other = self.entries[slot], self.entries[slot ^ 1]
        if one["tag"] == tag or other["tag"] == tag:
            return slot if one["tag"] == tag else slot ^ 1, True
        keep_one = one["depth"] > other["depth"] if one["age"] == other["age"] else one["age"] > other["age"]
        return slot ^ 1 if keep_one else slot, False

    def probe(self, key: int, win: float) -> Any:
        """A position's entry. All that a new one knows is that no value lies beyond `win` on either side."""
        slot, found = self.find(key)
        entry = self.entries[slot]
        if not found:
            entry["tag"], entry["estimate"], entry["depth"], entry["move"] = mix(key ^ self.salt), np.nan, 0, NO_MOVE
            entry["proved_low"], entry["proved_high"], entry["low"], entry["high"] = -win, win, -np.inf, np.inf
        entry["age"] = self.age
        return entry


def slots_for(seconds: float) -> int:
    """A power of two with room for what a search of this length visits, within 1 to 128 MB."""
    return min(max(1 << int(seconds * _SLOTS_A_SECOND).bit_length(), _FEWEST_SLOTS), _MOST_SLOTS)


def resident(count: int, dtype: DTypeLike) -> np.ndarray:
    """A zeroed array whose pages are taken now. Their faults could otherwise use up all of a search's time."""
    array = reserve(count, dtype)
    array.view(np.uint8)[:: mmap.PAGESIZE] = 0
    return array


def new_transpositions(slots: int) -> Transpositions:
    return Transpositions(resident(slots, _ENTRY), 0, 0)
