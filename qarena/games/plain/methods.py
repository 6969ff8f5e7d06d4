"""Finds the methods of a plain game, and calls them so that an error points at the author's line."""

import inspect
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from qarena.core.errors import InputError, RulesFault
from qarena.games.checker.user_tracebacks import explain_crash
from qarena.games.contract import Game

_REQUIRED = ("facts", "start", "legal", "play", "parse", "show")
_NO_NAMESAKES = (*_REQUIRED, "current_player", "payoff")
"""Under any other name, a method that takes other arguments is the class's own affair, and is left alone."""


class RulesError(RulesFault):
    """Rules in Python have raised an exception, or have given an answer that the contract does not allow."""

    names_position = True


def find_methods(game: Any) -> dict[str, Callable[..., Any]]:
    """The methods of the contract that `game` has."""
    found = {}
    for name, default in inspect.getmembers(Game, inspect.isfunction):
        method = getattr(game, name, None)
        if name.startswith("_") or not callable(method) or getattr(method, "__func__", None) is default:
            continue
        parameters = ["state"] if name == "legal" else list(inspect.signature(default).parameters)[1:]
        if _takes(method, len(parameters)):
            found[name] = method
        elif name == "legal" and _takes(method, 2):
            found[name] = _listing(method, game.facts().actions)
        elif name in _NO_NAMESAKES:
            raise InputError(f"write {type(game).__qualname__}.{name} as {name}({', '.join(['self', *parameters])})")
    if missing := [name for name in _REQUIRED if name not in found]:
        raise InputError(f"the game {type(game).__qualname__} lacks the methods {', '.join(missing)}")
    return found


def explain(error: BaseException, cls: type) -> str:
    """Points at the last line of the class's own file that ran, or else at the line that raised."""
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    own = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return explain_crash(error, own if own in files else files[-1])


def _takes(method: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(method).bind(*range(count))
    except TypeError:
        return False
    return True


def _listing(legal: Callable[[Any, np.ndarray], int], most: int) -> Callable[[Any], list[int]]:
    """Lets a game that was written to be compiled keep its `legal`."""

    def listed(state: Any) -> list[int]:
        actions = np.empty(most + 1, np.int64)
        return actions[: legal(state, actions)].tolist()

    return listed
