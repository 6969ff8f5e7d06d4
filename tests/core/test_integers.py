"""Bit operations, the hash and random numbers must mean the same in Python and in compiled code."""

from collections import Counter
from random import Random

import pytest

from qarena.core.bits import count_ones, lowest_one, signed
from qarena.core.jit.decorators import kernel
from qarena.core.random import mix, seeded


@kernel
def everything(number, random):
    draws = random.bits(), random.below(1000), random.uniform()
    return count_ones(number), lowest_one(number), signed(number * 3), mix(number), draws


def test_python_and_compiled_code_agree():
    random, one, other = Random(1), seeded(5), seeded(5)
    for number in [0, 1, -1, 2**63 - 1, -(2**63), *(signed(random.getrandbits(64) << n % 64) for n in range(1000))]:
        bits = f"{number % 2**64:064b}"
        assert everything(number, one) == everything.py_func(number, other)
        assert (count_ones(number), lowest_one(number)) == (bits.count("1"), 64 - len(bits.rstrip("0")))


def test_the_hash_behind_stored_keys_is_splitmix64():
    assert [mix(n * 0x9E3779B97F4A7C15) % 2**64 for n in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_a_stream_is_even_and_depends_on_every_seed():
    random = seeded(1)
    counts = Counter(random.below(6) for _ in range(6000))
    assert [counts[side] for side in range(6)] == pytest.approx([1000] * 6, abs=120)
    assert len({seeded(*seeds).bits() for seeds in [(1,), (2,), (1, 0), (1, 2), (2, 1)]}) == 5
