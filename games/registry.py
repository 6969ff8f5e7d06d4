"""Finds a game by what the user typed: a built-in name, `path/to/file.py:Class`, `module:Class` or an entry point."""

import hashlib
import importlib
import os
import re
import sys
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import filelock

from qarena.core.cache import cache_folder
from qarena.core.errors import InputError, unknown
from qarena.core.text import read_text
from qarena.games.blame import blame_crash
from qarena.games.contract import Facts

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
        return f"{Path(os.path.expanduser(path)).resolve()}:{name.rpartition(':')[2]}"  # noqa: PTH111  # ~nobody
    if name.endswith(".py"):
        found = re.search(r"^@game\s+class (\w+)", read_text(name, MAX_SOURCE_BYTES), re.MULTILINE)
        raise InputError(f"name the game's class too, like {name}:{found[1] if found else 'MyGame'}")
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
    try:
        module = importlib.import_module(place) if source is None else _import_source(source, Path(place))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load the game: {blame_crash(error, place)}") from None
    if not hasattr(module, name):
        games = [item.__name__ for item in vars(module).values() if isinstance(item, type) and hasattr(item, "glance")]
        raise InputError(f"{place} has no {name}: its games are {', '.join(games) or 'none, or lack @game'}")
    if not hasattr(getattr(module, name), "glance"):
        raise InputError(f"{name} in {place} is not a game: put @game from qarena.games.kit above it")
    _check_facts(getattr(module, name), getattr(module, "__file__", place))
    return getattr(module, name)


def _check_facts(cls: Any, file: str) -> None:
    if cls._field_defaults.keys() != set(cls._fields):
        return  # it cannot be made without options
    try:
        facts = cls().facts()
    except Exception as error:
        raise InputError(f"cannot load the game: {blame_crash(error, file)}") from None
    if not isinstance(facts, Facts):
        raise InputError(f"the facts of {cls.__qualname__} must be a Facts, not {type(facts).__name__}")
    counts = facts.players, facts.actions, facts.symmetries, facts.version
    if not isinstance(facts.name, str) or not all(isinstance(count, int) and count > 0 for count in counts):
        raise InputError(f"{cls.__qualname__} needs a name, and players, actions, symmetries and version from 1 up")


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
    with suppress(OSError, UnicodeError):
        if path.read_text("utf-8-sig") == source:  # Python's own tools read no other encoding
            return path
    copy = cache_folder() / f"{name}.py"
    with filelock.FileLock(copy.with_suffix(".lock")):
        if not copy.exists() or copy.read_text("utf-8") != source:
            copy.write_text(source, "utf-8")
    return copy
