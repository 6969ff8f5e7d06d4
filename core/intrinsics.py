"""What kernels need from the processor and Numba does not offer. These exist in compiled code only.

All of it is portable LLVM: where a processor has no wide registers or no prefetch, LLVM falls back to plain code.
None of it checks bounds, and offsets count items of a flat array.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

BLOCK = 16
"""Items to a vector register. A `Vector` is a whole number of blocks."""

_I32, _I64, _F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
_INTS, _FLOATS = ir.VectorType(_I32, BLOCK), ir.VectorType(_F32, BLOCK)


class Vector(types.Type):
    """Many int32 as one value, kept in registers. Vectors add and subtract item by item."""

    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        super().__init__(f"Vector({blocks})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.ArrayType(_INTS, kind.blocks))


def _address(context: Any, builder: Any, signature: Any, args: Any, item: Any = None, array: int = 0) -> Any:
    """Of an item of argument `array`, whose offset is the next argument; as a pointer to `item` if one is given."""
    data = context.make_array(signature.args[array])(context, builder, args[array]).data
    pointer = builder.gep(data, [args[array + 1]])
    return pointer if item is None else builder.bitcast(pointer, item.as_pointer())


def _blocks(builder: Any, vector: Any) -> Iterator[Any]:
    return (builder.extract_value(vector, block) for block in range(vector.type.count))


def _call(builder: Any, name: str, result: Any, *args: Any, **flags: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [a.type for a in args]), name)
    return builder.call(function, args, **flags)


@intrinsic
def borrowed(typing: Any, value: Any) -> Any:
    """`value` with arrays that count no references. Counting is atomic, so it stalls loops and makes threads collide.

    The caller must keep the original alive, as Python does for a kernel's arguments.
    """

    def strip(context: Any, builder: Any, kind: Any, member: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, member)
            array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
            return array._getvalue()
        if isinstance(kind, types.BaseTuple):
            for at, inner in enumerate(kind):
                stripped = strip(context, builder, inner, builder.extract_value(member, at))
                member = builder.insert_value(member, stripped, at)
        return member

    return value(value), lambda context, builder, signature, args: strip(context, builder, value, args[0])


def _prefetch(locality: int) -> Any:
    def define(typing: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            address = _address(context, builder, signature, args, ir.IntType(8))
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(locality), _I32(1))

        return types.void(array, types.int64), emit

    return intrinsic(define)


prefetch = _prefetch(3)
"""Starts to bring `array[offset]` into the nearest cache, without waiting for it."""
prefetch_far = _prefetch(2)
"""The same into the second-level cache, for what is not needed soon."""


@intrinsic
def load_vector(typing: Any, array: Any, offset: Any, blocks: Any) -> Any:
    """Reads as many blocks as the tuple `blocks` has items: a tuple's length is known to the compiler."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _address(context, builder, signature, args, _INTS)
        loaded = [builder.load(builder.gep(first, [_I64(block)]), align=4) for block in range(len(blocks))]
        return cgutils.pack_array(builder, loaded)

    return Vector(len(blocks))(array, types.int64, blocks), emit


@intrinsic
def store_vector(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = _address(context, builder, signature, args, _INTS)
        for at, block in enumerate(_blocks(builder, args[2])):
            builder.store(block, builder.gep(first, [_I64(at)]), align=4)

    return types.void(array, types.int64, vector), emit


def _itemwise(operations: tuple[Callable[..., Any], ...], instruction: str) -> None:
    @intrinsic
    def combine(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(_blocks(builder, args[0]), _blocks(builder, args[1]), strict=True)
            return cgutils.pack_array(builder, [getattr(builder, instruction)(*pair) for pair in pairs])

        return left(left, right), emit

    for operation in operations:
        overload(operation, jit_options={"forceinline": True})(
            lambda left, right: (lambda left, right: combine(left, right)) if isinstance(left, Vector) else None
        )


_itemwise((operator.add, operator.iadd), "add")
_itemwise((operator.sub, operator.isub), "sub")


@intrinsic
def sum_at(typing: Any, array: Any, offsets: Any) -> Any:
    """The sum of a float32 array's items at a vector of offsets, added in an order that is the same everywhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        total = None
        for block in _blocks(builder, args[1]):
            items = _gather(builder, data, block)
            total = items if total is None else builder.fadd(total, items)
        for half in (8, 4, 2, 1):
            upper = builder.shuffle_vector(total, total, _INTS([item ^ half for item in range(BLOCK)]))
            total = builder.fadd(total, upper)
        return builder.extract_element(total, _I32(0))

    return types.float32(array, offsets), emit


def _gather(builder: Any, data: Any, offsets: Any) -> Any:
    addresses = builder.gep(data, [offsets], source_etype=_F32)
    addresses.type = ir.VectorType(data.type, BLOCK)  # llvmlite does not know that a vector of offsets gives a vector
    every = ir.VectorType(ir.IntType(1), BLOCK)([1] * BLOCK)
    return _call(builder, "llvm.masked.gather.v16f32.v16p0", _FLOATS, addresses, _I32(4), every, _FLOATS(None))


@intrinsic
def differences(typing: Any, left: Any, left_offset: Any, right: Any, right_offset: Any) -> Any:
    """Compares 64 bytes of two arrays: bit n of the result is set where their nth bytes differ."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = (_address(context, builder, signature, args, ir.VectorType(ir.IntType(8), 64), at) for at in (0, 2))
        return builder.bitcast(builder.icmp_unsigned("!=", *(builder.load(side, align=1) for side in sides)), _I64)

    return types.int64(left, types.int64, right, types.int64), emit
