"""`PythonObject`: an object that kernels can hold, and whose methods they call in the interpreter.

Compiled code counts its references to such an object as it does to an array, so the object lives exactly as long as
Python or a kernel has it. An exception in a method passes through the kernel unchanged, and so does Ctrl-C.
"""

import inspect
from functools import cache
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

import numpy as np
import xxhash
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, signature
from numba.extending import NativeValue, box, lower_builtin, models, register_model, unbox
from numba.np.numpy_support import as_dtype

_TYPES = {int: types.int64, float: types.float64, bool: types.boolean, np.ndarray: types.int64[::1]}


class PythonObject:
    """Kernels may call the public methods of a subclass, by the types that their annotations give.

    An argument is a number, an array that the method does not keep, or another such object. A result is an `int`, a
    `float`, a `bool`, a flat array of int64, such an object, or a tuple of those.
    """

    __slots__ = ()
    _numba_type_: ClassVar["ObjectType"]
    """Numba looks for this attribute."""

    def __init_subclass__(cls) -> None:
        cls._numba_type_ = ObjectType(cls)


class ObjectType(types.Type):
    def __init__(self, cls: type) -> None:
        self.cls = cls
        # The annotations decide how calls are compiled, and the name carries them into the kernel cache's fingerprint.
        annotations = [(name, method.__annotations__) for name, method in inspect.getmembers(cls, inspect.isfunction)]
        super().__init__(f"{cls.__qualname__}_{xxhash.xxh32_hexdigest(repr(annotations).encode())}")


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is tuple:
        return types.Tuple(list(map(_numba_type, get_args(annotation))))
    return annotation._numba_type_ if issubclass(annotation, PythonObject) else _TYPES[annotation]


@register_model(ObjectType)
class _ObjectModel(models.StructModel):
    def __init__(self, manager: Any, kind: ObjectType) -> None:
        super().__init__(manager, kind, [("meminfo", types.MemInfoPointer(types.voidptr)), ("address", types.voidptr)])


@unbox(ObjectType)
def _unbox(kind: ObjectType, address: Any, unboxing: Any) -> NativeValue:
    held = cgutils.create_struct_proxy(kind)(unboxing.context, unboxing.builder)
    held.meminfo, held.address = unboxing.pyapi.nrt_meminfo_new_from_pyobject(address, address), address
    return NativeValue(held._getvalue())


@box(ObjectType)
def _box(kind: ObjectType, value: Any, boxing: Any) -> Any:
    address = _to_python(boxing.pyapi, kind, value)
    boxing.context.nrt.decref(boxing.builder, kind, value)
    return address


def _to_python(api: Any, kind: Any, value: Any) -> Any:
    """A new reference to `value` as a Python object. Unlike Numba's boxing, it leaves `value` to the caller."""
    if isinstance(kind, ObjectType):
        api.incref(address := api.builder.extract_value(value, 1))
        return address
    if isinstance(kind, types.Array):
        api.decref(dtype := api.unserialize(api.serialize_object(as_dtype(kind.dtype))))  # Numba keeps it alive.
        return api.nrt_adapt_ndarray_to_python(kind, value, dtype)
    return api.from_native_value(kind, value)


@infer_getattr
class _ObjectMethods(AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, receiver: ObjectType, name: str) -> Any:
        if name.startswith("_") or not inspect.isfunction(method := getattr(receiver.cls, name, None)):
            return None
        result = _numba_type(get_type_hints(method)["return"])
        _lower_calls(name)
        self.context.refresh()

        class Call(AbstractTemplate):
            key = (ObjectType, name)

            def generic(self, args: Any, keywords: Any) -> Any:
                return signature(result, *map(types.unliteral, args), recvr=receiver)

        return types.BoundFunction(Call, receiver)


@cache
def _lower_calls(name: str) -> None:
    @lower_builtin((ObjectType, name), ObjectType, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        api = context.get_python_api(builder)
        gil = api.gil_ensure()
        objects = [_to_python(api, kind, value) for kind, value in zip(signature.args, args, strict=True)]
        result = _call_method(api, name, objects)
        for one in objects:
            api.decref(one)
        _raise_if(api, cgutils.is_null(builder, result), gil)
        native = api.to_native_value(signature.return_type, result)
        api.decref(result)
        _raise_if(api, native.is_error, gil)
        api.gil_release(gil)
        return native.value


def _call_method(api: Any, name: str, objects: list[Any]) -> Any:
    """Calls a method of the first object with the others. The name is made a Python string only once."""
    builder, label = api.builder, f"method_name.{name}"
    if (interned := builder.module.globals.get(label)) is None:
        interned = ir.GlobalVariable(builder.module, api.pyobj, label)
        interned.linkage, interned.initializer = "internal", api.pyobj(None)
    with builder.if_then(cgutils.is_null(builder, builder.load(interned)), likely=False):
        text = api.context.insert_const_string(builder.module, name)
        builder.store(_call_c(api, "PyUnicode_InternFromString", text), interned)
    array = builder.bitcast(cgutils.alloca_once_value(builder, cgutils.pack_array(builder, objects)), api.pyobjptr)
    count, no_keywords = api.py_ssize_t(len(objects)), api.pyobj(None)
    return _call_c(api, "PyObject_VectorcallMethod", builder.load(interned), array, count, no_keywords)


def _call_c(api: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(api.pyobj, [one.type for one in args])
    return api.builder.call(cgutils.get_or_insert_function(api.builder.module, kind, name), args)


def _raise_if(api: Any, failed: Any, gil: Any) -> None:
    """Leaves the kernel with the exception that Python has already set."""
    with api.builder.if_then(failed, likely=False):
        api.gil_release(gil)
        api.context.call_conv.return_exc(api.builder)
