"""Plays random games, and checks the invariants at each position."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from qarena.core.errors import InputError, RulesFault
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.checker import compile_check, invariants, undeclared_views, view_invariants
from qarena.games.checker.positions import CheckContext, InvariantError, Position
from qarena.games.checker.user_tracebacks import explain_crash, source_file
from qarena.games.contract import Game, State, defines
from qarena.games.plain.laws import laws_for
from qarena.games.views import has_views

Invariant = Callable[[Position], None]

INVARIANTS: Mapping[str, Invariant] = {
    "legal moves": invariants.legal_moves,
    "repeatability": invariants.repeatability,
    "chance": invariants.chance,
    "turns": invariants.turns,
    "endings": invariants.endings,
    "keys": invariants.keys,
    "open deal": undeclared_views.open_deal,
    "views": view_invariants.views,
    "recall": view_invariants.recall,
    "notation": invariants.notation,
    "symmetries": invariants.symmetries,
    "cells": invariants.cells,
    "estimates": invariants.estimates,
    "compiling": compile_check.compiling,
}
LONGEST_TWO_PLAYER_GAME = 10_000

_FOUNDATIONS = ("plain states", "legal moves", "repeatability", "chance", "turns")
"""Without these no game can be played on, so the other invariants go unchecked."""
_ESSENTIALS = ("legal moves", "turns", "cells", "compiling")
"""Breaking one of these would crash a worker, or corrupt its memory."""
_LEARNED_FROM = ("repeatability", "chance", "keys", "open deal", "views", "recall", "symmetries")
_ONLY_IF = {"open deal": undeclared_views.is_dealt_openly, "views": has_views, "recall": has_views}
_ESSENTIAL_POSITIONS, _LEARNED_POSITIONS = 50, 150
_CHECKED_PLIES = 500
"""The limit for one game, so that a long one does not use up the whole check."""

_checked_games: set[tuple] = set()


@dataclass(frozen=True)
class Violation:
    message: str
    start: str | None = None
    moves: tuple[str, ...] = ()
    """They lead from `start` to `position`. In a game of chance they are not enough to get there."""
    position: str | None = None


@dataclass(frozen=True)
class Verdict:
    invariant: str
    verdict: str
    """`holds`, `broken`, or `unchecked` because of another violation."""
    violation: Violation | None = None


@dataclass(frozen=True)
class CheckReport:
    game: str
    positions: int
    games: int
    verdicts: tuple[Verdict, ...]

    @property
    def passed(self) -> bool:
        return all(one.verdict == "holds" for one in self.verdicts)

    def to_json(self) -> dict[str, Any]:
        rows = [
            {"law": one.invariant, "verdict": one.verdict, "breach": one.violation and asdict(one.violation)}
            for one in self.verdicts
        ]
        counts = {"positions": self.positions, "games": self.games}
        return {"passed": self.passed, "game": self.game, **counts, "laws": rows}


class InvalidGame(InputError):
    def __init__(self, game: Game, violation: Violation) -> None:
        super().__init__(f"{game.facts().name}: {violation.message}\n`qarena check-game` tests a game in full.")
        self.game = game

    def __reduce__(self) -> tuple:
        return InputError, self.args  # Another process may not have the game.


def check(game: Game, positions: int, seed: int = 0, chosen: Mapping[str, Invariant] = INVARIANTS) -> CheckReport:
    """The first violation of each invariant, within about that many `positions`."""
    with np.errstate(over="ignore"):  # NumPy's integers wrap, as compiled ones do.
        laws = laws_for(game, chosen).items()
        fitting = {name: law for name, law in laws if name not in _ONLY_IF or _ONLY_IF[name](game)}
        return _Check(game, fitting, seeded(seed)).run(positions)


def check_essentials(game: Game) -> None:
    """Refuses a game that cannot safely be handed to a kernel. It costs a few milliseconds once compiled."""
    _require(game, _ESSENTIALS, _ESSENTIAL_POSITIONS)


def check_learnable(game: Game) -> None:
    """Refuses a game that would train without a fault, but to wrong values."""
    listed = defines(type(game), "outcome")
    _require(game, tuple(name for name in _LEARNED_FROM if listed or name != "chance"), _LEARNED_POSITIONS)


def _require(game: Game, names: tuple[str, ...], positions: int) -> None:
    identity = type(game), repr(game), names
    if identity in _checked_games:
        return
    for verdict in check(game, positions, chosen={name: INVARIANTS[name] for name in names}).verdicts:
        if verdict.violation:
            raise InvalidGame(game, verdict.violation)
    _checked_games.add(identity)


class _Check:
    def __init__(self, game: Game, chosen: Mapping[str, Invariant], random: Random) -> None:
        self._game, self._facts, self._random = game, game.facts(), random
        self._names, self._pending = list(chosen), dict(chosen)
        self._violations: dict[str, Violation] = {}
        self._trail: list[tuple[State, int]] = []
        self._positions = self._games = 0

    def run(self, positions: int) -> CheckReport:
        try:
            with Watch(self._facts.name):
                context = CheckContext(self._game, self._facts, self._game.start(seeded(0)))
                while self._positions < positions and self._pending:
                    self._play_one(context, positions)
        except Exception as error:  # It came from a start or a move that no invariant had tried.
            self._violations.setdefault("legal moves", Violation(self._explain(error)))
            self._pending.clear()
        verdicts = [
            Verdict(invariant, "broken", self._violations[invariant])
            if invariant in self._violations
            else Verdict(invariant, "holds" if invariant in self._pending else "unchecked")
            for invariant in self._names
        ]
        return CheckReport(self._facts.name, self._positions, self._games, tuple(verdicts))

    def _play_one(self, context: CheckContext, positions: int) -> None:
        must_end = self._facts.players > 1 and "endings" in self._pending
        self._games += 1
        for at in self._random_game(context):
            if at.ply < _CHECKED_PLIES and self._positions < positions:
                self._inspect(at)
            elif not must_end:
                return
            if at.ply == LONGEST_TWO_PLAYER_GAME:
                self._record("endings", f"a random game has not ended after {LONGEST_TWO_PLAYER_GAME:,} moves", at)
            if at.ply == LONGEST_TWO_PLAYER_GAME or not self._pending:
                return

    def _random_game(self, context: CheckContext) -> Iterator[Position]:
        game, at = self._game, Position(context, self._game.start(self._random), 0, (0.0,) * self._facts.players)
        self._trail = []
        yield at
        while at.moves:
            move = at.moves[self._random.below(len(at.moves))]
            self._trail.append((at.state, move.action))
            state = move.after if game.over(move.after) else game.sample_outcome(move.after, self._random)
            turns = context.turns
            mover = turns.mover(game, at.state, at.ply)
            rewards = tuple(paid + turns.reward_to(seat, mover, move.reward) for seat, paid in enumerate(at.rewards))
            own_moves = {**at.own_moves, mover: (at.state, move.action)}
            at = replace(at, state=state, ply=at.ply + 1, rewards=rewards, own_moves=own_moves)
            yield at

    def _inspect(self, at: Position) -> None:
        self._positions += 1
        for name, invariant in list(self._pending.items()):
            try:
                with Watch(self._facts.name):
                    invariant(at)
            except Exception as error:
                self._record(name, self._explain(error), at)
                if name in _FOUNDATIONS:
                    self._pending.clear()
                    return

    def _record(self, invariant: str, message: str, at: Position) -> None:
        self._pending.pop(invariant, None)
        if any(violation.message == message for violation in self._violations.values()):
            return  # One faulty method can break several invariants.
        game, start = self._game, self._trail[0][0] if self._trail else at.state
        moves = tuple(_text(game.name_action, state, action) for state, action in self._trail)
        self._violations[invariant] = Violation(message, _text(game.show, start), moves, _text(game.show, at.state))

    def _explain(self, error: Exception) -> str:
        return (
            str(error)
            if isinstance(error, InvariantError | RulesFault)
            else explain_crash(error, source_file(self._game))
        )


def _text(method: Callable[..., str], *arguments: object) -> str:
    """Falls back on `repr`, because the method may be the very one that is broken."""
    try:
        return str(method(*arguments))
    except Exception:
        return repr(arguments[-1])
