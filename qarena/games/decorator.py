"""`@game` as authors use it, for rules that are compiled and for rules in plain Python."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

from qarena.core.errors import InputError
from qarena.games import contract

G = TypeVar("G")
_PLAIN = "_qarena_plain"


@overload
def game(cls: type[G], *, compiled: bool = True) -> type[G]: ...
@overload
def game(*, compiled: bool = True) -> Callable[[type[G]], type[G]]: ...
def game(cls: Any = None, *, compiled: bool = True) -> Any:
    """Makes a class a game. To be compiled it must be a NamedTuple; with `compiled=False` any class will do."""
    if cls is None:
        return partial(game, compiled=compiled)
    if not isinstance(cls, type):
        raise InputError("write @game or @game(compiled=False) above a class")
    if not compiled:
        setattr(cls, _PLAIN, True)
        return cls
    if not issubclass(cls, tuple):
        raise InputError(f"the game {cls.__name__} must be a typing.NamedTuple, or stand under @game(compiled=False)")
    return contract.game(cls)


def is_plain(cls: type) -> bool:
    return hasattr(cls, _PLAIN)
