"""The result of a tournament: who scored what against whom, and ratings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import BaseModel

from qarena.core.intervals import Interval
from qarena.play.ratings import Result, Trial, fit
from qarena.play.referee import POINTS, UNPLAYED, Referee, compare, mean_of_trials
from qarena.play.schedule import MatchBatch, Outcome, TournamentFormat

_ByGroup = Mapping[tuple[int, ...], Outcome]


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
    """In a solo game, with hidden cards, and wherever payoffs need not add up to 0."""
    mean_max_tile: Interval | None = None
    """In a game whose `end_metric` is its largest tile."""
    solved: int | None = None
    """Where a game is solved or failed, and has no mean score."""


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
    games: int = 0
    """How many rated games were played in all."""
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
    """From the results of `a` in a rotation. With two seats, it moved first and then second."""
    games = [Result(a, b, POINTS[letters[0]])] if letters[0] != UNPLAYED else []
    return (*games, *(Result(b, a, 1 - POINTS[letter]) for letter in letters[1:] if letter != UNPLAYED))


def tabulate(
    form: TournamentFormat, referee: Referee, names: Sequence[str], batches: Iterable[tuple[MatchBatch, Outcome]]
) -> Tournament:
    rated: dict[tuple[int, ...], Outcome] = {}
    from_start: dict[tuple[int, ...], Outcome] = {}
    for batch, outcome in batches:
        (from_start if batch.from_start else rated).setdefault(batch.players, Outcome()).add(outcome)
    seats = referee.rules.facts.players
    two_players, pairings = seats == 2, list(combinations(range(len(names)), 2))
    trials: Mapping[Trial, int]
    if seats == 1:
        by_seed = [
            [scores[0] for scores in games] for games in zip(*(one.scores for one in rated.values()), strict=True)
        ]
        trials = _ranked_trials(range(len(names)), by_seed, 1)
        details = [_solo_details(rated[a,], rated[b,], referee) for a, b in pairings]
    elif two_players:
        trials = {trial_of(a, b, letters): n for a, b in pairings for letters, n in rated[a, b].pairs.items()}
        details = [_two_player_details(rated[pairing], from_start.get(pairing)) for pairing in pairings]
    else:
        trials = Counter()
        for group, outcome in rated.items():
            trials.update(_ranked_trials(group, outcome.scores, seats))
        details = [_group_details(rated, a, b) for a, b in pairings]

    ratings = fit(len(names), trials, turns=two_players)
    anchor = next((at for at, name in enumerate(names) if name.lower() == "random"), 0)
    order = sorted(range(len(names)), key=lambda at: -ratings.gap(at, anchor).value)
    if referee.rules.has_views:  # In poker, the better player may well win fewer hands.
        order.sort(key=lambda at: -np.mean(_scores_of(rated, at)))
    players = [Standing(name=names[at], **ratings.row(at, anchor), **_own_figures(rated, at, referee)) for at in order]
    pairs = [
        Pair(a=names[a], b=names[b], places=(order.index(a), order.index(b)), gap=ratings.gap(a, b), **more)
        for (a, b), more in zip(pairings, details, strict=True)
    ]
    return Tournament(
        game=referee.rules.facts.name,
        seed=form.seed,
        opening=referee.opening,
        first_to=form.first_to,
        games=sum(len(outcome.digests) for outcome in rated.values()),
        anchor=names[anchor],
        first_move=ratings.first_move if two_players else None,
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


def _solo_details(a: Outcome, b: Outcome, referee: Referee) -> dict[str, Any]:
    mine, theirs = ([scores[0] for scores in outcome.scores] for outcome in (a, b))
    details: dict[str, Any] = _counts(Counter(map(compare, mine, theirs)))
    details["distinct"] = len(set(zip(a.digests, b.digests, strict=True)))
    if "mean_score" in referee.figures(mine):
        details["score_gap"] = mean_of_trials(np.subtract(mine, theirs).tolist())
    return details


def _group_details(rated: _ByGroup, a: int, b: int) -> dict[str, Any]:
    """With three seats or more, a pair's result is which of the two scored more in each game that both played."""
    shared = {group: outcome for group, outcome in rated.items() if a in group and b in group}
    results = Counter(map(compare, _scores_of(shared, a), _scores_of(shared, b)))
    return {**_counts(results), "distinct": sum(len(set(outcome.digests)) for outcome in shared.values())}


def _own_figures(rated: _ByGroup, player: int, referee: Referee) -> dict[str, Any]:
    figures = referee.figures(scores) if (scores := _scores_of(rated, player)) else {}
    if referee.rules.facts.players == 1 and (metric := referee.rules.definition.end_metric):
        figures[f"mean_{metric.name}"] = mean_of_trials(rated[player,].end_figures)
    return figures


def _scores_of(rated: _ByGroup, player: int) -> list[float]:
    return [scores[group.index(player)] for group in rated if player in group for scores in rated[group].scores]


def _ranked_trials(group: Sequence[int], games: list[list[float]], per_trial: int) -> Counter[Trial]:
    """Breaks each game's ranking of the `group` into a result for each pair. Results that share luck are one trial."""
    pairs = list(combinations(enumerate(group), 2))
    return Counter(
        tuple(
            Result(a, b, POINTS[compare(scores[i], scores[j])])
            for scores in games[first : first + per_trial]
            for (i, a), (j, b) in pairs
        )
        for first in range(0, len(games), per_trial)
    )


def _counts(results: Mapping[str, int], games: slice = slice(None)) -> dict[str, int]:
    words = {"wins": "w", "draws": "d", "losses": "l"}
    return {word: sum(n * some[games].count(letter) for some, n in results.items()) for word, letter in words.items()}
