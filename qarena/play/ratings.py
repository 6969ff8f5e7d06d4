"""Bradley-Terry ratings on the Elo scale, fitted to all games at once.

    the first mover's expected score = 1 / (1 + 10 ** -((its rating - the other's + the first move's worth) / 400))

A draw is half a win. Games that share an opening or a seed are not independent, so they form one `Trial`, and intervals
come from resampling whole trials. The resampling is Rubin's Bayesian bootstrap, in which the prior's virtual trials
are weighted at random like the real ones: a perfect score then gets an interval too, which Efron's bootstrap lacks.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qarena.core.intervals import Interval

ELO = 400 / math.log(10)
PRIOR = 0.5
"""Each player counts as having swept this many pairs of games, and to have lost as many, over all opponents."""

_RESAMPLES, _AT_ONCE = 1000, 200
_RIDGE = 1e-4
"""Keeps a resample finite in which the prior has drawn next to no weight."""
_TOLERANCE = 1e-5
_MOST_STEPS = 100


class Result(NamedTuple):
    first: int
    second: int
    points: float
    """The points of `first`: 1, 0.5 or 0."""


Trial = tuple[Result, ...]


@dataclass(frozen=True)
class Ratings:
    best: np.ndarray
    """Each player's rating, and last the first move's worth."""
    resampled: np.ndarray

    def gap(self, player: int, other: int) -> Interval:
        """How far `player` is above `other`."""
        return _estimate(self.best[player] - self.best[other], self.resampled[:, player] - self.resampled[:, other])

    def row(self, player: int, anchor: int) -> dict[str, Any]:
        """The fields of a player in a list of ratings."""
        gap = self.gap(player, anchor)
        return {"rating": gap.value, "low": gap.low, "high": gap.high}

    @property
    def first_move(self) -> Interval:
        return _estimate(self.best[-1], self.resampled[:, -1])


def fit(
    players: int, trials: Mapping[Trial, int], turns: bool = True, prior: float = PRIOR, resamples: int = _RESAMPLES
) -> Ratings:
    """`trials` counts how often each occurred. Without `turns`, as in a solo game, it means nothing to be first."""
    kinds, counts = zip(*sorted([*trials.items(), *_prior_trials(trials, prior).items()]), strict=True)
    seatings = {seating: at for at, seating in enumerate(sorted({game[:2] for kind in kinds for game in kind}))}
    design = np.zeros((len(seatings), players + 1))
    for (first, second), at in seatings.items():
        design[at, [first, second, players]] = 1, -1, turns
    games, points = np.zeros((2, len(kinds), len(seatings)))
    for row, kind in enumerate(kinds):
        for result in kind:
            games[row, seatings[result[:2]]] += 1
            points[row, seatings[result[:2]]] += result.points

    expected = np.array([counts], np.float64)
    best = _maximise(design, expected @ games, expected @ points, np.zeros(players + 1))[0]
    random, resampled = np.random.default_rng(0), []
    for done in range(0, resamples, _AT_ONCE):
        drawn = random.gamma(expected, size=(min(_AT_ONCE, resamples - done), len(kinds)))
        resampled.append(_maximise(design, drawn @ games, drawn @ points, best))
    return Ratings(best * ELO, np.concatenate(resampled) * ELO)


def _prior_trials(trials: Mapping[Trial, int], prior: float) -> dict[Trial, float]:
    met = {(a, b) for trial in trials for result in trial for a, b in (result[:2], result[1::-1])}
    opponents = Counter(a for a, _ in met)
    return {(Result(a, b, 1), Result(b, a, 0)): prior * (1 / opponents[a] + 1 / opponents[b]) / 2 for a, b in met}


def _maximise(design: np.ndarray, games: np.ndarray, points: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Newton's method, for each row of `games` and `points` at once. Steps are cut short, so they cannot overshoot."""
    size = len(start)
    squares = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    fits, open_rows = np.tile(start, (len(games), 1)), np.arange(len(games))
    for _ in range(_MOST_STEPS):
        strengths, played = fits[open_rows], games[open_rows]
        chance = (1 + np.tanh(strengths @ design.T / 2)) / 2
        slope = (points[open_rows] - played * chance) @ design - _RIDGE * strengths
        curvature = ((played * chance * (1 - chance)) @ squares).reshape(-1, size, size) + _RIDGE * np.eye(size)
        step = np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
        length = np.abs(step @ design.T).max(axis=1)
        fits[open_rows] += step / np.maximum(length, 1)[:, None]
        open_rows = open_rows[length > _TOLERANCE]
        if not len(open_rows):
            break
    return fits


def _estimate(value: float, resampled: np.ndarray) -> Interval:
    low, high = np.quantile(resampled, [0.025, 0.975])
    value, low, high = (round(float(figure), 1) + 0.0 for figure in (value, min(low, value), max(high, value)))
    return Interval(value=value, low=low, high=high)
