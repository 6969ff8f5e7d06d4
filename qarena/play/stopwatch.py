"""Keeps an evaluation short, however slow the rules or the players are."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from qarena.core.random import seeded
from qarena.games.rules import Rules
from qarena.play.players import Player, pausing
from qarena.play.playouts import draw_start, random_game_length

T = TypeVar("T")

_CALLS_A_SECOND = 400
"""Rules of ordinary speed make about this many times their `moves_per_call` in a second."""
_GAME_SECONDS = 0.0002
"""It takes about this long to set a game up."""
_LONGEST_STEP = 1.0
"""A longer step was compiling, and counts as this many seconds."""


class OutOfTime(Exception):
    """This is raised into a game that must be given up."""


class Stopwatch:
    """Counts the seconds that one thread's games take, on a clock that can be made to tick alike on every machine.

    The count is the greater of two: what the games would take with rules of ordinary speed, and their processor time
    multiplied by `weight`. With a weight of 0, one seed gives one result. After `limit` seconds of processor time, even
    the game in progress is given up.
    """

    def __init__(self, rules: Rules, weight: float = 0.0, limit: float = math.inf) -> None:
        self._rules, self._weight, self.limit = rules, weight, limit
        self._length = random_game_length(rules)
        self._width = len(rules.legal(draw_start(rules, seeded(0))))
        self._reckoned, self._worked, self._read_at = 0.0, 0.0, time.thread_time()

    @property
    def seconds(self) -> float:
        return max(self._reckoned, self._weight * self._work())

    def count_games(self, games: int, playouts: int = 0) -> None:
        """A table tries every reply to every move, and each of a search's `playouts` is half a game on average."""
        moves = self._length * (self._width**2 + playouts * self._length / 2) / 2
        self._reckoned += games * (_GAME_SECONDS + moves / self._rules.definition.moves_per_call / _CALLS_A_SECOND)

    def within(self, seconds: float, results: Iterable[T], games_each: int = 1) -> Iterator[T]:
        """Draws results until `seconds` have passed. There is at least one, unless the limit is reached."""
        end = self.seconds + seconds
        with suppress(OutOfTime):
            self._check()
            for result in results:
                self.count_games(games_each)
                yield result
                if self.seconds >= end:
                    return
                self._check()

    def timed(self, player: Player) -> Player:
        """The same player, but it minds the limit in the course of a game."""
        return player if self.limit == math.inf else pausing(self._rules, player, self._check)

    def _work(self) -> float:
        before, self._read_at = self._read_at, time.thread_time()
        self._worked += min(self._read_at - before, _LONGEST_STEP)
        return self._worked

    def _check(self) -> None:
        if self._work() >= self.limit:
            raise OutOfTime
