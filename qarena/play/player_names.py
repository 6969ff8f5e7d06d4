"""Reads the name of a player, such as `mcts:1000`, `mine.py:play` or `demo@best:level=easy`."""

import math
import os
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from qarena.core.errors import InputError, unknown
from qarena.core.text import read_text
from qarena.core.units import parse_count
from qarena.games.notation import quoted
from qarena.games.user_code import MAX_SOURCE_BYTES, resolve_code
from qarena.play.choice import PlayOptions
from qarena.play.function_players import PlayerSource
from qarena.play.levels import level_name
from qarena.play.players import BASELINES
from qarena.search.limits import MAX_DEPTH
from qarena.search.mcts import MAX_PLAYOUTS

PathLike = str | os.PathLike[str]

BUILT_IN = ("human", *BASELINES, "perfect")
_LAST_OPTION = re.compile(r"(.+):(bare|\d+|depth|time|temperature|level|\w+=[^:/\\]*)", re.IGNORECASE | re.DOTALL)


class PlayerSpec(NamedTuple):
    name: str
    """The player as the user typed it."""
    kind: Literal["built-in", "search", "mcts", "ismcts", "function", "table"]
    reference: str = ""
    """The built-in player, or the run or file."""
    options: PlayOptions = PlayOptions()
    playouts: int = 0
    source: PlayerSource | None = None


def is_human(name: str) -> bool:
    return name.lower() == "human"


def parse_player(typed: PathLike) -> PlayerSpec:
    if not isinstance(typed, str | os.PathLike):
        raise InputError(f"a player is a name or a path, not {type(typed).__name__}")
    name = os.fspath(typed)
    head, colon, rest = name.lower().partition(":")
    if head in BUILT_IN:
        if colon:
            raise InputError(f"{head} takes no options: for a player that looks ahead without a table, use search:D")
        return PlayerSpec(name, "built-in", head)
    if head == "search":
        return _search(name, rest)
    if head in ("mcts", "ismcts") and colon and not rest.startswith(("depth", "bare", "level", "temperature")):
        return PlayerSpec(name, "mcts" if head == "mcts" else "ismcts", playouts=_playouts(name, head, rest))
    if match := re.fullmatch(r"(.+\.py)(?::([^/\\]*))?", name):
        return PlayerSpec(name, "function", source=_source(match[1], match[2]))
    return parse_table(name)


def parse_table(name: str, **flags: Any) -> PlayerSpec:
    """A run or an export with its options. `flags` are further options, of which those that are None are left out."""
    reference, options = name, {key: value for key, value in flags.items() if value is not None}
    while not os.path.exists(reference) and (match := _LAST_OPTION.fullmatch(reference)):  # noqa: PTH110  # Path's can raise
        reference, (key, _, text) = match[1], match[2].lower().partition("=")
        key = "depth" if key.isdecimal() else key
        if key in options:
            raise InputError(f"the player {quoted(name)} is given its {key} twice: keep one")
        options[key] = _option(name, reference, key, text)
    return PlayerSpec(name, "table", reference, PlayOptions(**options).checked())


def _search(name: str, rest: str) -> PlayerSpec:
    options = parse_table(f"search:{rest}").options if "=" in rest else PlayOptions(_depth(name, rest, "search:4"))
    if options != PlayOptions(options.depth, options.time):
        raise InputError(f"the player {quoted(name)} has no table: write it like search:4 or search:time=50ms")
    return PlayerSpec(name, "search", options=options)


def _option(name: str, reference: str, key: str, text: str) -> Any:
    match key:
        case "bare" if not text:
            return True
        case "depth":
            return _depth(name, text, f"{reference}:depth=4")
        case "time":
            return text
        case "level":
            return level_name(text)
        case "temperature":
            with suppress(ValueError):
                if 0 <= float(text) < math.inf:
                    return float(text)
            raise InputError(f"the player {quoted(name)} needs a number, 0 or more, as in {reference}:temperature=0.1")
    raise unknown("option", f"{key}={text}", ["depth=D", "time=50ms", "temperature=T", "level=easy", "bare"])


def _depth(name: str, text: str, example: str) -> int:
    if not re.fullmatch("[0-9]{1,3}", text) or not 1 <= int(text) <= MAX_DEPTH:
        raise InputError(f"the player {quoted(name)} needs a depth from 1 to {MAX_DEPTH}, as in {example}")
    return int(text)


def _playouts(name: str, kind: str, text: str) -> int:
    with suppress(InputError):
        if (playouts := parse_count(text)) <= MAX_PLAYOUTS:
            return playouts
    raise InputError(f"the player {quoted(name)} needs from 1 to {MAX_PLAYOUTS:,} playouts a move, as in {kind}:1000")


def _source(file: str, function: str | None) -> PlayerSource:
    text = read_text(file, MAX_SOURCE_BYTES)
    if not (function and function.isidentifier()):
        found = re.findall(r"^def ([^\W_]\w*)", text, re.MULTILINE)
        raise InputError(f"name the player's function and nothing more, like {file}:{found[-1] if found else 'play'}")
    return PlayerSource(resolve_code(file), text, function)
