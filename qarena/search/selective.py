"""The timed search for two opposed players without chance: principal variation search with reductions and proofs.

The best line is searched to the full depth. Other moves are searched less deeply, the worse the table rates them, and
again in full if they then turn out better (late move reductions).

Beside its value, each node returns bounds that follow from the rules alone. Those hold whatever was reduced.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.games.contract import Game, State
from qarena.search.budget import SearchBudget
from qarena.search.duel import Duel, Killers, window
from qarena.search.rollouts import PROOF_MARGIN
from qarena.search.transpositions import NO_MOVE, Transpositions
from qarena.tables.value_table import QFunction

MAX_PLY = 128
MOVE = np.dtype(
    [
        *((name, "f8") for name in ("value", "proved_low", "proved_high", "priority")),
        ("took_lead", "i4"),  # Of the moves that were the best so far, the last has the greatest number here.
        ("estimated", "?"),
        ("finished", "?"),
    ],
    align=True,
)
TIE = 1e-13
"""Values that differ by less than this share count as equal, since rounding alone can do that."""

_BEHIND_LEADER, _BEHIND_FLOOR, _LATE = 0.6, 0.8, 0.55
"""The weights of a reduction. They were chosen by experiment, and nearby values play about as well."""
_SUREST = 0.995
"""An estimate counts as no nearer than this to a win or a loss, which keeps reductions finite."""
_DEPTH_SLACK = 0.5
"""Depths are fractional, so a stored result that falls this little short is still used."""
_ALWAYS_SORTED = 2.0
"""Asking the table is the main cost. So up to this depth it sorts the moves only if a stored one makes no cut-off."""


@compiled
class SelectiveContext(NamedTuple):
    duel: Duel
    budget: SearchBudget
    killers: Killers
    transpositions: Transpositions
    actions: np.ndarray
    moves: np.ndarray
    """For each ply, what is known of each legal move."""
    win: float
    """The value of a win in one move. It is infinite unless the game is won or lost."""
    cache_values: bool

    def list_moves(self, game: Game, state: State, mover: int, ply: int, first: int) -> tuple[int, int, int]:
        """Returns the number of moves, the number whose value the game does not know, and the best of the others."""
        actions, moves = self.actions[ply], self.moves[ply]
        count, unknown, best = game.legal(state, actions), 0, NO_MOVE
        for i in range(count):
            after, reward = game.play(state, actions[i])
            known, value = self.duel.known_value(game, self.budget, after, mover, reward)
            move, q = moves[i], reward + value
            if abs(q) > self.win + TIE if known else reward != 0 and self.win < np.inf:
                self.budget.refute_stakes()
            move["took_lead"], move["estimated"], move["finished"] = 0, known, known
            if known:
                move["value"], move["proved_low"], move["proved_high"], move["priority"] = q, q, q, -np.inf
                best = i if best == NO_MOVE or q > moves[best]["value"] else best
            else:
                self.transpositions.prefetch(game.key(after))
                move["proved_low"], move["proved_high"] = -self.win * self.duel.discount, self.win * self.duel.discount
                move["priority"] = np.inf if i == first else self.killers.priority(mover, actions[i])
                unknown += 1
        return count, unknown, best

    def estimate(self, game: Game, values: QFunction, state: State, mover: int, ply: int, place: int) -> float:
        """Values a move by the table, within the bounds that searches of its afterstate have found."""
        action, move = self.actions[ply, place], self.moves[ply, place]
        after, reward = game.play(state, action)
        factor = self.duel.factor(game, after, mover, ply)
        entry = self.transpositions.probe(game.key(after), self.win)
        low, high, value = entry["proved_low"], entry["proved_high"], entry["estimate"]
        if low < high and (math.isnan(value) or not self.cache_values):
            value = (values.q(game, state, action, after, reward) - reward - self.duel.even) / factor
            value = entry["estimate"] = _clamp(value, PROOF_MARGIN - self.win, self.win - PROOF_MARGIN)
        value = _clamp(_clamp(value, entry["low"], entry["high"]), low, high) if low < high else low
        move["estimated"] = True
        _record(move, reward, factor, (value, low, high))
        return move["value"]

    def log_odds(self, value: float) -> float:
        """A scale on which equal differences mean about as much everywhere. It is flat where `win` is infinite."""
        share = _clamp(_clamp(value, -1.0, 1.0) / self.win, -_SUREST, _SUREST)
        return math.log((1 + share) / (1 - share)) / 2

    def reduction(self, value: float, leader: float, floor: float, tried: int, depth: float) -> float:
        """How much less deep to look after a move. `leader` is the highest estimate among it and its siblings."""
        odds = self.log_odds(value)
        reduction = _BEHIND_FLOOR * max(self.log_odds(floor) - odds, 0.0)
        if tried:
            reduction += _BEHIND_LEADER * (self.log_odds(leader) - odds) + _LATE * math.log(1 + tried)
        return reduction * math.sqrt(depth)

    def store(
        self, key: int, ply: int, count: int, choice: int, best: float, depth: float, low: float, high: float
    ) -> tuple[float, float, float]:
        """Adds what a node's moves have shown to its entry, and returns what `search` does."""
        moves, safest, highest = self.moves[ply], 0, -np.inf
        for i in range(count):
            safest = i if moves[i]["proved_low"] > moves[safest]["proved_low"] else safest
            highest = max(highest, moves[i]["proved_high"])
        entry = self.transpositions.probe(key, self.win)
        least = entry["proved_low"] = max(entry["proved_low"], moves[safest]["proved_low"])
        most = entry["proved_high"] = min(entry["proved_high"], highest)
        best = _clamp(best, least, most)
        if moves[safest]["proved_low"] >= best:
            entry["move"] = safest
        elif best > low and choice != NO_MOVE:
            entry["move"] = choice
        if depth >= entry["depth"]:
            entry["depth"] = depth
            entry["low"], entry["high"] = best if best > low else -np.inf, best if best < high else np.inf
        return best, least, most


