"""A disk cache for compiled kernels that notices every source they were built from.

Numba's own cache watches only the kernel's file, so it serves old code after a callee or a game has changed. Here each
specialisation has a file of its own, named by a hash of its signature and of all the sources behind it.
"""

import ast
import gc
import hashlib
import os
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import filelock
import numba
import platformdirs
from numba.core import types
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_class_digests: dict[type, str] = {}


@cache
def cache_folder() -> Path:
    """`$QARENA_CACHE`, else the user's cache folder; where neither is writable, one that lasts for this process."""
    folder = Path(os.environ.get("QARENA_CACHE") or platformdirs.user_cache_dir("qarena"))
    folder /= f"numba-{numba.__version__}-{sys.implementation.cache_tag}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return Path(_scratch().name)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="qarena-kernels-")


def source_digest(module_name: str) -> str:
    """A hash of a module's source and of what it imports, other people's libraries apart.

    Call it while the module is being imported: later the file may no longer be what this process runs.
    """
    package = module_name.partition(".")[0]
    sources: dict[str, bytes] = {}
    pending = [module_name]
    while pending:
        name = pending.pop()
        module = sys.modules.get(name)
        path = getattr(module, "__file__", None) or ""
        foreign = path.startswith(_LIBRARIES) and name.partition(".")[0] not in ("qarena", package)
        if name not in sources and path.endswith(".py") and not foreign:
            sources[name], imported = _read(module)
            pending += imported
    if module_name not in sources:  # typed into a notebook: nothing on disk vouches for it
        return os.urandom(16).hex()
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


@cache
def _read(module: Any) -> tuple[bytes, list[str]]:
    source = Path(module.__file__).read_bytes()
    imported = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = [module.__package__.rsplit(".", node.level - 1)[0]] if node.level else []
            base = ".".join(parent + ([node.module] if node.module else []))
            imported += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return source, imported


def watch_class(cls: type) -> None:
    """Makes kernels that take a `cls` depend on its sources."""
    _class_digests[cls] = source_digest(cls.__module__)


def _describe(kind: Any) -> Iterator[str]:
    if isinstance(kind, types.BaseNamedTuple):
        cls = kind.instance_class
        yield f"{cls.__module__}.{cls.__qualname__}{cls._fields}{_class_digests.get(cls, '')}"
    if isinstance(kind, types.BaseTuple):
        for member in kind:
            yield from _describe(member)
    yield str(kind)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Compiling makes millions of objects, which the collector would go through again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class _Serialiser(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._lineno = function.__code__.co_firstlineno


class KernelCache(FunctionCache):
    """Stands in for a dispatcher's cache, and lets one process on a node compile while the others wait for it."""

    def __init__(self, dispatcher: Any) -> None:
        self._py_func = dispatcher.py_func
        self._name = self._py_func.__name__
        self._impl = _Serialiser(self._py_func)
        self._sources = source_digest(self._py_func.__module__)
        self._processor = dispatcher.targetctx.codegen().magic_tuple()
        self._compile = dispatcher.compile
        dispatcher._cache, dispatcher.compile = self, self._compile_once

    @property
    def cache_path(self) -> str:
        return str(cache_folder())

    def _stem(self, signature: Any) -> str:
        parts = [self._py_func.__module__, self._sources, str(self._processor)]
        parts += [part for kind in signature for part in _describe(kind)]
        return f"{self._name}-{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:24]}"

    def _file(self, signature: Any) -> Any:
        return IndexDataCacheFile(self.cache_path, self._stem(signature), source_stamp=self._sources)

    def _compile_once(self, signature: Any) -> Any:
        # Numba's lock comes first, as it does when one kernel compiles another: the other order could deadlock.
        one_at_a_time = filelock.FileLock(cache_folder() / f"{self._stem(signature)}.lock")
        with global_compiler_lock, one_at_a_time, _no_garbage_collection():
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            stored = self._file(signature).load(self._name)
            return None if stored is None else self._impl.rebuild(context, stored)
        except Exception:  # whatever is wrong with a cached file, compiling again is the mend
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            with suppress(Exception):  # a full disk, or a class that cannot be named from another process
                self._file(signature).save(self._name, self._impl.reduce(result))
