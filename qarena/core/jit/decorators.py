"""The decorators that make code compile.

`@kernel`    an entry point, called from Python: compiled for each game on first use, cached on disk, free of the GIL
             unless it is given a Python object.
`@inline`    a function for kernels. Called from Python it is an ordinary function.
`@helper`    the same for a large one, which is not copied into its callers. It takes every integer as an int64 and
             counts no references, so it can neither make nor return an array.
`@compiled`  a NamedTuple whose public methods kernels may call. This is how one kernel serves every game: it is
             specialised by the class of its argument.

Compiled code checks no bounds and integers wrap at 64 bits: validate input before a kernel sees it.
"""

import inspect
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin

from qarena.core.jit.cache import KernelCache
from qarena.core.jit.pipeline import OPTIONS, KernelCompiler, register_fragment

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_methods: dict[tuple[type, str], Callable[..., Any]] = {}
_names: Counter[str] = Counter()


def kernel(function: F) -> F:
    dispatcher = numba.jit(nogil=True, pipeline_class=KernelCompiler, **OPTIONS)(function)
    KernelCache(dispatcher)
    return dispatcher


def inline(function: F) -> F:
    register_fragment(function, lambda *kinds: function, forceinline=True)
    return function


def helper(function: F) -> F:
    register_fragment(function, lambda *kinds: function, widens=True, forceinline=False, _nrt=False)
    return function


def subroutine(entry: F) -> F:
    """What other kernels call in place of a kernel that takes a game. Otherwise they could have no outline."""
    function = entry.py_func  # type: ignore[attr-defined]
    register_fragment(function, lambda *kinds: function, forceinline=False)
    return function


def compiled_version(function: Callable[..., Any]) -> Callable[[F], F]:
    """For a function that is given the types of the arguments, and returns what kernels run in place of `function`."""

    def register(body_for: F) -> F:
        register_fragment(function, body_for, forceinline=True)
        return body_for

    return register


def compiled(cls: type[T]) -> type[T]:
    """A method is compiled only when a kernel calls it, so methods that handle text can stand beside the others."""
    # Numba tells tuples apart by name and fields, so a game that was edited and loaded again needs a new name.
    if namesakes := _names[cls.__qualname__]:
        cls.__name__ += f"_{namesakes}"
    _names[cls.__qualname__] += 1
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            _methods[cls, name] = _callable_in_kernels(method)
    return cls


@cache
def _callable_in_kernels(method: Callable[..., Any]) -> Callable[..., Any]:
    """Registers a method once, however many classes share it, and lowers a bound call of it to a function call."""

    @lower_builtin((_Methods, method), types.BaseNamedTuple, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.typing_context.resolve_value_type(method)
        call = context.get_function(function, function.get_call_type(context.typing_context, signature.args, {}))
        context.add_linking_libs(getattr(call, "libs", ()))
        if len(args) < len(signature.args):  # Numba takes a tuple without fields for no receiver at all.
            args = (context.get_constant_null(signature.args[0]), *args)
        return call(builder, args)

    return inline(method)


@infer_getattr
class _Methods(AttributeTemplate):
    """Types `value.name(...)` as a call of the method that the value's class has under that name."""

    key = types.BaseNamedTuple

    def generic_resolve(self, receiver: Any, name: str) -> Any:
        method = _methods.get((receiver.instance_class, name))
        if method is None:
            return None

        class Call(AbstractTemplate):
            key = (_Methods, method)

            def generic(self, args: Any, keywords: Any) -> Any:
                function = self.context.resolve_value_type(method)
                kinds = (receiver, *map(types.unliteral, args))
                return function.get_call_type(self.context, kinds, keywords).as_method()

        return types.BoundFunction(Call, receiver)
