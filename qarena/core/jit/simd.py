"""Vector registers for kernels: `Vector` for offsets into a table, and `Floats` for what lies at them.

A function with the arguments `array, offsets, first` reaches `array` at the block of offsets from `offsets[first]` on.
It does so item by item, because gather and scatter instructions are slower than that on many processors.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from qarena.core.jit.intrinsics import I32, I64, emit_address, emit_call, emit_prefetch

BLOCK = 8
"""The number of items in a register. Some processors have wider ones, but lower their clock to use them."""
WIDE = 64
"""The items of a wide block. It spans several registers, so that long chains of additions run side by side."""
LANES = 16
"""A long dot product is kept as so many partial sums, which are added up only at its end."""

_INTS, _FLOATS, _RECORD = (
    ir.VectorType(*kind) for kind in ((I32, BLOCK), (ir.FloatType(), BLOCK), (ir.FloatType(), 4))
)


class Vector(types.Type):
    """A whole number of blocks of int32 as one value. Vectors add and subtract item by item."""

    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        super().__init__(f"Vector({blocks})")


class Floats(types.Type):
    """A block of float32 as one value. Arithmetic goes item by item, and a scalar stands for every item."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Floats({count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.ArrayType(_INTS, kind.blocks))


@register_model(Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Floats) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.count))


_floats, _lanes, _wide = Floats(BLOCK), Floats(LANES), Floats(WIDE)


def _blocks(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_value(vector, block) for block in range(vector.type.count)]


def _shuffle(builder: Any, left: Any, right: Any, items: Iterable[int]) -> Any:
    order = list(items)
    return builder.shuffle_vector(left, right, ir.VectorType(I32, len(order))(order))


def _vector_arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: left if isinstance(left, Vector) and left == right else None)

    @lower_builtin(operation, Vector, Vector)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(_blocks(builder, args[0]), _blocks(builder, args[1]), strict=True)
        return cgutils.pack_array(builder, [getattr(builder, instruction)(*pair) for pair in pairs])


def _block_among(*kinds: Any) -> Floats | None:
    return next((kind for kind in kinds if isinstance(kind, Floats)), None)


def _as_blocks(context: Any, builder: Any, signature: Any, args: Any) -> Iterator[Any]:
    """The arguments as blocks like the result, with each scalar in every item."""
    block = context.get_value_type(signature.return_type)
    for value, kind in zip(args, signature.args, strict=True):
        if not isinstance(kind, Floats):
            value = builder.insert_element(block(None), context.cast(builder, value, kind, types.float32), I32(0))
            value = _shuffle(builder, value, value, [0] * block.count)
        yield value


def _float_arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _block_among(left, right))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*_as_blocks(context, builder, signature, args))

    for kinds in ((Floats, Floats), (Floats, types.Number), (types.Number, Floats)):
        lower_builtin(operation, *kinds)(emit)


_vector_arithmetic(operator.add, "add")
_vector_arithmetic(operator.iadd, "add")
_vector_arithmetic(operator.sub, "sub")
_float_arithmetic(operator.add, "fadd")
_float_arithmetic(operator.iadd, "fadd")
_float_arithmetic(operator.sub, "fsub")
_float_arithmetic(operator.mul, "fmul")
_float_arithmetic(operator.truediv, "fdiv")


@intrinsic
def load_vector(typing: Any, array: Any, offset: Any, blocks: Any) -> Any:
    """Reads as many blocks as the tuple `blocks` has items: a tuple's length is known to the compiler."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = emit_address(context, builder, signature, args, _INTS)
        loaded = [builder.load(builder.gep(first, [I64(block)]), align=4) for block in range(len(blocks))]
        return cgutils.pack_array(builder, loaded)

    return Vector(len(blocks))(array, types.int64, blocks), emit


@intrinsic
def store_vector(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = emit_address(context, builder, signature, args, _INTS)
        for at, block in enumerate(_blocks(builder, args[2])):
            builder.store(block, builder.gep(first, [I64(at)]), align=4)

    return types.void(array, types.int64, vector), emit


def _loader(block: Floats) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(emit_address(context, builder, signature, args, context.get_value_type(block)), align=4)

        return block(array, types.int64), emit

    return load


load_floats, load_lanes, load_wide = _loader(_floats), _loader(_lanes), _loader(_wide)


@intrinsic
def store_floats(typing: Any, array: Any, offset: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], emit_address(context, builder, signature, args, args[2].type), align=4)

    return types.void(array, types.int64, block), emit


def _zeros(block: Floats) -> Any:
    @intrinsic
    def zeros(typing: Any) -> Any:
        return block(), lambda context, builder, signature, args: context.get_value_type(block)([0] * block.count)

    return zeros


lane_zeros, wide_zeros = _zeros(_lanes), _zeros(_wide)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blocks = list(_as_blocks(context, builder, signature, args))
        return emit_call(builder, f"llvm.{name}.v{signature.return_type.count}f32", blocks[0].type, *blocks)

    return emit


def _picker(comparison: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = list(_as_blocks(context, builder, signature, args))
        return builder.select(builder.fcmp_ordered(comparison, *sides), *sides)

    return emit


@intrinsic
def magnitudes(typing: Any, block: Any) -> Any:
    return block(block), _llvm_function("fabs")


@intrinsic
def square_roots(typing: Any, block: Any) -> Any:
    return block(block), _llvm_function("sqrt")


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, in one instruction where the processor has it."""
    return addend(left, right, addend), _llvm_function("fmuladd")


