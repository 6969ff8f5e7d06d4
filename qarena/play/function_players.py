"""A player that is a user's Python function: `file.py:function`. Its mistakes are reported by the user's own line."""

import inspect
import random
import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from qarena.core.containment import suspect
from qarena.core.errors import InputError, QarenaError
from qarena.core.random import Random
from qarena.core.watchdog import Watch
from qarena.games.checker.user_tracebacks import explain_crash
from qarena.games.contract import State
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.games.user_code import load_module

_BY_NAME = ("rng", "game", "view")
_MOST_LISTED = 24


class PlayerSource(NamedTuple):
    """All that another machine needs to run the player."""

    path: str
    text: str
    function: str


class FunctionChooser:
    """Calls `function(position, moves)`, with `rng`, `game` and `view` too if it has parameters of those names.

    A position is the whole state, so a fair player of a game with hidden cards reads only `view`.
    """

    def __init__(self, name: str, rules: Rules, source: PlayerSource) -> None:
        suspect(f"the player {name}")
        module = load_module(f"{source.path}:{source.function}", "player", source.text)
        self._name, self._rules, self._path = name, rules, str(module.__file__)
        self._function = _find_function(module, source)
        self._positional, self._keywords = _parameters(name, self._function)

    def __call__(self, state: State, ties: Random) -> int:
        game, moves = self._rules.game, self._rules.moves(state)
        position, thread = game.show(state), threading.current_thread()
        extras = {name: self._extra(name, state, position, ties) for name in self._keywords}
        with Watch(self._rules.facts.name, blame=partial(self._fault, thread, position)):
            try:
                move = self._function(*(position, list(moves))[: self._positional], **extras)
            except (Exception, SystemExit) as error:
                reason = explain_crash(error, self._path)
                raise InputError(
                    f"the player {self._name} failed in the position {quoted(position)}: {reason}"
                ) from error
        if str(move) not in moves:
            raise InputError(
                f"the player {self._name} returned {move!r:.80} in the position {quoted(position)}: "
                f"return the name of a legal move, one of {listed_moves(list(moves))}"
            )
        return moves[str(move)]

    def _extra(self, name: str, state: State, position: str, ties: Random) -> object:
        rules = self._rules
        if name == "view":
            return rules.game.show_view(state, rules.mover(state)) if rules.has_views else position
        return rules.game if name == "game" else random.Random(ties.bits())

    def _fault(self, thread: threading.Thread, position: str, what: str) -> QarenaError:
        frame = sys._current_frames().get(thread.ident or 0)
        lines = [one for one in traceback.extract_stack(frame) if one.filename == self._path]
        place = f". It was at {self._path}, line {lines[-1].lineno}:\n    {lines[-1].line}" if lines else ""
        return QarenaError(f"the player {self._name}, in the position {quoted(position)}, {what}{place}")


def listed_moves(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)


def _find_function(module: ModuleType, source: PlayerSource) -> Callable[..., Any]:
    if not callable(function := getattr(module, source.function, None)):
        own = [
            name for name, item in vars(module).items() if inspect.isfunction(item) and item.__globals__ is vars(module)
        ]
        raise InputError(f"{source.path} has no function {source.function}: it has {', '.join(own) or 'none'}")
    return function


def _parameters(name: str, function: Callable[..., Any]) -> tuple[int, list[str]]:
    """How many of `position` and `moves` the function takes, and which of the arguments that go by name."""
    signature = inspect.signature(function)
    keywords = [keyword for keyword in _BY_NAME if keyword in signature.parameters]
    for count in (2, 1):
        try:
            signature.bind(*range(count), **dict.fromkeys(keywords))
        except TypeError:
            continue
        return count, keywords
    raise InputError(f"the player {name} takes {signature}: make that (position, moves), and return one of the moves")
