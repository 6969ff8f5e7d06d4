"""Finds a game by what the user typed.

That is a built-in name, `path/to/file.py:Class`, `module:Class`, an entry point, `gym:ID` or `openspiel:NAME`.
"""

import re
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from qarena.core.containment import suspect
from qarena.core.errors import InputError, unknown
from qarena.games.contract import Facts, Game
from qarena.games.decorator import is_plain
from qarena.games.definition import FixedStart, GameDefinition
from qarena.games.libraries.names import LibraryName, is_library_game
from qarena.games.plain.definition import plain_definition
from qarena.games.plain.methods import explain
from qarena.games.trust import code_of, trust
from qarena.games.user_code import load_module, resolve_class

_BUILT_IN = {
    "tictactoe": ("qarena.games.tictactoe.game:TicTacToe", "qarena.games.tictactoe.definition:TicTacToeDefinition"),
    "connect4": ("qarena.games.connect4.game:ConnectFour", "qarena.games.connect4.definition:ConnectFourDefinition"),
    "2048": ("qarena.games.twenty48.game:Twenty48", "qarena.games.twenty48.definition:Twenty48Definition"),
    "sokoban": ("qarena.puzzles.sokoban.game:Sokoban", "qarena.puzzles.sokoban.definition:SokobanDefinition"),
}
"""The class and the definition of each built-in game. Neither is imported until the game is used."""
BUILT_IN = tuple(_BUILT_IN)
Suspect = tuple[str, str | None, dict[str, Any]]
"""All that another process needs to make a game: its reference, its source and its options."""
ENTRY_POINTS = "qarena.games"

_SPELLINGS = {
    "ttt": "tictactoe",
    "noughtsandcrosses": "tictactoe",
    "connectfour": "connect4",
    "fourinarow": "connect4",
    "c4": "connect4",
}


def canonical_name(typed: str) -> str:
    """A built-in game's name however it was spelled; anything else as it is."""
    name = re.sub(r"[\s_-]", "", typed.lower())
    name = _SPELLINGS.get(name, name)
    return name if name in BUILT_IN else typed


def resolve(typed: str) -> str:
    """The form that means the same from any folder: a built-in name, `/absolute/file.py:Class` or `module:Class`.

    The code that it names is trusted from now on, so stored text must pass `require_trust` first.
    """
    name = canonical_name(typed)
    if name in BUILT_IN:
        return name
    if is_library_game(name):
        trust(code_of(name))
        return str(LibraryName.parse(name))
    if ":" in name or name.endswith(".py"):
        return resolve_class(name, "game")
    installed = {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINTS)}
    if name.lower() not in installed:
        raise unknown("game", typed, [*BUILT_IN, *installed])
    return resolve_class(installed[name.lower()], "game")


def make(
    game: str, options: Mapping[str, Any] = {}, starts: Sequence[FixedStart] | None = None, version: int | None = None
) -> Game:
    """The game that `game` names, as typed or as resolved. `version` is as for `definition`."""
    found = definition(reference := resolve(game), version=version)
    made = found.make(options, starts or found.default_starts(options))
    note_suspect(made.facts().name, reference, options)
    return made


def definition(reference: str, source: str | None = None, version: int | None = None) -> GameDefinition:
    """The definition behind a resolved reference. `source` stands in for the file that the reference names.

    A library's game is played at the `version` of the rules that a table or a saved game has. Others have just one.
    """
    if reference in BUILT_IN:
        cls, defined = map(resolve_name, _BUILT_IN[reference])
        return defined(cls)
    if is_library_game(reference):
        name = LibraryName.parse(reference)
        define = resolve_name(f"qarena.games.libraries.{name.library}:define")
        newest = define(name, False)
        return define(name, True) if version == 1 and newest.make({}).facts().version > 1 else newest
    cls = _users_class(reference, source)
    found = plain_definition(cls) if is_plain(cls) else GameDefinition(cls)
    _check_facts(found)
    return found


def note_suspect(name: str, reference: str, options: Mapping[str, Any], source: str | None = None) -> Suspect | None:
    """A game that is not built in is blamed if this process crashes from now on."""
    if reference in BUILT_IN:
        return None
    suspect(f"the rules of {name}", evidence := (reference, source, dict(options)))
    return evidence


def definition_of(game: Game) -> GameDefinition:
    if is_built_in(game):
        return definition(game.facts().name)
    return getattr(game, "_definition", None) or GameDefinition(type(game))


def is_built_in(game: Game) -> bool:
    """A game whose rules are in Python is an adapter, which carries its definition."""
    return type(game).__module__.startswith("qarena.") and not hasattr(game, "_definition")


def _users_class(reference: str, source: str | None) -> Any:
    place, _, name = reference.rpartition(":")
    module = load_module(reference, "game", source)
    if not hasattr(module, name):
        games = [item.__name__ for item in vars(module).values() if _is_game(item)]
        raise InputError(f"{place} has no {name}: its games are {', '.join(games) or 'none, or lack @game'}")
    if not _is_game(getattr(module, name)):
        raise InputError(f"{name} in {place} is not a game: put @game from qarena.games.kit above it")
    return getattr(module, name)


def _is_game(item: object) -> bool:
    return isinstance(item, type) and (is_plain(item) or (hasattr(item, "known_value") and hasattr(item, "_fields")))


def _check_facts(found: GameDefinition) -> None:
    cls = found.cls
    if found.compiled and cls._field_defaults.keys() != set(cls._fields):
        return  # it cannot be made without options
    try:
        facts = found.make({}).facts()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load the game: {explain(error, cls)}") from None
    if not isinstance(facts, Facts):
        raise InputError(f"the facts of {cls.__qualname__} must be a Facts, not {type(facts).__name__}")
    counts = facts.players, facts.actions, facts.symmetries, facts.version
    if not isinstance(facts.name, str) or not all(isinstance(count, int) and count > 0 for count in counts):
        raise InputError(f"{cls.__qualname__} needs a name, and players, actions, symmetries and version from 1 up")
