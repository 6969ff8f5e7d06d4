"""The definition of a plain game. Its options are the arguments of its class."""

import inspect
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, cast

from qarena.core.errors import InputError
from qarena.games.contract import Game
from qarena.games.definition import FixedStart, GameDefinition, Options
from qarena.games.plain.adapter import PlainGame, adapt
from qarena.games.plain.methods import explain
from qarena.games.plain.states import PlainRules

_GAMES_KEPT = 4


class PlainDefinition(GameDefinition):
    compiled = False
    moves_per_call = 200

    def __init__(self, cls: Any, cache_bytes: int = 128 * 2**20) -> None:
        super().__init__(cls)
        self._cache_bytes = cache_bytes
        self._game = lru_cache(_GAMES_KEPT)(self._new_game)

    def option_defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self.cls).parameters.values()
        return {one.name: one.default for one in parameters if type(one.default) in (bool, int, float)}

    def make(self, options: Options, starts: Sequence[FixedStart] = ()) -> Game:
        """The same options give the same game, so that players share it and its cache of states."""
        return self._game(**{**self.option_defaults(), **options})

    def has_heuristic(self, game: Game) -> bool:
        return cast(PlainGame, game).own.move_heuristic

    def _new_game(self, /, **options: Any) -> Game:
        try:
            inspect.signature(self.cls).bind(**options)
        except TypeError as error:
            raise InputError(f"give each argument of {self.cls.__qualname__} a default ({error})") from None
        try:
            return cast(Game, adapt(PlainRules(self.cls(**options), self._cache_bytes), self))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"cannot load the game: {explain(error, self.cls)}") from None


plain_definition = cache(PlainDefinition)
