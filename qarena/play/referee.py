"""Sets games up fairly and repeatably: a game depends only on its players and on the numbers that seed it."""

import math
from collections.abc import Sequence
from operator import add
from typing import Any, NamedTuple

import numpy as np
import xxhash

from qarena.core.random import Random, mix, seeded
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.play.players import Player
from qarena.play.playouts import Playout, draw_start, play_out, random_walk
from qarena.play.seating import seating

POINTS = {"w": 1.0, "d": 0.5, "l": 0.0}
"""A result is one of these letters. A rotation is a letter for each of its games: with two seats, one player's result
moving first and then moving second."""
UNPLAYED = "-"

_LONGEST_OPENING = 8
_TRIES = 20
_NO_MOVES = np.empty(0, np.int64)
_START, _OPENING, _TIES = range(3)


class Played(NamedTuple):
    seed: int
    """The seed of the chance that follows each move."""
    start: State
    actions: np.ndarray
    opening: int
    """How many of the actions were made at random."""
    scores: list[float]
    """Each seat's rewards and payoff. On a level that was not solved, minus infinity."""
    end: State
    digest: int
    """A hash that is equal for equal games."""


class SeatedGame(NamedTuple):
    played: Played
    seats: list[Player]
    scores: list[float]
    """Each player's score, in the order in which the players were given."""

    @property
    def result(self) -> str:
        """That of the first player against the second."""
        return compare(self.scores[0], self.scores[1])


class Referee:
    def __init__(self, rules: Rules, seed: int, opening: int | None = None) -> None:
        self.rules, self.seed = rules, seed
        self.opening = usual_opening(rules) if opening is None else opening

    def rotated_game(
        self, players: Sequence[Player], stream: Sequence[int], number: int, opened: bool = True
    ) -> SeatedGame:
        """Game `number` of a series. The games of one rotation share their opening and their chance outcomes."""
        count = self.rules.facts.players
        occupants, counted = seating(len(players), count, number)
        seats, (rotation, leg) = [players[at] for at in occupants], divmod(number, count)
        played = self._play(seats, (*stream, rotation), leg, None, self.opening if opened else 0)
        return SeatedGame(played, seats, [played.scores[seat] for seat in counted])

    def trial(self, a: Player, b: Player, stream: Sequence[int], number: int, of: int) -> list[tuple[float, float]]:
        """The scores of `a` and `b` in each game of one rotation, or on one seed or level of a solo game."""
        count = self.rules.facts.players
        if count == 1:
            return [(self.solo_game(a, stream, number, of).scores[0], self.solo_game(b, stream, number, of).scores[0])]
        games = (self.rotated_game((a, b), stream, count * number + leg) for leg in range(count))
        return [(game.scores[0], game.scores[1]) for game in games]

    def solo_game(self, player: Player, stream: Sequence[int], number: int, of: int) -> Played:
        """Game `number` of a series `of` so many. In a game of levels, those are spread evenly over the levels."""
        game: Any = self.rules.game
        level = number * game.openings() // of if self.rules.definition.has_levels else None
        return self._play([player], (*stream, number), 0, level, self.opening)

    def most_games(self, games: int) -> int:
        """A level is played only once."""
        game: Any = self.rules.game
        return min(games, game.openings()) if self.rules.definition.has_levels else games

    def _play(self, seats: list[Player], stream: Sequence[int], leg: int, level: int | None, opening: int) -> Played:
        rules, seed = self.rules, self.seed
        game: Any = rules.game
        for number in stream:
            seed = mix(mix(seed) ^ number)
        seed &= 2**53 - 1  # Any reader of JSON keeps 53 bits exact.
        start = start_of(rules, seed) if level is None else game.opening(level)
        (moves, opening_scores, state), chance = self._open(start, seed, opening)
        choosers = [seat.chooser for seat in seats if seat.chooser]
        assert len(choosers) == len(seats), "a person must be given a way to move"
        rest = play_out(rules, choosers, state, chance, seeded(seed, _TIES, leg), len(moves))
        scores = list(map(add, opening_scores, rest.scores))
        if level is not None and (rules.legal(rest.end) or game.result(rest.end) != "solved"):
            scores = [-math.inf]
        actions = np.concatenate([moves, rest.actions]) if len(moves) else rest.actions
        setup = seed if rules.facts.chance else level or 0
        digest = xxhash.xxh3_64_intdigest(actions.tobytes(), setup)
        return Played(seed, start, actions, len(moves), scores, rest.end, digest)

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


def usual_opening(rules: Rules) -> int:
    """The length of an opening is a fifth of a random game, and at least one move.

    Games of chance and solo games need none to be distinct.
    """
    if rules.facts.players == 1 or rules.facts.chance:
        return 0
    random, longest = seeded(0), 5 * _LONGEST_OPENING
    walks = [random_walk(rules, draw_start(rules, random), longest, random, random)[0] for _ in range(50)]
    return max(1, sum(len(walk.actions) for walk in walks) // len(walks) // 5)
