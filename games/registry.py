"""Finds a game by what the user typed: a built-in name, `path/to/file.py:Class`, `module:Class` or an entry point."""

import hashlib
import importlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import filelock

from qarena.core.cache import cache_folder
from qarena.core.errors import InputError, unknown
from qarena.core.text import read_text

BUILT_IN = ("tictactoe", "connect4", "2048", "sokoban")
ENTRY_POINTS = "qarena.games"
MAX_SOURCE_BYTES = 2**20

_CLASSES = {
    "tictactoe": "qarena.games.tictactoe:TicTacToe",
    "connect4": "qarena.games.connect4:ConnectFour",
    "2048": "qarena.games.twenty48:Twenty48",
    "sokoban": "qarena.games.sokoban.rules:Sokoban",
}
_SPELLINGS = {
    "ttt": "tictactoe",
    "noughtsandcrosses": "tictactoe",
    "connectfour": "connect4",
    "fourinarow": "connect4",
    "c4": "connect4",
}


def canonical_name(typed: str) -> str:
    """A built-in game's name however it was spelled; anything else as it is."""
    plain = re.sub(r"[\s_-]", "", typed.lower())
    plain = _SPELLINGS.get(plain, plain)
    return plain if plain in BUILT_IN else typed


def resolve(typed: str) -> str:
    """The form that means the same from any folder: a built-in name, `/absolute/file.py:Class` or `module:Class`."""
    name = canonical_name(typed)
    if name in BUILT_IN:
        return name
    if path := game_file(name):
        return f"{path.expanduser().resolve()}:{name.rpartition(':')[2]}"
    if name.endswith(".py"):
        raise InputError(f"name the game's class too, like {name}:MyGame")
    if ":" in name:
        return name
    installed = {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINTS)}
    if name.lower() not in installed:
        raise unknown("game", typed, [*BUILT_IN, *installed])
    return installed[name.lower()]


def game_file(reference: str) -> Path | None:
    place = reference.rpartition(":")[0]
    return Path(place) if place.endswith(".py") else None


def read_source(reference: str) -> str | None:
    """The text of a game that lives in a file, which is all that another node needs to play it."""
    path = game_file(reference)
    return read_text(path, MAX_SOURCE_BYTES) if path else None


def game_class(reference: str, source: str | None = None) -> Any:
    """The class behind a resolved reference. `source` stands in for the file that it names."""
    place, _, name = _CLASSES.get(reference, reference).rpartition(":")
    source = read_source(reference) if source is None else source
    with _blamed_on(place):
        module = importlib.import_module(place) if source is None else _import_source(source, Path(place))
    if not hasattr(module, name):
        games = [item.__name__ for item in vars(module).values() if isinstance(item, type) and hasattr(item, "glance")]
        raise unknown(f"class in {place},", name, games)
    if not hasattr(getattr(module, name), "glance"):
        raise InputError(f"{name} in {place} is not a game: put @game from qarena.games.contract above it")
    return getattr(module, name)


def _import_source(source: str, path: Path) -> ModuleType:
    """Under a name made from its text, so that an edited game is another module and a copy on any node the same."""
    name = f"qarena_game_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    if name not in sys.modules:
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
    if path.is_file() and read_text(path, MAX_SOURCE_BYTES) == source:
        return path
    copy = cache_folder() / f"{name}.py"
    with filelock.FileLock(copy.with_suffix(".lock")):
        if not copy.exists() or copy.read_text("utf-8") != source:
            copy.write_text(source, "utf-8")
    return copy


@contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == place]
        where = f"{place}, line {lines[-1]}" if lines else place
        raise InputError(f"cannot load the game from {where}: {type(error).__name__}: {error}") from None
