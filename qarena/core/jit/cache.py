"""A disk cache for compiled kernels that notices whatever they were built from.

Numba's own cache watches only the kernel's file, so it serves old code after a callee or a game has changed. Here each
specialisation has a file of its own, which is named by its fingerprint and begins with a checksum: damaged machine code
would crash every process that loads it.
"""

import gc
import io
import os
import pickle
import socket
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import filelock
import numba
import platformdirs
import xxhash
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from qarena.core import activity
from qarena.core.jit.fingerprint import fingerprint, outline_digest
from qarena.core.jit.outlines import Outline, fill_outline, outline_of
from qarena.core.jit.references import user_classes

_CHECKSUM_BYTES = 16
_PATIENCE_SECONDS = 120
"""How long to wait for another process that is compiling the same kernel. It may have been suspended."""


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


def write_whole(path: Path, data: bytes) -> None:
    """Readers, on any host that shares the folder, find all of the file or none."""
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_damaged_kernels() -> int:
    """Returns how many there were. Each is compiled again when it is next needed."""
    damaged = [path for path in cache_folder().glob("*.kernel.nbc") if _read_kernel(path) is None]
    for path in damaged:
        path.unlink(missing_ok=True)
    return len(damaged)


def _read_kernel(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    with suppress(OSError):
        data = path.read_bytes()
        checksum, kernel = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if checksum == xxhash.xxh3_128_digest(kernel):
            return kernel
    return None


def _write_kernel(path: Path, kernel: bytes) -> None:
    write_whole(path, xxhash.xxh3_128_digest(kernel) + kernel)


def _write_outline(path: Path, outline: Outline, signature: Any) -> None:
    """An edited file is another module, so a user's class is stored as its place among those of the arguments."""
    places = {id(cls): place for place, cls in enumerate(user_classes(*signature))}

    class Writer(serialize.NumbaPickler):
        def persistent_id(self, value: Any) -> int | None:
            return places.get(id(value))

    Writer(file := io.BytesIO()).dump(outline)
    _write_kernel(path, file.getvalue())


def _read_outline(path: Path, signature: Any) -> Outline | None:
    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> type:
            return user_classes(*signature)[place]

    return Reader(io.BytesIO(data)).load() if (data := _read_kernel(path)) else None


@contextmanager
def _turn_to_compile(path: Path) -> Iterator[None]:
    """The lock only saves work, so a process that cannot have it goes on without.

    Each host has its own, and the system holds it, so that none is left behind by a process or a host that died.
    """
    lock = path.with_name(f"{path.name}.{socket.gethostname()}.lock")
    with ExitStack() as stack:
        if _read_kernel(path) is None:
            with suppress(OSError):
                stack.enter_context(filelock.FileLock(lock, timeout=_PATIENCE_SECONDS, fallback_to_soft=False))
        yield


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
        self._files: dict[Any, Path] = {}
        self._outlines: dict[Any, Path] = {}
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
                self._outlines.clear()
                return self._compile(signature)
            self._compiling = True
            try:
                return self._load_or_compile(signature)
            finally:
                self._compiling = False

    def _load_or_compile(self, signature: Any) -> Any:
        if signature in self._dispatcher.overloads:
            return self._compile(signature)
        digest, functions = fingerprint(self._dispatcher, signature)
        with ExitStack() as stack:
            if "compiling" not in activity.current(threading.current_thread()):
                stack.enter_context(activity.doing("compiling", "functions", functions))
            if digest:
                self._files[signature] = cache_folder() / f"{self._name}-{digest}.kernel.nbc"
                stack.enter_context(_turn_to_compile(self._files[signature]))
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # A class that the kernel names may no longer be importable.
            if signature in self._files and (kernel := _read_kernel(self._files[signature])):
                return self._impl.rebuild(context, pickle.loads(kernel))
        if digest := outline_digest(self._dispatcher, signature):
            self._outlines[signature] = path = cache_folder() / f"{self._name}-{digest}.outline.kernel.nbc"
            with suppress(Exception):  # Whatever is wrong with the user's methods, compiling anew will say.
                if (outline := _read_outline(path, signature)) and (result := fill_outline(outline, context)):
                    del self._outlines[signature]
                    self.save_overload(signature, result)
                    return result
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        file, outline_file = self._files.pop(signature, None), self._outlines.pop(signature, None)
        with suppress(Exception):  # The disk may be full, or a class may not be importable by another process.
            if file and not result.library.has_dynamic_globals:
                _write_kernel(file, serialize.dumps(self._impl.reduce(result)))
            if outline_file and not result.library.has_dynamic_globals and (outline := outline_of(result)):
                _write_outline(outline_file, outline, signature)
        result.library.outline = None
