"""Plays random games, and holds each position to the laws."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import Random, seeded
from qarena.games.checker import compile_check, invariants
from qarena.games.checker.invariants import CheckContext, InvariantError, Position
from qarena.games.checker.user_tracebacks import explain_crash, source_file
from qarena.games.contract import Game, State

Law = Callable[[Position], None]

LAWS: Mapping[str, Law] = {
    "legal moves": invariants.legal_moves,
    "repeatability": invariants.repeatability,
    "chance": invariants.chance,
    "endings": invariants.endings,
    "keys": invariants.keys,
    "notation": invariants.notation,
    "symmetries": invariants.symmetries,
    "cells": invariants.cells,
    "estimates": invariants.estimates,
    "compiling": compile_check.compiling,
}
LONGEST_DUEL = 10_000

_FOUNDATIONS = ("legal moves", "repeatability", "chance")
"""Without these no game can be played on, so the other laws go unchecked."""
_ESSENTIALS = ("legal moves", "cells", "compiling")
"""Breaking one of these would crash a worker, or corrupt its memory."""
_VETTED_POSITIONS = 50
_CHECKED_PLIES = 500
"""Of one game, so that a long one does not use up the whole check."""

_vetted: set[tuple[type, str]] = set()


@dataclass(frozen=True)
class Violation:
    message: str
    start: str | None = None
    moves: tuple[str, ...] = ()
    """From `start` to `position`. In a game of chance they are not enough to get there."""
    position: str | None = None


@dataclass(frozen=True)
class Verdict:
    law: str
    verdict: str
    """`holds`, `broken`, or `unchecked` because of another breach."""
    breach: Violation | None = None


@dataclass(frozen=True)
class CheckReport:
    game: str
    positions: int
    games: int
    laws: tuple[Verdict, ...]

    @property
    def passed(self) -> bool:
        return all(law.verdict == "holds" for law in self.laws)


class InvalidGame(InputError):
    def __init__(self, game: Game, breach: Violation) -> None:
        super().__init__(f"{game.facts().name}: {breach.message}\n`qarena check-game` tests all the laws of a game.")
        self.game = game

    def __reduce__(self) -> tuple:
        return InputError, self.args  # another process may not have the game


def check(game: Game, positions: int, seed: int = 0, chosen: Mapping[str, Law] = LAWS) -> CheckReport:
    """The first breach of each law, within about that many `positions`."""
    with np.errstate(over="ignore"):  # NumPy's integers wrap, as compiled ones do
        return _Check(game, chosen, seeded(seed)).run(positions)


def check_essentials(game: Game) -> None:
    """Refuses a game that cannot safely be handed to a kernel. It costs a few milliseconds once compiled."""
    identity = type(game), repr(game)
    if identity in _vetted:
        return
    report = check(game, _VETTED_POSITIONS, chosen={name: LAWS[name] for name in _ESSENTIALS})
    for law in report.laws:
        if law.breach:
            raise InvalidGame(game, law.breach)
    _vetted.add(identity)


class _Check:
    def __init__(self, game: Game, chosen: Mapping[str, Law], random: Random) -> None:
        self._game, self._facts, self._random = game, game.facts(), random
        self._laws, self._pending = list(chosen), dict(chosen)
        self._breaches: dict[str, Violation] = {}
        self._trail: list[tuple[State, int]] = []
        self._positions = self._games = 0

    def run(self, positions: int) -> CheckReport:
        try:
            context = CheckContext(self._game, self._facts, self._game.start(seeded(0)))
            while self._positions < positions and self._pending:
                self._play_one(context, positions)
        except Exception as error:  # from a start or a move that no law had tried
            self._breaches.setdefault("legal moves", Violation(self._explain(error)))
            self._pending.clear()
        verdicts = [
            Verdict(law, "broken", self._breaches[law])
            if law in self._breaches
            else Verdict(law, "holds" if law in self._pending else "unchecked")
            for law in self._laws
        ]
        return CheckReport(self._facts.name, self._positions, self._games, tuple(verdicts))

    def _play_one(self, context: CheckContext, positions: int) -> None:
        must_end = self._facts.players == 2 and "endings" in self._pending
        self._games += 1
        for at in self._random_game(context):
            if at.ply < _CHECKED_PLIES and self._positions < positions:
                self._inspect(at)
            elif not must_end:
                return
            if at.ply == LONGEST_DUEL:
                self._record("endings", f"a random game has not ended after {LONGEST_DUEL:,} moves", at)
            if at.ply == LONGEST_DUEL or not self._pending:
                return

    def _random_game(self, context: CheckContext) -> Iterator[Position]:
        game, at = self._game, Position(context, self._game.start(self._random))
        self._trail = []
        yield at
        while at.moves:
            move = at.moves[self._random.below(len(at.moves))]
            self._trail.append((at.state, move.action))
            state = move.after if game.over(move.after) else game.sample_outcome(move.after, self._random)
            sign = -1 if self._facts.players == 2 and at.ply % 2 else 1
            at = replace(at, state=state, ply=at.ply + 1, score=at.score + sign * move.reward)
            yield at

    def _inspect(self, at: Position) -> None:
        self._positions += 1
        for name, law in list(self._pending.items()):
            try:
                law(at)
            except Exception as error:
                self._record(name, self._explain(error), at)
                if name in _FOUNDATIONS:
                    self._pending.clear()
                    return

    def _record(self, law: str, message: str, at: Position) -> None:
        self._pending.pop(law, None)
        if any(breach.message == message for breach in self._breaches.values()):
            return  # one faulty method can trip several laws
        start = self._trail[0][0] if self._trail else at.state
        moves = tuple(_text(self._game.name_action, state, action) for state, action in self._trail)
        self._breaches[law] = Violation(message, _text(self._game.show, start), moves, _text(self._game.show, at.state))

    def _explain(self, error: Exception) -> str:
        return str(error) if isinstance(error, InvariantError) else explain_crash(error, source_file(self._game))


def _text(method: Callable[..., str], *arguments: object) -> str:
    """The method may be the very one that is broken."""
    try:
        return str(method(*arguments))
    except Exception:
        return repr(arguments[-1])
