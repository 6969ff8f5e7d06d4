"""Bit operations must mean the same in Python and in compiled code."""

from random import Random

from qarena.core.bits import count_ones, lowest_one, signed
from qarena.core.jit.decorators import kernel

NUMBERS = [0, 1, -1, 2**63 - 1, -(2**63), *(signed(Random(n).getrandbits(64) << n % 64) for n in range(1000))]


@kernel
def operations(number):
    return count_ones(number), lowest_one(number), signed(number * 3)


def test_python_and_compiled_code_agree():
    for number in NUMBERS:
        bits = f"{number % 2**64:064b}"
        assert operations(number) == operations.py_func(number)
        assert (count_ones(number), lowest_one(number)) == (bits.count("1"), 64 - len(bits.rstrip("0")))
