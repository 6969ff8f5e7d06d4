"""The hash and random numbers must mean the same in Python and in compiled code."""

from collections import Counter

import pytest

from qarena.core.jit.decorators import kernel
from qarena.core.random import mix, seeded
from tests.core.test_bits import NUMBERS


@kernel
def draws(number, random):
    return mix(number), random.bits(), random.below(1000), random.uniform()


def test_python_and_compiled_code_agree():
    one, other = seeded(5), seeded(5)
    for number in NUMBERS:
        assert draws(number, one) == draws.py_func(number, other)


def test_the_hash_behind_stored_keys_is_splitmix64():
    assert [mix(n * 0x9E3779B97F4A7C15) % 2**64 for n in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_a_stream_is_even_and_depends_on_every_seed():
    random = seeded(1)
    counts = Counter(random.below(6) for _ in range(6000))
    assert [counts[side] for side in range(6)] == pytest.approx([1000] * 6, abs=120)
    assert len({seeded(*seeds).bits() for seeds in [(1,), (2,), (1, 0), (1, 2), (2, 1)]}) == 5
