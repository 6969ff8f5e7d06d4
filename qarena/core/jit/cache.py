"""A disk cache for compiled kernels that notices whatever they were built from.

Numba's own cache watches only the kernel's file, so it serves old code after a callee or a game has changed. Here each
specialisation has a file of its own, which is named by its fingerprint.
"""

import gc
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import filelock
import numba
import platformdirs
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock

from qarena.core.jit.fingerprint import fingerprint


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
        self._dispatcher, self._compile = dispatcher, dispatcher.compile
        self._name, self._impl = dispatcher.py_func.__name__, _Serialiser(dispatcher.py_func)
        self._files: dict[Any, IndexDataCacheFile] = {}
        self._compiling = False
        dispatcher._cache, dispatcher.compile = self, self._compile_once

    @property
    def cache_path(self) -> str:
        return str(cache_folder())

    def _compile_once(self, signature: Any) -> Any:
        # Numba's lock comes first, as it does when one kernel compiles another: the other order could deadlock.
        with global_compiler_lock, _no_garbage_collection():
            if self._compiling:
                # The kernel calls itself with other types. Numba links the two by an address that holds only in this
                # process, so neither may be loaded or saved.
                self._files.clear()
                return self._compile(signature)
            self._compiling = True
            try:
                return self._load_or_compile(signature)
            finally:
                self._compiling = False

    def _load_or_compile(self, signature: Any) -> Any:
        if signature in self._dispatcher.overloads or not (digest := fingerprint(self._dispatcher, signature)):
            return self._compile(signature)
        stem = f"{self._name}-{digest}"
        self._files[signature] = IndexDataCacheFile(self.cache_path, stem, source_stamp=digest)
        with filelock.FileLock(cache_folder() / f"{stem}.lock"):
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            stored = self._files[signature].load(self._name)
            return None if stored is None else self._impl.rebuild(context, stored)
        except Exception:  # Compiling again mends a file that is missing or damaged.
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if signature in self._files and not result.library.has_dynamic_globals:
            with suppress(Exception):  # The disk may be full, or a class may not be importable by another process.
                self._files.pop(signature).save(self._name, self._impl.reduce(result))
