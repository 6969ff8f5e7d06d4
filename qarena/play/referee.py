"""Sets games up fairly and repeatably: a game depends only on its players and on the numbers that seed it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import add
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np
import xxhash

from qarena.core.intervals import Interval, mean_interval, share_interval
from qarena.core.random import Random, mix, seeded
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.play.players import Player
from qarena.play.playouts import Playout, draw_start, play_out, random_walk
from qarena.play.seating import seating
from qarena.play.sequential_test import MOST_TRIALS, Decision, decide

POINTS = {"w": 1.0, "d": 0.5, "l": 0.0}
"""A result is one of these letters. A rotation is a letter for each of its games: with two seats, one player's result
moving first and then moving second."""
UNPLAYED = "-"

ENOUGH_GAMES = 100
"""A headline from fewer games gives its interval."""

_LONGEST_OPENING = 8
_TRIES = 20
_NO_MOVES = np.empty(0, np.int64)
_START, _OPENING, _TIES = range(3)

Scores = list[tuple[float, float]]
"""The scores of two players in each game of a trial."""


@dataclass(frozen=True)
class Evaluation:
    """How well one player has done in a series of games."""

    measure: str
    score: float
    """The one number to draw a curve of."""
    headline: str
    details: dict[str, Any]
    interval: tuple[float, float] | None = None
    """The score's 95% interval."""

    def to_json(self) -> dict[str, Any]:
        return dict(self.details)


class Played(NamedTuple):
    seed: int
    """The seed of the chance that follows each move."""
    start: State
    actions: np.ndarray
    opening: int
    """How many of the actions were made at random."""
    scores: list[float]
    """Each seat's rewards and payoff."""
    end: State
    digest: int
    """A hash that is equal for equal games."""
    place: int = 0
    """Which of the game's fixed starts it had, if there are any."""


class SeatedGame(NamedTuple):
    played: Played
    seats: list[Player]
    scores: list[float]
    """Each player's score, in the order in which the players were given."""

    @property
    def result(self) -> str:
        """That of the first player against the second."""
        return compare(self.scores[0], self.scores[1])


class GameAgainst(NamedTuple):
    """How one player has done with an opponent in all the other seats."""

    points: float
    """Only the highest score wins, and joint winners share the point."""
    score: float
    digest: int


