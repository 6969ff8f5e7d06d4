"""Operations on 64-bit integers that mean the same in Python and in compiled code, where each is one instruction."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic

from qarena.core.jit.decorators import compiled_version

_MASK = 2**64 - 1


def count_ones(bits: int) -> int:
    return (int(bits) & _MASK).bit_count()


def lowest_one(bits: int) -> int:
    """The number of the lowest bit that is set; 64 if none is."""
    return count_ones(~bits & bits - 1)


def signed(bits: int) -> int:
    """The low 64 bits as a signed integer: what compiled arithmetic would have given."""
    return (int(bits) + 2**63 & _MASK) - 2**63


@intrinsic
def _popcount(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


compiled_version(count_ones)(lambda bits: lambda bits: _popcount(bits))
compiled_version(lowest_one)(lambda bits: lambda bits: _popcount(~bits & bits - 1))
compiled_version(signed)(lambda bits: lambda bits: types.int64(bits))
