"""The result of a tournament: who scored what against whom, and ratings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import BaseModel

from qarena.arena.evaluation import mean_interval
from qarena.arena.ratings import Estimate, Result, Trial, fit
from qarena.arena.referee import POINTS, UNPLAYED, Referee, compare
from qarena.arena.schedule import MatchBatch, Outcome, TournamentFormat
from qarena.games.definition import GameDefinition


class Interval(BaseModel):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


class Record(BaseModel):
    wins: int
    draws: int
    losses: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / self.games


class Standing(BaseModel):
    name: str
    rating: float
    low: float
    high: float
    mean_score: Interval | None = None
    """In a solo game."""
    mean_max_tile: Interval | None = None
    """In a game whose `end_metric` is its largest tile."""
    solved: int | None = None
    """In a game of levels."""


class Pair(Record):
    """Everything is counted for `a`."""

    a: str
    b: str
    places: tuple[int, int]
    """Where `a` and `b` stand among the tournament's `players`, from 0."""
    distinct: int
    gap: Interval
    """The difference of their ratings. Its interval is often much narrower than theirs."""
    matches: Record | None = None
    """A match that reached its limit of games is a draw."""
    from_start: dict[str, Record] | None = None
    """Further games without an opening, with `a` moving `first` and `second`. They count for nothing else."""
    score_gap: Interval | None = None
    """In a solo game, the mean difference of their scores on the same seed."""


class Tournament(BaseModel):
    game: str
    seed: int
    opening: int
    first_to: int | None = None
    anchor: str
    """The player who is rated 0."""
    first_move: Interval | None = None
    """What moving first is worth, in rating points."""
    players: list[Standing]
    """Best first."""
    pairs: list[Pair]

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def trial_of(a: int, b: int, letters: str) -> Trial:
    """From the results of `a`, moving first and then, if there is another letter, second."""
    games = [Result(a, b, POINTS[letters[0]])] if letters[0] != UNPLAYED else []
    return (*games, *(Result(b, a, 1 - POINTS[letter]) for letter in letters[1:] if letter != UNPLAYED))


def tabulate(
    form: TournamentFormat, referee: Referee, names: Sequence[str], batches: Iterable[tuple[MatchBatch, Outcome]]
) -> Tournament:
    rated: dict[tuple[int, ...], Outcome] = {}
    from_start: dict[tuple[int, ...], Outcome] = {}
    for batch, outcome in batches:
        (from_start if batch.from_start else rated).setdefault(batch.players, Outcome()).add(outcome)
    two_players, levels = referee.rules.facts.players == 2, referee.rules.definition.has_levels
    pairings = list(combinations(range(len(names)), 2))
    if two_players:
        trials = {trial_of(a, b, letters): n for a, b in pairings for letters, n in rated[a, b].pairs.items()}
        details = [_two_player_details(rated[pairing], from_start.get(pairing)) for pairing in pairings]
    else:
        trials = _by_seed([rated[at,].scores for at in range(len(names))], pairings)
        details = [_solo_details(rated[a,], rated[b,], levels) for a, b in pairings]

    ratings = fit(len(names), trials, turns=two_players)
    anchor = next((at for at, name in enumerate(names) if name.lower() == "random"), 0)
    order = sorted(range(len(names)), key=lambda at: -ratings.gap(at, anchor).value)
    players = []
    for at in order:
        rating, low, high = ratings.gap(at, anchor)
        own = {} if two_players else _solo_figures(rated[at,], referee.rules.definition)
        players.append(Standing(name=names[at], rating=rating, low=low, high=high, **own))
    pairs = [
        Pair(a=names[a], b=names[b], places=(order.index(a), order.index(b)), gap=_interval(ratings.gap(a, b)), **more)
        for (a, b), more in zip(pairings, details, strict=True)
    ]
    return Tournament(
        game=referee.rules.facts.name,
        seed=form.seed,
        opening=referee.opening,
        first_to=form.first_to,
        anchor=names[anchor],
        first_move=_interval(ratings.first_move) if two_players else None,
        players=players,
        pairs=pairs,
    )


def _two_player_details(outcome: Outcome, from_start: Outcome | None) -> dict[str, Any]:
    details: dict[str, Any] = {**_counts(outcome.pairs), "distinct": len(set(outcome.digests))}
    if outcome.matches:
        details["matches"] = _counts(outcome.matches)
    if from_start:
        seats = {"first": slice(0, 1), "second": slice(1, 2)}
        details["from_start"] = {seat: _counts(from_start.pairs, games) for seat, games in seats.items()}
    return details


def _solo_details(a: Outcome, b: Outcome, levels: bool) -> dict[str, Any]:
    details: dict[str, Any] = _counts(Counter(map(compare, a.scores, b.scores)))
    details["distinct"] = len(set(zip(a.digests, b.digests, strict=True)))
    return details if levels else details | {"score_gap": _mean(np.subtract(a.scores, b.scores).tolist())}


def _solo_figures(outcome: Outcome, definition: GameDefinition) -> dict[str, Any]:
    if definition.has_levels:
        return {"solved": int(np.isfinite(outcome.scores).sum())}
    figures = {"mean_score": _mean(outcome.scores)}
    if metric := definition.end_metric:
        figures[f"mean_{metric.name}"] = _mean(outcome.end_figures)
    return figures


def _by_seed(scores: list[list[float]], pairings: list[tuple[int, int]]) -> dict[Trial, int]:
    """A player's one game on a seed is compared with everybody else's, so all of those are one trial."""
    seeds = zip(*scores, strict=True)
    return Counter(tuple(Result(a, b, POINTS[compare(seed[a], seed[b])]) for a, b in pairings) for seed in seeds)


def _counts(results: Mapping[str, int], games: slice = slice(None)) -> dict[str, int]:
    words = {"wins": "w", "draws": "d", "losses": "l"}
    return {word: sum(n * some[games].count(letter) for some, n in results.items()) for word, letter in words.items()}


def _mean(values: list[Any]) -> Interval:
    mean = float(np.mean(values))
    low, high = mean_interval(values) or (mean, mean)
    return Interval(value=mean, low=low, high=high)


def _interval(estimate: Estimate) -> Interval:
    return Interval(**estimate._asdict())
