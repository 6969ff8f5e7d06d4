"""What kernels need from the processor and Numba does not offer. These exist in compiled code only.

All of it is portable LLVM, here and in `simd.py`: where a processor has no wide registers or no prefetch, LLVM falls
back to scalar code. None of it checks bounds, and offsets count items of a flat array.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

I32, I64 = ir.IntType(32), ir.IntType(64)


def emit_address(context: Any, builder: Any, signature: Any, args: Any, item: Any = None, array: int = 0) -> Any:
    """The address in argument `array` at the offset in the next argument, cast to a pointer to `item` if given."""
    data = context.make_array(signature.args[array])(context, builder, args[array]).data
    pointer = builder.gep(data, [args[array + 1]])
    return pointer if item is None else builder.bitcast(pointer, item.as_pointer())


def emit_call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [a.type for a in args]), name)
    return builder.call(function, args)


def emit_prefetch(builder: Any, address: Any, to_write: bool = False) -> None:
    byte = builder.bitcast(address, ir.IntType(8).as_pointer())
    all_caches, as_data = I32(3), I32(1)
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), byte, I32(int(to_write)), all_caches, as_data)


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Starts to bring `array[offset]` into the nearest cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, emit_address(context, builder, signature, args))

    return types.void(array, types.int64), emit


@intrinsic
def differences(typing: Any, left: Any, left_offset: Any, right: Any, right_offset: Any) -> Any:
    """Compares 64 integers of two arrays: bit n of the result is set where their nth items differ."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = ir.VectorType(ir.IntType(left.dtype.bitwidth), 64)
        sides = (builder.load(emit_address(context, builder, signature, args, line, at), align=1) for at in (0, 2))
        return builder.bitcast(builder.icmp_unsigned("!=", *sides), I64)

    return types.int64(left, types.int64, right, types.int64), emit
