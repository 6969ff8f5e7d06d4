"""Imports a user's game, algorithm or player, which is named as `path/to/file.py:Name` or `module:Name`."""

import hashlib
import importlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

from qarena.core.errors import InputError
from qarena.core.jit.cache import cache_folder, write_whole
from qarena.core.text import read_text
from qarena.games.checker.user_tracebacks import explain_crash
from qarena.games.trust import Kind, trust

MAX_SOURCE_BYTES = 2**20

_refusing_files = ContextVar("refusing_files", default=False)


class FileRefused(BaseException):
    """It is no `Exception`, so that it passes the code that reports a user's mistakes."""


@contextmanager
def files_refused() -> Iterator[None]:
    """Within it, loading a user's file on this thread raises `FileRefused`."""
    token = _refusing_files.set(True)
    try:
        yield
    finally:
        _refusing_files.reset(token)


def file_of(reference: str) -> Path | None:
    place = reference.rpartition(":")[0]
    return Path(place) if place.endswith(".py") else None


def resolve_code(place: str) -> str:
    """The file or module that the user has named, in a form that means the same from any folder. It is now trusted."""
    code = str(Path(os.path.expanduser(place)).resolve()) if place.endswith(".py") else place  # noqa: PTH111  # ~nobody
    trust(code)
    return code


def resolve_class(typed: str, kind: Kind) -> str:
    """The same for `file.py:Class` or `module:Class`."""
    if typed.endswith(".py"):
        marked = r"@game\b.*\s+(?:@.*\s+)*" if kind == "game" else ""
        found = re.findall(rf"^{marked}class (\w+)", read_text(typed, MAX_SOURCE_BYTES), re.MULTILINE)
        raise InputError(f"name the {kind}'s class too, like {typed}:{found[-1] if found else f'My{kind.title()}'}")
    place, _, name = typed.rpartition(":")
    return f"{resolve_code(place)}:{name}"


def read_source(reference: str) -> str | None:
    """The text of code that lives in a file, which is all that another node needs to run it."""
    path = file_of(reference)
    return read_text(path, MAX_SOURCE_BYTES) if path else None


def load_module(reference: str, kind: Kind, source: str | None = None) -> ModuleType:
    """The module that holds the game, algorithm or player, as `kind` says. `source` stands in for its file."""
    place = reference.rpartition(":")[0]
    source = read_source(reference) if source is None else source
    if source is not None and _refusing_files.get():
        raise FileRefused
    try:
        if source is None:
            return importlib.import_module(place)
        # Two copies of a player may read different files beside them. A copy of a game shares its kernels.
        return _import_source(source, Path(place), place if kind == "player" else "")
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the {kind}: {explain_crash(error, place)}") from None


def _import_source(source: str, path: Path, copy: str) -> ModuleType:
    """Under a name made from its text, so that an edited file is another module and a copy on any node the same.

    It may import the modules beside it, as a script may, but they hide no installed one.
    """
    name = f"qarena_game_{hashlib.sha256(os.fsencode(copy) + source.encode()).hexdigest()[:16]}"
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = ModuleType(name)
        module.__file__, module.__package__ = str(_file_holding(source, path, name)), ""
        sys.modules[name] = module
        try:
            exec(compile(source, module.__file__, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _file_holding(source: str, path: Path, name: str) -> Path:
    """The user's own file where it is at hand, so that errors point into it; else a copy."""
    with suppress(OSError, UnicodeError):
        if path.read_text("utf-8-sig") == source:  # Python's own tools read no other encoding
            return path
    copy = cache_folder() / f"{name}.py"
    write_whole(copy, source.encode())
    return copy
