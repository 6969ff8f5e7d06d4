"""How far a search may go: a depth, a time, or both."""

import math
from numbers import Real
from typing import NamedTuple

from qarena.core.errors import InputError
from qarena.core.units import parse_duration

MAX_DEPTH = 64
MAX_SECONDS = 86_400


class Limits(NamedTuple):
    depth: int | None
    """It is None only if there is a time."""
    seconds: float | None

    @staticmethod
    def of(depth: int | None, time: str | float | None) -> "Limits":
        """Checks what a user has asked for. With neither, the depth is 1."""
        if depth is not None and (type(depth) is not int or not 1 <= depth <= MAX_DEPTH):
            raise InputError(f"the depth must be a whole number from 1 to {MAX_DEPTH}, not {depth!r}")
        return Limits(depth or 1, None) if time is None else Limits(depth, parse_time(time))


def parse_time(time: str | float) -> float:
    """The seconds for one move, from a number of them or from text like `50ms`."""
    try:
        seconds = float(time) if isinstance(time, Real) and not isinstance(time, bool) else parse_duration(time)
    except (InputError, OverflowError):
        seconds = math.nan
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"{time!r} is not a time for a move, above zero and at most a day: write it like 50ms or 2s")
    return seconds
