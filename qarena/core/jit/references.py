"""Passes qarena's named tuples by reference.

They hold dozens of arrays, of seven words each, and Numba would pass every word as an argument of its own.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel.models import OpaqueModel, TupleModel
from numba.extending import NativeValue, register_model, unbox

from qarena.core.jit.objects import ObjectType

SCALARS = types.Number, types.Boolean, types.NoneType, types.Literal, ObjectType
_ADDRESS = cgutils.voidptr_t


def leaves(kind: Any) -> list[Any]:
    """The types that a value consists of, however deeply its tuples are nested."""
    return [leaf for inner in kind for leaf in leaves(inner)] if isinstance(kind, types.BaseTuple) else [kind]


def is_ours(cls: type) -> bool:
    """Whether a class belongs to qarena, and not to a user."""
    return cls.__module__.startswith("qarena.")


def user_classes(*kinds: Any) -> list[type]:
    """Those of the named tuples among these types, and inside them."""
    found = []
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple) and not is_ours(kind.instance_class):
            found.append(kind.instance_class)
        found += user_classes(*kind) if isinstance(kind, types.BaseTuple) else []
    return found


def by_reference(kind: Any) -> bool:
    if not (isinstance(kind, types.NamedTuple) and is_ours(kind.instance_class)):
        return False
    others = [leaf for leaf in leaves(kind) if not isinstance(leaf, SCALARS)]
    return bool(others) and all(isinstance(leaf, types.Array) for leaf in others)


def member(builder: Any, value: Any, indices: tuple[int, ...]) -> Any:
    """A member of a tuple. If the tuple lies in memory, nothing else of it is read."""
    if not indices:
        return value
    if address := getattr(value, "lies_at", None):
        return _load(builder, cgutils.gep_inbounds(builder, address, 0, *indices))
    return builder.extract_value(value, indices)


def _load(builder: Any, address: Any) -> Any:
    """The memory must not change while the function runs, so the address can stand for the value."""
    value = builder.load(address)
    value.lies_at = address
    return value


class _ByReferenceModel(TupleModel):
    def get_argument_type(self) -> Any:
        return self.get_value_type().as_pointer()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return getattr(value, "lies_at", None) or cgutils.alloca_once_value(builder, value)

    def from_argument(self, builder: Any, address: Any) -> Any:
        return _load(builder, address)


@register_model(types.NamedTuple)
def _model(manager: Any, kind: Any) -> Any:
    return (_ByReferenceModel if by_reference(kind) else TupleModel)(manager, kind)


class TupleAddress(types.Type):
    """Such a tuple as the wrapper of a kernel sees it. Taking it from Python then needs a few calls for each member."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"reference to {target}")

    @property
    def key(self) -> Any:
        return self.target


register_model(TupleAddress)(OpaqueModel)


@unbox(TupleAddress)
def _unbox(kind: TupleAddress, source: Any, unboxing: Any) -> NativeValue:
    context, builder = unboxing.context, unboxing.builder
    address = builder.bitcast(cgutils.alloca_once(builder, context.get_value_type(kind.target)), _ADDRESS)
    failed = _call(_fill, context, builder, kind.target, address, source)
    return NativeValue(address, failed, lambda: _call(_release, context, builder, kind.target, address))


def _call(emit: Callable[..., Any], context: Any, builder: Any, kind: Any, address: Any, *more: Any) -> Any:
    """Calls a function that `emit` writes, once for each type in a module. It returns whether it failed."""
    name, arguments = f"{emit.__name__}.{kind._code}", (builder.bitcast(address, _ADDRESS), *more)
    if (function := builder.module.globals.get(name)) is None:
        function = ir.Function(builder.module, ir.FunctionType(cgutils.bool_t, [_ADDRESS] * len(arguments)), name)
        function.linkage = "internal"
        function.attributes.add("noinline")
        inner = ir.IRBuilder(function.append_basic_block())
        place = inner.bitcast(function.args[0], context.get_value_type(kind).as_pointer())
        inner.ret(emit(context, inner, kind, place, *function.args[1:]))
    return builder.call(function, arguments)


def _fill(context: Any, builder: Any, kind: Any, place: Any, source: Any) -> Any:
    api = context.get_python_api(builder)
    if isinstance(kind, types.Array):
        return cgutils.is_not_null(builder, api.nrt_adapt_ndarray_from_python(source, builder.bitcast(place, _ADDRESS)))
    if not isinstance(kind, types.BaseTuple):
        native = api.to_native_value(kind, source)
        builder.store(native.value, place)
        return native.is_error
    failed = cgutils.false_bit
    for at, inner in enumerate(kind):
        item = cgutils.gep_inbounds(builder, place, 0, at), api.tuple_getitem(source, at)
        failed = builder.or_(failed, _call(_fill, context, builder, inner, *item))
    return failed


def _release(context: Any, builder: Any, kind: Any, place: Any) -> Any:
    if not isinstance(kind, types.BaseTuple):
        context.nrt.decref(builder, kind, builder.load(place))
    else:
        for at, inner in enumerate(kind):
            if context.data_model_manager[inner].contains_nrt_meminfo():
                _call(_release, context, builder, inner, cgutils.gep_inbounds(builder, place, 0, at))
    return cgutils.false_bit