@intrinsic
def add_products(typing: Any, left: Any, right: Any, lanes: Any) -> Any:
    """Adds the products of two wide blocks' items to the partial sums `lanes`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[2]
        for at in range(0, WIDE, LANES):
            parts = (_shuffle(builder, block, block, range(at, at + LANES)) for block in args[:2])
            total = emit_call(builder, f"llvm.fmuladd.v{LANES}f32", total.type, *parts, total)
        return total

    return _lanes(_wide, _wide, _lanes), emit


@intrinsic
def at_most(typing: Any, block: Any, limit: Any) -> Any:
    """Each item, or the same item of `limit` if that is less."""
    return block(block, limit), _picker("<")


@intrinsic
def at_least(typing: Any, block: Any, limit: Any) -> Any:
    return block(block, limit), _picker(">")


@intrinsic
def zeros_in(typing: Any, block: Any) -> Any:
    """Bit n of the result is set where item n is 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = builder.fcmp_ordered("==", args[0], _FLOATS([0] * BLOCK))
        return builder.zext(builder.bitcast(zeros, ir.IntType(BLOCK)), I64)

    return types.int64(_floats), emit


@intrinsic
def sum_of(typing: Any, block: Any) -> Any:
    """Adds the items in an order that is the same on every processor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        while half := total.type.count // 2:
            total = builder.fadd(*(_shuffle(builder, total, total, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(total, I32(0))

    return types.float32(block), emit


def _addresses(context: Any, builder: Any, signature: Any, args: Any, item: Any = None) -> Iterator[Any]:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    first = emit_address(context, builder, signature, args, array=1)
    for at in range(BLOCK):
        # Marked atomic, it stays a scalar load: LLVM would otherwise pick the offsets out of a register, slowly.
        offset = builder.load_atomic(builder.gep(first, [I64(at)]), "monotonic", 4)
        address = builder.gep(data, [builder.zext(offset, I64)])
        yield address if item is None else builder.bitcast(address, item.as_pointer())


def _prefetcher(to_write: bool) -> Any:
    @intrinsic
    def prefetch(typing: Any, array: Any, offsets: Any, first: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            for address in _addresses(context, builder, signature, args):
                emit_prefetch(builder, address, to_write)

        return types.void(array, offsets, types.int64), emit

    return prefetch


prefetch_at, prefetch_for_write_at = _prefetcher(to_write=False), _prefetcher(to_write=True)


@intrinsic
def sum_at(typing: Any, array: Any, offsets: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args)
        even, odd = builder.load(next(addresses)), builder.load(next(addresses))
        for address in addresses:
            even, odd = odd, builder.fadd(even, builder.load(address))
        return builder.fadd(even, odd)

    return types.float32(array, offsets, types.int64), emit


def _transposed(builder: Any, blocks: list[Any]) -> list[Any]:
    """Four blocks are two 4x4 matrices side by side. This transposes both."""

    def paired(two: list[Any], pattern: tuple[int, ...]) -> Any:
        return _shuffle(builder, two[0], two[1], (half + item for half in (0, 4) for item in pattern))

    pairs = [[paired(two, pattern) for two in (blocks[:2], blocks[2:])] for pattern in ((0, 8, 1, 9), (2, 10, 3, 11))]
    return [paired(two, pattern) for two in pairs for pattern in ((0, 1, 8, 9), (2, 3, 10, 11))]


@intrinsic
def load_records(typing: Any, array: Any, offsets: Any, first: Any) -> Any:
    """Reads four float32 at each offset, and returns the firsts, the seconds, the thirds and the fourths."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        records = [
            builder.load(address, align=16) for address in _addresses(context, builder, signature, args, _RECORD)
        ]
        blocks = [_shuffle(builder, records[at], records[at + 4], range(BLOCK)) for at in range(4)]
        return cgutils.pack_array(builder, _transposed(builder, blocks))

    return types.UniTuple(_floats, 4)(array, offsets, types.int64), emit


@intrinsic
def store_records(typing: Any, array: Any, offsets: Any, first: Any, columns: Any) -> Any:
    """The reverse of `load_records`. Where an offset comes twice, the later one stands."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        blocks = _transposed(builder, _blocks(builder, args[3]))
        for at, address in enumerate(_addresses(context, builder, signature, args, _RECORD)):
            block, half = blocks[at % 4], at - at % 4
            builder.store(_shuffle(builder, block, block, range(half, half + 4)), address, align=16)

    return types.void(array, offsets, types.int64, columns), emit
