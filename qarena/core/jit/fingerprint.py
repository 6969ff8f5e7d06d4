"""A hash of everything that Numba compiles into a kernel: bytecode, and the values that it freezes as constants.

It follows the live objects, as Numba does, and not the source files. So it makes no difference whether a value came
from a data file, the environment, a closure or another package, and an edit to code that is not compiled costs nothing.
"""

import dis
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry

from qarena.core.jit.references import user_classes

_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}
"""Their versions stand for their code."""
_EXTENSIONS = b"".join(
    path.read_bytes()
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if path.stem not in ("__init__", "cache", "fingerprint")
)
"""The files of this folder that extend the compiler. They shape every kernel, though none refers to most of them."""
_COMPILER_SETTING = re.compile("NUMBA_(?!CACHE_DIR|NUM_THREADS)")

_first_read: dict[tuple[Any, str], str] = {}


class Fingerprint(NamedTuple):
    digest: str | None
    """None if the kernel must not be shared with other processes."""
    functions: int
    """How many the kernel may call."""


def fingerprint(dispatcher: Dispatcher, signature: Sequence[types.Type]) -> Fingerprint:
    walk = _walk(dispatcher, signature, [])
    return Fingerprint(walk.hash.hexdigest() if walk.shareable else None, walk.functions)


def outline_digest(dispatcher: Dispatcher, signature: Sequence[types.Type]) -> str | None:
    """It leaves out the methods of users' classes. None if another kernel, which would hold them too, may be called."""
    if not (classes := user_classes(*signature)):
        return None
    walk = _walk(dispatcher, signature, classes)
    return walk.hash.hexdigest() if walk.shareable and walk.kernels == {dispatcher} else None


def _walk(dispatcher: Dispatcher, signature: Sequence[types.Type], left_out: list[type]) -> "_Walk":
    walk = _Walk(left_out)
    walk.add({name: os.environ[name] for name in sorted(os.environ) if _COMPILER_SETTING.match(name)})
    walk.add((np.__version__, dispatcher.targetctx.codegen().magic_tuple(), dispatcher.__module__))
    walk.add((dispatcher, *signature))
    walk.finish()
    return walk


class _Walk:
    """A breadth-first walk over the functions that a kernel can reach."""

    def __init__(self, left_out: list[type]) -> None:
        self._left_out, self.kernels = left_out, set[Dispatcher]()
        self.hash, self.shareable, self.functions = xxhash.xxh3_128(_EXTENSIONS), True, 0
        self._reached: dict[Any, int] = {}
        self._unread: list[FunctionType] = []
        self._attribute_names: set[str] = set()

    def add(self, value: Any) -> None:
        self.hash.update(self._describe(value).encode(errors="backslashreplace"))

    def finish(self) -> None:
        """A module or class counts only by the attributes that some reached function names."""
        done: set[tuple[Any, str]] = set()
        while pending := [binding for binding in self._bindings() if binding[:2] not in done]:
            for owner, name, value in pending:
                done.add((owner, name))
                description = self._describe(value)
                # A helper that was compiled earlier in this process still holds the value that it read then.
                self.shareable &= _first_read.setdefault((owner, name), description) == description
                self.add((name, description))

    def _bindings(self) -> Iterator[tuple[Any, str, Any]]:
        names = sorted(self._attribute_names)
        while self._unread:
            function, self.functions = self._unread.pop(), self.functions + 1
            yield from ((function, name, value) for name, value in _inputs(function))
        for owner in self._reached:
            if not isinstance(owner, FunctionType):
                yield from ((owner, name, getattr(owner, name)) for name in names if hasattr(owner, name))
        for template in builtin_registry.attributes:  # These come from `@overload_method` and `@overload_attribute`.
            if getattr(template, "_attr", None) in self._attribute_names and not _in_library(template._overload_func):
                yield template, template._attr, template._overload_func

    def _describe(self, value: Any) -> str:
        match value:
            case np.ndarray() | np.generic():
                return f"{value.dtype}{value.shape}{value.strides}{xxhash.xxh3_128_hexdigest(value.tobytes())}"
            case tuple() | list():
                return f"{self._describe(type(value))}({','.join(map(self._describe, value))})"
            case dict():
                return self._describe(list(value.items()))
            case set() | frozenset():
                return self._describe(sorted(value, key=repr))
            case CodeType():
                self._attribute_names.update(value.co_names)
                variables = value.co_argcount, value.co_varnames, value.co_freevars, value.co_names
                return self._describe((value.co_code, value.co_exceptiontable, value.co_consts, variables))
            case types.BaseNamedTuple() if value.instance_class in self._left_out:
                return self._describe((str(value), value.fields, *value))
            case types.BaseTuple():
                return self._describe((str(value), getattr(value, "instance_class", None), *value))
            case Dispatcher():
                self.kernels.add(value)
                fixed_signatures = () if value._can_compile else value.signatures
                return self._describe((value.py_func, value.targetoptions, value.locals, fixed_signatures))
            case FunctionType() | ModuleType() | type():
                return self._reach(value)
            case _ if hasattr(value, "__wrapped__"):  # Intrinsics and ufuncs wrap a Python function.
                return self._describe(value.__wrapped__)
            case str() | bytes():
                return repr(value)
        return re.sub(r" at 0x\w+", "", repr(value))

    def _reach(self, value: Any) -> str:
        if not _in_library(value):
            if isinstance(value, FunctionType) and value not in self._reached:
                self._unread.append(value)
            self.add(self._reached.setdefault(value, len(self._reached)))
        if not isinstance(value, type):
            return value.__name__
        self.shareable &= value.__module__ != "__main__"  # Another process cannot import such a class.
        return f"{value.__module__}.{value.__qualname__}{getattr(value, '_fields', '')}"


def _in_library(value: Any) -> bool:
    if isinstance(value, FunctionType):
        module = value.__globals__.get("__name__", "")
    else:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return module.partition(".")[0] in _LIBRARIES


def _inputs(function: Callable[..., Any]) -> Iterator[tuple[str, Any]]:
    """What decides how a function compiles: its code, its defaults, the variables that it reads, and its overloads."""
    code = function.__code__
    yield "<code>", (code, function.__defaults__, function.__kwdefaults__)
    yield from zip(code.co_freevars, (cell.cell_contents for cell in function.__closure__ or ()), strict=True)
    yield from ((name, function.__globals__.get(name)) for name in _global_names(code))
    kinds = [kind for registered, kind in builtin_registry.globals if registered is function]
    overloads = [template for kind in kinds for template in getattr(kind, "templates", ())]
    yield "<overloads>", [getattr(one, name, None) for one in overloads for name in ("_overload_func", "_jit_options")]


@cache
def _global_names(code: CodeType) -> list[str]:
    names = {instruction.argval for instruction in dis.get_instructions(code) if instruction.opname == "LOAD_GLOBAL"}
    return sorted(names.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType))))