class Referee:
    def __new__(cls, rules: Rules, *_: Any, **__: Any) -> Self:
        return super().__new__(rules.definition.referee_type or cls)

    def __init__(self, rules: Rules, seed: int, opening: int | None = None) -> None:
        self.rules, self.seed, self.starts = rules, seed, rules.definition.starts(rules.game)
        self.opening = usual_opening(rules) if opening is None else opening

    def rotated_game(
        self, players: Sequence[Player], stream: Sequence[int], number: int, opened: bool = True
    ) -> SeatedGame:
        """Game `number` of a series. The games of one rotation share their opening and their chance outcomes."""
        count = self.rules.facts.players
        occupants, counted = seating(len(players), count, number)
        seats, (rotation, leg) = [players[at] for at in occupants], divmod(number, count)
        played = self._play(seats, (*stream, rotation), leg, 0, self.opening if opened else 0)
        return SeatedGame(played, seats, [played.scores[seat] for seat in counted])

    def trial(self, a: Player, b: Player, stream: Sequence[int], number: int, of: int) -> Scores:
        """The scores of `a` and `b` in each game of one rotation, or on one seed or start of a solo game."""
        count = self.rules.facts.players
        if count == 1:
            return [(self.solo_game(a, stream, number, of).scores[0], self.solo_game(b, stream, number, of).scores[0])]
        games = (self.rotated_game((a, b), stream, count * number + leg) for leg in range(count))
        scores = [(game.scores[0], game.scores[1]) for game in games]
        # As in duplicate bridge, a deal goes to whoever has made more of the same cards.
        return [(fmean(a for a, _ in scores), fmean(b for _, b in scores))] * count if self.rules.has_views else scores

    def game_against(self, player: Player, opponent: Player, number: int) -> GameAgainst:
        """Game `number` of a series in which the player takes each seat by turns. No two games share their luck."""
        count = self.rules.facts.players
        seats = [player if at == number % count else opponent for at in range(count)]
        played = self._play(seats, (number,), 0, 0, self.opening)
        score = played.scores[number % count]
        results = [compare(score, other) for other in played.scores]
        return GameAgainst(0.0 if "l" in results else 1 / results.count("d"), score, played.digest + number % count)

    def solo_game(self, player: Player, stream: Sequence[int], number: int, of: int) -> Played:
        """Game `number` of a series `of` so many, which are spread evenly over any fixed starts."""
        return self._play([player], (*stream, number), 0, number * len(self.starts) // of, self.opening)

    def most_games(self, games: int) -> int:
        """A fixed start is played only once."""
        return min(games, len(self.starts) or games)

    def final_scores(self, playout: Playout) -> list[float]:
        return playout.scores

    def figures(self, scores: Sequence[float]) -> dict[str, Any]:
        """What a tournament reports of a player's scores."""
        return {"mean_score": mean_of_trials(scores, self.rules.facts.players)}

    def challenge(self, trials: Callable[[int], Iterator[Scores]]) -> Decision:
        """Judges a challenger by its `trials` against the champion, which are asked for by their greatest number."""
        return decide(map(points_of, trials(MOST_TRIALS)))

    def sum_up(self, games: Sequence[Played]) -> Evaluation:
        """Evaluates a lone player by its games."""
        scores, count = [game.scores[0] for game in games], len(games)
        score = fmean(scores)
        details: dict[str, Any] = {"games": count, "mean_score": score}
        intervals: dict[str, Any] = {"mean_score": (bounds := mean_bounds(scores))}
        form = ",.0f" if abs(score) >= 100 else ".3g"
        headline = f"mean score {score:{form}}" + " in one game" * (count == 1)
        if bounds and bounds[0] < bounds[1] and count < ENOUGH_GAMES:
            headline += f" ({bounds[0]:{form}} to {bounds[1]:{form}})"
        if metric := self.rules.definition.end_metric:
            ends, mean = [metric.measure(game.end) for game in games], f"mean_{metric.name}"
            reached = {str(mark): share_interval(sum(end >= mark for end in ends), count) for mark in metric.milestones}
            details |= {mean: fmean(ends), "reached": {name: share.value for name, share in reached.items()}}
            intervals |= {mean: mean_bounds(ends), "reached": {name: share.bounds for name, share in reached.items()}}
            headline += f", {metric.goal} in {reached[str(metric.goal)].value:.0%}"
        details["intervals"] = intervals
        return Evaluation("mean score", score, headline, details, (bounds[0], bounds[1]) if bounds else None)

    def _play(self, seats: list[Player], stream: Sequence[int], leg: int, place: int, opening: int) -> Played:
        rules, seed = self.rules, self.seed
        for number in stream:
            seed = mix(mix(seed) ^ number)
        seed &= 2**53 - 1  # Any reader of JSON keeps 53 bits exact.
        start = self.starts[place] if self.starts else start_of(rules, seed)
        (moves, opening_scores, state), chance = self._open(start, seed, opening)
        choosers = [seat.chooser for seat in seats if seat.chooser]
        assert len(choosers) == len(seats), "a person must be given a way to move"
        rest = play_out(rules, choosers, state, chance, seeded(seed, _TIES, leg), len(moves))
        scores = list(map(add, opening_scores, self.final_scores(rest)))
        actions = np.concatenate([moves, rest.actions]) if len(moves) else rest.actions
        digest = xxhash.xxh3_64_intdigest(actions.tobytes(), seed if rules.facts.chance or rules.has_views else place)
        return Played(seed, start, actions, len(moves), scores, rest.end, digest, place)

    def _open(self, start: State, seed: int, length: int) -> tuple[Playout, Random]:
        """Random moves that leave the game open; fewer than `length` only where that many nearly always end it."""
        for attempt in range(length * _TRIES):
            random, chance = seeded(seed, _OPENING, attempt), seeded(seed)
            walk, is_open = random_walk(self.rules, start, length - attempt // _TRIES, random, chance)
            if is_open:
                return walk, chance
        return Playout(_NO_MOVES, [0.0] * self.rules.facts.players, start), seeded(seed)


def start_of(rules: Rules, seed: int) -> State:
    """The start of the game that has this `Played.seed`."""
    return draw_start(rules, seeded(seed, _START))


def compare(score: float, other: float) -> str:
    """Scores that differ only by rounding, as sums of the same rewards in another order can, are a draw."""
    return "d" if math.isclose(score, other, rel_tol=1e-12, abs_tol=1e-12) else "w" if score > other else "l"


def letters_of(trial: Scores) -> str:
    """The first player's results."""
    return "".join(compare(*scores) for scores in trial)


def points_of(trial: Scores) -> float:
    """The first player's share of the points."""
    return fmean(POINTS[letter] for letter in letters_of(trial))


def mean_bounds(values: Sequence[float]) -> list[float] | None:
    return interval.bounds if (interval := mean_interval(values)) else None


def mean_of_trials(values: Sequence[float], per_trial: int = 1) -> Interval:
    """The games of one trial share their luck, so the interval's width comes from the trials' means."""
    low, high = mean_bounds(np.resize(values, (len(values) // per_trial, per_trial)).mean(axis=1).tolist()) or (0, 0)
    return Interval.around(fmean(values), (high - low) / 2)


def usual_opening(rules: Rules) -> int:
    """The length of an opening is a fifth of a random game, and at least one move.

    Games of chance, games with a deal and solo games need none to be distinct.
    """
    if rules.facts.players == 1 or rules.facts.chance or rules.has_views:
        return 0
    random, longest = seeded(0), 5 * _LONGEST_OPENING
    walks = [random_walk(rules, draw_start(rules, random), longest, random, random)[0] for _ in range(50)]
    return max(1, sum(len(walk.actions) for walk in walks) // len(walks) // 5)