@inline
def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline
def _record(move: Any, reward: float, factor: float, found: tuple[float, float, float]) -> None:
    """Notes a move's value and proved bounds, given the next mover's."""
    value, low, high = found
    move["value"] = reward + factor * value
    move["proved_low"] = reward + factor * (low if factor > 0 else high)
    move["proved_high"] = reward + factor * (high if factor > 0 else low)


@kernel
def search(
    game: Game,
    values: QFunction,
    context: SelectiveContext,
    state: State,
    ply: int,
    depth: float,
    low: float,
    high: float,
    every_move: bool,
) -> tuple[float, float, float]:
    """The value of an open position to its mover, and the least and the most that it is proved to be.

    A value beyond `low` or `high` is only a bound. With `every_move`, each move at ply 0 gets a value and not a bound.
    """
    values, context = borrowed((values, context))
    if not context.budget.visit():
        return 0.0, -np.inf, np.inf
    key = game.key(state)
    entry = context.transpositions.probe(key, context.win)
    at_least, at_most, first = entry["proved_low"], entry["proved_high"], entry["move"]
    if entry["depth"] >= depth - _DEPTH_SLACK:
        at_least, at_most = _clamp(entry["low"], at_least, at_most), _clamp(entry["high"], at_least, at_most)
    if ply and (at_least >= min(high, at_most) or at_most <= low):
        return at_least if at_least >= high else at_most, entry["proved_low"], entry["proved_high"]

    moves, mover = context.moves[ply], context.duel.turns.mover(game, state, ply)
    count, unknown, choice = context.list_moves(game, state, mover, ply, first)
    best = leader = -np.inf
    if choice != NO_MOVE:
        best, moves[choice]["took_lead"] = moves[choice]["value"], 1
    # The fewer the choices, the less depth a move takes. A forced one takes none.
    left = depth - 1 + 1 / unknown if unknown and ply + 1 < MAX_PLY else 0.0
    sort_at = -1 if left <= 0 or unknown == 1 else 0 if first == NO_MOVE or depth > _ALWAYS_SORTED else 1
    for tried in range(unknown):
        if best >= high:
            break
        pick = 0
        for i in range(count):
            if tried == sort_at and not moves[i]["finished"]:
                leader = max(leader, context.estimate(game, values, state, mover, ply, i))
                moves[i]["priority"] = np.inf if i == first else moves[i]["value"]
            pick = i if moves[i]["priority"] > moves[pick]["priority"] else pick
        move, action = moves[pick], context.actions[ply, pick]
        move["priority"] = -np.inf
        if not move["estimated"] and (unknown > 1 or left <= 0):
            leader = max(leader, context.estimate(game, values, state, mover, ply, pick))
        floor = -np.inf if every_move and ply == 0 else best + TIE * (1 + abs(best)) if best > low else low

        if left > 0:
            after, reward = game.play(state, action)
            factor, reduction, ceiling = context.duel.factor(game, after, mover, ply), 0.0, high
            if floor > -np.inf and unknown > 1:
                reduction = context.reduction(move["value"], leader, floor, tried, depth)
                ceiling = min(high, floor + TIE * (1 + abs(floor) + abs(reward))) if tried else high
            while True:  # A move that beats the floor is searched again unreduced, and then with the full window.
                if left > reduction:
                    below, above = window(floor, ceiling, reward, factor)
                    found = search(game, values, context, after, ply + 1, left - reduction, below, above, every_move)
                    if context.budget.stopped():
                        return found
                    _record(move, reward, factor, found)
                if move["value"] <= floor or (reduction == 0 and (ceiling == high or move["value"] >= high)):
                    break
                if reduction == 0:  # The move is the best so far, even if time runs out before it has a value.
                    ceiling, move["took_lead"], move["finished"] = high, tried + 2, True
                reduction = 0.0

        move["finished"], move["took_lead"] = True, 0
        if move["value"] > max(best, floor):
            choice, move["took_lead"] = pick, tried + 2
        best = max(best, move["value"])
        if best >= high:
            context.killers.note_cutoff(mover, action)

    if context.budget.stopped():
        return 0.0, -np.inf, np.inf
    return context.store(key, ply, count, choice, best, depth, low, high)
