import os
import subprocess
import sys
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from enum import Enum, Flag, IntEnum, StrEnum
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.games.plain.keys import action_of, stable_key

Colour, Side = Enum("Colour", "RED BLUE"), Flag("Side", "LEFT RIGHT")
Rank, Suit = IntEnum("Rank", "ACE TWO"), StrEnum("Suit", "HEARTS")


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Board:
    pieces: frozenset
    note: str = field(default="", compare=False)


class Hand:
    def __init__(self, **cards):
        self.cards, self._hash = cards, hash(frozenset(cards.items()))

    @cached_property
    def size(self):
        return len(self.cards)


class Slotted:
    __slots__ = ("name",)

    def __init__(self, name):
        self.name = name


DISTINCT = [
    *(0, -1, -2, 2**63, 2**200, 0.5, Fraction(1, 3), None, "", "0", b"0", (), (0,), ((0,),), (0, None), ("ab", "c")),
    *(("a", "bc"), frozenset(), frozenset("abc"), frozenset({("a", 1), ("b", None), 3}), {"a": "b", "c": "d"}),
    *(Colour.RED, Colour.BLUE, Side.LEFT, Side.LEFT | Side.RIGHT, Board(frozenset("xy")), Board(frozenset("xz"))),
    *(Hand(a="x", b="y"), Hand(a="y", b="x"), Slotted("a"), Slotted("b"), deque("ab"), deque("ba"), Point, Board),
]


def test_different_values_have_different_keys():
    assert len(set(map(stable_key, DISTINCT))) == len(DISTINCT)


def test_keys_are_the_same_under_any_hash_seed():
    program = f"from {__name__} import *; print(list(map(stable_key, DISTINCT)))"
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=Path(__file__).parents[3])
    assert printed.decode().strip() == str(list(map(stable_key, DISTINCT)))


def test_stored_keys_never_change():
    values = ["XO.", ((1, 2), None, 0.5), Board(frozenset("xy")), Colour.RED, Hand(a="x"), 2**200, 7]
    assert list(map(stable_key, values)) == [
        7129476496279355433,
        4201975940582510611,
        -5441968010966588316,
        8544039601369757881,
        -3294977163129223542,
        -6689366202669586476,
        7,
    ]
    assert [action_of(move) for move in ("left", (0, 1), -3)] == [247380765879871, 47792094117377, -3]


def sized(hand):
    assert hand.size
    return hand


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((1, 0), (True, -0.0)),
        ((1, 2), Point(np.int8(1), Rank.TWO)),
        ("hearts", Suit.HEARTS),
        (frozenset([8, 16, 0]), {0, 16, 8.0}),
        ({"a": 1, "b": 2}, OrderedDict(b=2, a=1)),
        (Board(frozenset("xy"), "one note"), Board(frozenset("yx"), "another")),
        (Hand(a="x", b="y"), sized(Hand(b="y", a="x"))),
        (np.array([[1, 2]], np.int8), np.array([[1.0, 2.0]])),
    ],
)
def test_equal_values_have_one_key(one, other):
    assert stable_key(one) == stable_key(other)


ATOMS = st.sampled_from([0, 1, -1, -2, True, False, 0.0, 1.0, 1.5, 2**64, 2.0**64, None, "", "a", b"a"])
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=2).map(tuple) | st.frozensets(inner, max_size=2))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(VALUES, min_size=10, max_size=20))
def test_keys_are_equal_exactly_when_values_are(values):
    for one in values:
        assert [stable_key(one) == stable_key(other) for other in values] == [one == other for other in values]


@pytest.mark.parametrize("value", [object(), (1, (number for number in ()))])
def test_a_value_that_hides_its_content_has_no_key(value):
    with pytest.raises(TypeError):
        stable_key(value)
