"""Finds the `mcts:N` that a bot is level with. That needs no knowledge of the game, and has no ceiling.

A bot's strength is log2 N. Against `mcts:M` it has a lead of (strength - log2 M) * slope Elo points, where the slope is
what a doubling of the playouts is worth: much in a game of skill, and little in one of luck or of draws. Neither is
known, so a grid holds the probability of each pair of values, and each game updates it by Bayes' rule.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qarena.core.intervals import Interval
from qarena.play.players import Player, by_mcts
from qarena.play.ratings import ELO
from qarena.play.referee import Referee
from qarena.play.stopwatch import Stopwatch
from qarena.search.mcts import MAX_PLAYOUTS

_STRENGTHS = np.linspace(-2, 32, 341)
_SLOPES = np.geomspace(15, 300, 14)[:, None]
_USUAL_SLOPE = 90
_FIRST_GUESS = Interval.around(4, 8)
"""It is modest, so that a few wins against weak opponents do not make a bot look strong."""
_QUANTILES = 0.5, 0.1, 0.95
"""Opponents are taken in turn from these places in the belief. The outer ones show the slope."""
_CHEAP_PLAYOUTS, _MOST_PLAYOUTS = 16, 2**20
_FEWEST_GAMES = 5
"""No opponent is so strong that fewer games than this fit into the time."""
_USUAL_GAIN = 200
"""A gain in Elo points that was measured less exactly than this counts for less."""
_TRANSFER_ERROR = 0.5
"""A gain against a bot's own earlier table carries over to other opponents only to within this share."""


class Playouts(NamedTuple):
    """The `mcts:N` that a bot is level with, and its 95% interval."""

    even: int
    low: int
    high: int | None
    """None if the bot seems better than every one that was tried. `even` is then the strongest of those."""

    def __str__(self) -> str:
        if self.high is not None:
            return f"level with mcts:{self.even} ({self.low} to {self.high})"
        return f"beats mcts:{self.low}, the strongest tried" if self.low == self.even else f"at least mcts:{self.low}"


class Belief:
    """What the games so far say of one bot's strength."""

    def __init__(self, seats: int, guess: Interval = _FIRST_GUESS) -> None:
        self._seats, self._strongest = seats, 1
        self._grid = _bell(_STRENGTHS - guess.value, _deviation(guess)) * _bell(np.log(_SLOPES / _USUAL_SLOPE), 0.9)

    def observe(self, playouts: int, points: float) -> None:
        """Takes in a game with `mcts:playouts` in all the other seats. `points` are from 0 to 1."""
        odds = np.exp((_STRENGTHS - math.log2(playouts)) * _SLOPES / ELO) / (self._seats - 1)
        self._grid *= odds**points / (1 + odds)
        self._grid /= self._grid.sum()
        self._strongest = max(self._strongest, playouts)

    def advance(self, gain: Interval) -> None:
        """The bot has changed by so many Elo points."""
        steps = _STRENGTHS[:, None] - _STRENGTHS
        trust = _USUAL_GAIN**2 / (_USUAL_GAIN**2 + _deviation(gain) ** 2)
        shift = trust * gain.value
        error = math.hypot(math.sqrt(trust) * _deviation(gain), _TRANSFER_ERROR * shift)
        for row, [slope] in zip(self._grid, _SLOPES, strict=True):
            moves = _bell(steps - shift / slope, error / slope)
            row[:] = moves @ (row / moves.sum(axis=0))

    def quantile(self, share: float) -> float:
        mass = self._grid.sum(axis=0)
        return round(float(np.interp(share * mass.sum(), mass.cumsum() - mass / 2, _STRENGTHS)), 2)

    @property
    def strength(self) -> Interval:
        return Interval(value=self.quantile(0.5), low=self.quantile(0.025), high=self.quantile(0.975))

    @property
    def playouts(self) -> Playouts:
        strength = self.strength
        even, low, high = (_playouts(end) for end in (strength.value, strength.low, strength.high))
        if even > self._strongest:
            return Playouts(self._strongest, min(low, self._strongest), None)
        return Playouts(even, low, high)


class Gauge:
    """Plays a bot against the opponents that say most of its strength, among those that there is time for."""

    def __init__(self, referee: Referee, guess: Interval = _FIRST_GUESS) -> None:
        self._referee, self.belief = referee, Belief(referee.rules.facts.players, guess)
        self._games, self._playout_seconds = 0, math.inf

    def measure(self, player: Player, stopwatch: Stopwatch, games: int, seconds: float) -> int:
        """Adds at most `games` to the belief, and returns how many it has played."""
        return len(list(stopwatch.within(seconds, self._play(player, stopwatch, games, seconds), games_each=0)))

    def _play(self, player: Player, stopwatch: Stopwatch, games: int, seconds: float) -> Iterator[None]:
        rules, playouts = self._referee.rules, 0
        for _ in range(games):
            rotation, seat = divmod(self._games, rules.facts.players)
            if seat == 0 or not playouts:  # An opponent is met from every seat, since seats differ in worth.
                affordable = max(_CHEAP_PLAYOUTS, min(seconds / _FEWEST_GAMES / self._playout_seconds, _MOST_PLAYOUTS))
                wanted = self.belief.quantile(_QUANTILES[rotation % len(_QUANTILES)])
                playouts = 2 ** max(0, min(round(wanted), int(math.log2(affordable))))
                opponent = by_mcts("", rules, playouts)
            began = stopwatch.seconds
            points = self._referee.game_against(stopwatch.timed(player), opponent, self._games).points
            stopwatch.count_games(1, playouts)
            self._playout_seconds = min(self._playout_seconds, (stopwatch.seconds - began) / playouts)
            self.belief.observe(playouts, points)
            self._games += 1
            yield


def _playouts(strength: float) -> int:
    """It is rounded to two figures."""
    return min(max(round(float(f"{2**strength:.2g}")), 1), MAX_PLAYOUTS)


def _deviation(interval: Interval) -> float:
    return interval.margin / 2


def _bell(distances: np.ndarray, deviation: float) -> np.ndarray:
    """A normal density, but for its scale. It is no narrower than the grid, and nowhere quite 0."""
    return np.exp(-((distances / max(deviation, _STRENGTHS[1] - _STRENGTHS[0])) ** 2) / 2) + 1e-12
