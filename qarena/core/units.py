"""Durations and counts as people type them."""

import re
from decimal import Decimal

from qarena.core.errors import InputError

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e\+?\d{1,2})?"
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = rf"({_NUMBER})(ms|sec|min|[smhd])"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
MAX_COUNT = 2**53
"""Redis's Lua counts in doubles, which are exact up to here."""


def parse_duration(duration: str | float) -> float:
    """Seconds, from `90s`, `10m`, `1h30m` or a bare number of seconds."""
    text = re.sub(r"(?<=[a-z])\s+|\s+(?=[a-z])", "", str(duration).strip().lower())
    if re.fullmatch(_NUMBER, text):
        text += "s"
    if re.fullmatch(f"(?:{_PART}){{1,4}}", text):
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
        if 0 < seconds < MAX_COUNT:
            return seconds
    raise InputError(f"{duration!r} is not a duration above zero: write it like 90s, 10m or 2h")


def parse_count(count: str | float) -> int:
    """A whole number above zero, from `50000`, `50,000`, `50k`, `2M` or `1e6`."""
    text = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", str(count).strip().lower())
    if match := re.fullmatch(rf"({_NUMBER}) ?([kmgb]?)", text):
        number = Decimal(match[1]) * _MULTIPLES[match[2]]
        if 0 < number <= MAX_COUNT and number == int(number):
            return int(number)
    raise InputError(f"{count!r} is not a whole number from 1 to 9e15: write it like 50000, 50k, 2M or 1e6")
