"""The three roads into compiled code.

`@kernel`    an entry point, called from Python: compiled for each game on first use, cached on disk, free of the GIL.
`@inline`    a helper for kernels. Called from Python it is an ordinary function.
`@compiled`  a NamedTuple whose public methods kernels may call. This is how one kernel serves every game: it is
             specialised by the class of its argument.

Compiled code checks no bounds and integers wrap at 64 bits: validate input before a kernel sees it.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import types
from numba.extending import overload_method, register_jitable

from qarena.core.cache import KernelCache, watch_class

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def kernel(function: F) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    KernelCache(dispatcher)
    return dispatcher


def inline(function: F) -> F:
    return register_jitable(forceinline=True, error_model="numpy")(function)


def compiled(cls: type[T]) -> type[T]:
    """A method is compiled only when a kernel calls it, so methods that handle text can stand beside the others."""
    watch_class(cls)
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            if name not in _methods:
                _dispatch_by_class(name)
            _methods[name][cls] = inline(method)
    return cls


def _dispatch_by_class(name: str) -> None:
    by_class = _methods[name] = {}

    @overload_method(types.BaseNamedTuple, name, jit_options={"forceinline": True})
    def select(self: Any, *args: Any) -> Any:
        method = by_class.get(self.instance_class)
        if method is None:
            return None

        def call(self: Any, *args: Any) -> Any:
            return method(self, *args)

        return call
