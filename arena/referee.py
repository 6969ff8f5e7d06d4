"""Sets games up fairly and repeatably: a game depends only on its players and on the numbers that seed it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from qarena.arena.players import Player
from qarena.arena.playouts import advance, draw_start, play_out
from qarena.core.random import Random, mix, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State
from qarena.games.rules import Rules

POINTS = {"w": 1.0, "d": 0.5, "l": 0.0}
"""A result is one of these letters. A pair of games is two: one player's result moving first, then moving second."""
UNPLAYED = "-"

_LONGEST_OPENING = 8
_TRIES = 20
_START, _OPENING, _TIES = range(3)


class Played(NamedTuple):
    seed: int
    """The seed of the chance that follows each move."""
    start: State
    actions: np.ndarray
    opening: int
    """How many of the actions were made at random."""
    score: float
    """The first mover's rewards, less the other's. On a level that was not solved, minus infinity."""
    end: State
    digest: int
    """A hash that is equal for equal games."""


class Referee:
    def __init__(self, rules: Rules, seed: int, opening: int | None = None) -> None:
        self.rules, self.seed = rules, seed
        self.opening = usual_opening(rules) if opening is None else opening

    def two_player_game(
        self, a: Player, b: Player, stream: Sequence[int], number: int, opened: bool = True
    ) -> tuple[Played, str]:
        """Game `number` of a series, and its result for `a`, who moves first in the even ones.

        Each odd game has the opening and the chance outcomes of the one before it.
        """
        side = -1 if number % 2 else 1
        played = self._play([a, b][::side], (*stream, number // 2), number % 2, None, self.opening if opened else 0)
        return played, compare(side * played.score, 0)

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
        start = draw_start(rules, seeded(seed, _START)) if level is None else game.opening(level)
        state, chance, moves, score = self._open(start, seed, opening)
        choosers = [seat.chooser for seat in (seats[::-1] if len(moves) % 2 else seats) if seat.chooser]
        assert len(choosers) == len(seats), "a person must be given a way to move"
        rest = play_out(rules, choosers, state, chance, seeded(seed, _TIES, leg))
        score += rest.score * rules.sign ** len(moves)
        if level is not None and (rules.legal(rest.end) or game.result(rest.end) != "solved"):
            score = -math.inf
        actions = np.concatenate([moves, rest.actions]) if moves else rest.actions
        setup = seed if rules.facts.chance else level or 0
        digest = xxhash.xxh3_64_intdigest(actions.tobytes(), setup)
        return Played(seed, start, actions, len(moves), score, rest.end, digest)

    def _open(self, start: State, seed: int, length: int) -> tuple[State, Random, list[int], float]:
        """Random moves that leave the game open; fewer than `length` only where that many nearly always end it."""
        for attempt in range(length * _TRIES):
            random, chance = seeded(seed, _OPENING, attempt), seeded(seed)
            state, moves, score = _random_walk(self.rules, start, length - attempt // _TRIES, random, chance)
            if self.rules.legal(state):
                return state, chance, moves, score
        return start, seeded(seed), [], 0.0


def compare(score: float, other: float) -> str:
    return "w" if score > other else "l" if score < other else "d"


def usual_opening(rules: Rules) -> int:
    """The length of an opening is a fifth of a random game, and at least one move.

    Games of chance and solo games need none to be distinct.
    """
    if rules.facts.players == 1 or rules.facts.chance:
        return 0
    random, longest = seeded(0), 5 * _LONGEST_OPENING
    lengths = [len(_random_walk(rules, draw_start(rules, random), longest, random, random)[1]) for _ in range(50)]
    return max(1, sum(lengths) // len(lengths) // 5)


def _random_walk(
    rules: Rules, state: State, length: int, random: Random, chance: Random
) -> tuple[State, list[int], float]:
    moves: list[int] = []
    score = 0.0
    with Watch(rules.facts.name):
        while (actions := rules.legal(state)) and len(moves) < length:
            action = actions[random.below(len(actions))]
            state, reward = advance(rules, state, action, chance)
            score += reward * rules.sign ** len(moves)
            moves.append(action)
    return state, moves, score
