"""A tournament's games, cut into batches that can be played anywhere and in any order with the same result."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple, Self

from qarena.core.errors import InputError
from qarena.core.units import parse_count
from qarena.play.players import Player
from qarena.play.referee import UNPLAYED, Referee, SeatedGame
from qarena.play.saved_games import game_line

GAMES = 200
MOST_GAMES = 1_000_000
MOST_PLAYERS = 32
MOST_OPENING = 1000
MOST_GROUPS = 2000

_BATCHES_PER_PAIR = 100
_MOST_PAIRS_FROM_START = 10
_SERIES, _FROM_START, _MATCH = range(3)

Count = str | int | None


@dataclass(frozen=True)
class TournamentFormat:
    games: int | None = None
    """For each pair of players; in matches, the most that one may take."""
    first_to: int | None = None
    matches: int = 1
    opening: int | None = None
    seed: int = 0

    @classmethod
    def of(cls, games: Count, first_to: Count, matches: Count, opening: int | None, seed: int) -> Self:
        """From counts as they are typed."""
        if matches is not None and first_to is None:
            raise InputError("--matches needs --first-to N, to say when a match is won")
        most, wins, series = (None if count is None else parse_count(count) for count in (games, first_to, matches))
        if max(most or 0, (wins or 0) * (series or 1)) > MOST_GAMES:
            raise InputError(f"a pair of players can be set at most {MOST_GAMES:,} games or wins: ask for fewer")
        if most and wins and most < wins:
            raise InputError(f"nobody can win {wins} of {most} games: raise --games, the most that a match may take")
        if opening is not None and (type(opening) is not int or not 0 <= opening <= MOST_OPENING):
            raise InputError(f"an opening is from 0 to {MOST_OPENING} random moves, not {opening!r}")
        if type(seed) is not int or not 0 <= seed < 2**63:
            raise InputError(f"a seed is a whole number from 0 to 2**63 - 1, not {seed!r}")
        return cls(most, wins, series or 1, opening, seed)

    @property
    def longest_match(self) -> int:
        """Players who only ever draw must stop somewhere."""
        return self.games or max(100, 20 * (self.first_to or 0))


class MatchBatch(NamedTuple):
    players: tuple[int, ...]
    numbers: range
    """The numbers of its games, or of its matches."""
    of: int
    from_start: bool = False


@dataclass
class Outcome:
    """The results of one batch, or of several added up in the order of the schedule."""

    pairs: Counter[str] = field(default_factory=Counter)
    """With two seats, the results of pairs of games, for the first of the batch's players."""
    scores: list[list[float]] = field(default_factory=list)
    """The scores of the batch's players in each game, unless the game is for two, zero-sum and open."""
    end_figures: list[int] = field(default_factory=list)
    """What the game's `end_metric` measured in each solo game."""
    matches: Counter[str] = field(default_factory=Counter)
    digests: list[int] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """The games as they are saved. These are not added up."""

    def add(self, other: "Outcome") -> None:
        self.pairs.update(other.pairs)
        self.matches.update(other.matches)
        self.scores += other.scores
        self.end_figures += other.end_figures
        self.digests += other.digests


def schedule(
    form: TournamentFormat, referee: Referee, players: Sequence[Player], attended: bool = False
) -> list[MatchBatch]:
    """Every pairing gets on at the same pace. A person, if `attended`, gets few games, and no extra ones."""
    rules = referee.rules
    if len(players) < 2:
        raise InputError(f"a tournament takes from 2 to {MOST_PLAYERS} players: name some, such as random heuristic")
    if len(players) > MOST_PLAYERS:
        raise InputError(
            f"{len(players)} players are too many, since a tournament takes at most {MOST_PLAYERS}: "
            "split them into groups that share a player"
        )
    if rules.facts.players == 1 and (form.first_to or form.opening):
        raise InputError(f"{rules.facts.name} has one player, so --first-to and --opening do not apply: use --games N")
    seats = rules.facts.players
    if seats > 2 and form.first_to:
        raise InputError(f"{rules.facts.name} has {seats} players, and a match is between two: use --games N")
    groups = _groups(len(players), seats)
    usual = max(seats, 2) if attended else len(referee.starts) or GAMES
    total = form.matches if form.first_to else referee.most_games(form.games or usual)
    if 2 < seats < len(players):  # A pair meets in several groups, each of which plays whole rotations.
        total = seats * -(-total // (seats * math.comb(len(players) - 2, seats - 2)))
    least = 1 if form.first_to else seats
    size = least * -(-total // (least * _BATCHES_PER_PAIR))
    batches = [
        MatchBatch(group, range(total)[at : at + size], total) for at in range(0, total, size) for group in groups
    ]
    if seats == 2 and referee.opening and not (form.first_to or attended):
        extra = 2 * min(_MOST_PAIRS_FROM_START, -(-total // 20))
        batches += [MatchBatch(group, range(at, at + 2), extra, True) for at in range(0, extra, 2) for group in groups]
    return batches


def _groups(players: int, seats: int) -> list[tuple[int, ...]]:
    """Every set of players that fills the seats. Too few players are one group, and take several seats each."""
    size = min(players, seats)
    if math.comb(players, size) > MOST_GROUPS:
        most = max(count for count in range(size, players) if math.comb(count, size) <= MOST_GROUPS)
        raise InputError(f"every {seats} of the players meet, so a game for {seats} takes at most {most}: name fewer")
    return list(combinations(range(players), size))


def play_batch(
    form: TournamentFormat, referee: Referee, players: Sequence[Player], batch: MatchBatch, saving: bool
) -> Outcome:
    outcome, group, rules = Outcome(), [players[at] for at in batch.players], referee.rules

    def keep(game: SeatedGame, **notes: int) -> None:
        outcome.digests.append(game.played.digest)
        if rules.has_views or not rules.turns.zero_sum:
            outcome.scores.append(game.scores)
        if saving:
            outcome.lines.append(game_line(rules, [seat.name for seat in game.seats], game.played, notes))

    if len(group) == 1:
        for number in batch.numbers:
            played = referee.solo_game(group[0], (), number, batch.of)
            if metric := rules.definition.end_metric:
                outcome.end_figures.append(metric.measure(played.end))
            keep(SeatedGame(played, group, played.scores))
    elif form.first_to is None:
        stream, results = (*batch.players, _FROM_START if batch.from_start else _SERIES), ""
        for number in batch.numbers:
            keep(game := referee.rotated_game(group, stream, number, opened=not batch.from_start))
            results += game.result
        if rules.facts.players == 2:
            outcome.pairs.update(_in_pairs(results))
    else:
        for match in batch.numbers:
            # Who moves first changes from one match to the next too, or the first named would have an edge.
            stream, results, tally = (*batch.players, _MATCH, match), UNPLAYED * (match % 2), Counter[str]()
            while max(tally["w"], tally["l"]) < form.first_to and tally.total() < form.longest_match:
                keep(game := referee.rotated_game(group, stream, len(results)), match=match + 1)
                results += game.result
                tally[game.result] += 1
            outcome.pairs.update(_in_pairs(results))
            outcome.matches[results[-1] if form.first_to in (tally["w"], tally["l"]) else "d"] += 1
    return outcome


def _in_pairs(results: str) -> list[str]:
    return [results[at : at + 2].ljust(2, UNPLAYED) for at in range(0, len(results), 2)]
