"""Plays games so that rules which hang, crash or raise end in a message."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from qarena.core.errors import QarenaError, RulesFault
from qarena.core.threads import run_watched
from qarena.core.watchdog import Watchdog, stall_limit, trap_crashes
from qarena.games import registry
from qarena.games.rules import Rules
from qarena.play.fault_search import with_position

T = TypeVar("T")


def watchdog_for(rules: Rules, limit: float) -> Watchdog:
    """The process's signal handlers change only for a user's game."""
    if not registry.is_built_in(rules.game):
        trap_crashes()
    return Watchdog(rules.facts.name, limit)


def supervised(rules: Rules, work: Callable[..., T], *arguments: Any) -> T:
    """Returns `work(*arguments)`, which runs on another thread, or raises `RulesFault`."""
    try:
        return run_watched(partial(work, *arguments), watchdog_for(rules, stall_limit()))
    except RulesFault as fault:
        raise RulesFault(with_position(str(fault), rules)) from None
    except Exception as error:
        if isinstance(error, QarenaError) or registry.is_built_in(rules.game):
            raise
        message = f"the rules of {rules.facts.name} raised {type(error).__name__}: {error}"
        raise RulesFault(with_position(message, rules)) from error
