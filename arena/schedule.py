"""A tournament's games, cut into batches that can be played anywhere and in any order with the same result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple, Self

from qarena.arena.players import Player
from qarena.arena.referee import UNPLAYED, Played, Referee
from qarena.arena.saved_games import game_line
from qarena.core.errors import InputError
from qarena.core.units import parse_count

GAMES = 200
MOST_GAMES = 1_000_000
MOST_PLAYERS = 32
MOST_OPENING = 1000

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
    """The results of pairs of games, for the first of the batch's players."""
    scores: list[float] = field(default_factory=list)
    """The scores of solo games."""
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
    """Every pairing gets on at the same pace. A person, if `attended`, is spared the extra games from the start."""
    rules = referee.rules
    if not 2 <= len(players) <= MOST_PLAYERS:
        raise InputError(f"a tournament takes from 2 to {MOST_PLAYERS} players: name some, such as random heuristic")
    if rules.facts.players == 1 and (form.first_to or form.opening):
        raise InputError(f"{rules.facts.name} has one player, so --first-to and --opening do not apply: use --games N")
    usual = MOST_GAMES if rules.definition.has_levels else GAMES
    total = form.matches if form.first_to else referee.most_games(form.games or usual)
    least = 1 if form.first_to else rules.facts.players
    size = least * -(-total // (least * _BATCHES_PER_PAIR))
    groups = list(combinations(range(len(players)), rules.facts.players))
    batches = [
        MatchBatch(group, range(total)[at : at + size], total) for at in range(0, total, size) for group in groups
    ]
    if referee.opening and not (form.first_to or attended):
        extra = 2 * min(_MOST_PAIRS_FROM_START, -(-total // 20))
        batches += [MatchBatch(group, range(at, at + 2), extra, True) for at in range(0, extra, 2) for group in groups]
    return batches


def play_batch(
    form: TournamentFormat, referee: Referee, players: Sequence[Player], batch: MatchBatch, saving: bool
) -> Outcome:
    outcome, seated = Outcome(), [players[at] for at in batch.players]
    first, second = seated[0], seated[-1]

    def keep(played: Played, number: int, **notes: int) -> None:
        outcome.digests.append(played.digest)
        if saving:
            names = [player.name for player in (seated[::-1] if number % 2 else seated)]
            outcome.lines.append(game_line(referee.rules, names, played, notes))

    if len(seated) == 1:
        for number in batch.numbers:
            played = referee.solo_game(first, (), number, batch.of)
            outcome.scores.append(played.score)
            if metric := referee.rules.definition.end_metric:
                outcome.end_figures.append(metric.measure(played.end))
            keep(played, number)
    elif form.first_to is None:
        stream, results = (*batch.players, _FROM_START if batch.from_start else _SERIES), ""
        for number in batch.numbers:
            played, result = referee.two_player_game(first, second, stream, number, opened=not batch.from_start)
            results += result
            keep(played, number)
        outcome.pairs.update(_in_pairs(results))
    else:
        for match in batch.numbers:
            # Who moves first changes from one match to the next too, or the first named would have an edge.
            stream, results, tally = (*batch.players, _MATCH, match), UNPLAYED * (match % 2), Counter[str]()
            while max(tally["w"], tally["l"]) < form.first_to and tally.total() < form.longest_match:
                played, result = referee.two_player_game(first, second, stream, len(results))
                keep(played, len(results), match=match + 1)
                results += result
                tally[result] += 1
            outcome.pairs.update(_in_pairs(results))
            outcome.matches[results[-1] if form.first_to in (tally["w"], tally["l"]) else "d"] += 1
    return outcome


def _in_pairs(results: str) -> list[str]:
    return [results[at : at + 2].ljust(2, UNPLAYED) for at in range(0, len(results), 2)]
