"""Principal variation search, for two opposed players without chance.

Without reductions, every line is searched to the same depth. With them, as in a timed search, only the best line is.
Other moves are searched less deeply, the worse the table rates them, and again in full if they then turn out better.

Beside its value, each node returns bounds that follow from the rules alone. Those hold whatever was reduced.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.games.turns import Turns
from qarena.search.budget import SearchBudget
from qarena.search.stakes import PROOF_MARGIN, WrongStakes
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
_SORTED_UNREDUCED = 6.0
"""Without reductions, the table sorts the moves only at the root and from this depth on."""
KILLER_SLOTS = 256


@compiled
class AlphaBetaContext(NamedTuple):
    turns: Turns
    discount: float
    even: float
    """Values are counted from this, so that each player's is the negative of the other's."""
    reduces: bool
    budget: SearchBudget
    killers: np.ndarray
    """For each side, the time of each action's last cut-off, and then the clock. Later ones are tried first."""
    transpositions: Transpositions
    actions: np.ndarray
    moves: np.ndarray
    """For each ply, what is known of each legal move."""
    win: float
    """The value of a win in one move. It is infinite unless the search is timed and the game is won or lost."""
    cache_values: bool

    def key(self, game: Game, state: State, depth: float) -> int:
        """Without reductions a position has an entry for each depth, so that no value depends on the order of moves."""
        return game.key(state) if self.reduces else mix(game.key(state)) + int(depth)

    def factor(self, game: Game, after: State, mover: int, ply: int) -> float:
        """What a point to the next mover is worth to `mover`, who made the afterstate at `ply`."""
        return self.discount if self.turns.mover(game, after, ply + 1) == mover else -self.discount

    def known_q(self, game: Game, after: State, mover: int, reward: float) -> tuple[bool, float]:
        """Whether a move's value is known without search, and that value. It checks that the game pays as expected."""
        known, value = self.turns.known_value(game, after, mover, mover, self.discount)
        q = reward + value - self.even
        lost = self.turns.payoff(game, after, 1 - mover) - self.even if known and not self.turns.zero_sum else -q
        if abs(q + lost) > 1e-9 or abs(q) > self.win + TIE if known else reward != 0 and self.pays_at_end():
            raise WrongStakes
        return known, q

    def pays_at_end(self) -> bool:
        return self.win < np.inf or not self.turns.zero_sum

    def list_moves(
        self, game: Game, state: State, mover: int, ply: int, depth: float, first: int
    ) -> tuple[int, int, int]:
        """Returns the number of moves, the number whose value the game does not know, and the best of the others."""
        actions, moves = self.actions[ply], self.moves[ply]
        count, unknown, best = game.legal(state, actions), 0, NO_MOVE
        for i in range(count):
            after, reward = game.play(state, actions[i])
            move, (known, q) = moves[i], self.known_q(game, after, mover, reward)
            if known and ply == 0 and not self.reduces:  # Of two known losses, the later one is to be preferred.
                known = game.over(after)
            move["took_lead"], move["estimated"], move["finished"] = 0, known, known
            if known:
                move["value"], move["proved_low"], move["proved_high"], move["priority"] = q, q, q, -np.inf
                best = i if best == NO_MOVE or q > moves[best]["value"] else best
            else:
                self.transpositions.prefetch(self.key(game, after, depth - 1))
                move["proved_low"], move["proved_high"] = -self.win * self.discount, self.win * self.discount
                move["priority"] = np.inf if i == first else self.killers[mover, actions[i] % KILLER_SLOTS]
                unknown += 1
        return count, unknown, best

    def estimate(
        self, game: Game, values: QFunction, state: State, mover: int, ply: int, depth: float, place: int
    ) -> float:
        """Values a move by the table, within the bounds that searches of its afterstate have found."""
        action, move = self.actions[ply, place], self.moves[ply, place]
        after, reward = game.play(state, action)
        factor = self.factor(game, after, mover, ply)
        entry = self.transpositions.probe(self.key(game, after, depth - 1), self.win)
        low, high, value = entry["proved_low"], entry["proved_high"], entry["estimate"]
        if low < high and (math.isnan(value) or not self.cache_values):
            value = (values.q(game, state, action, after, reward) - reward - self.even) / factor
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
def _window(low: float, high: float, reward: float, factor: float) -> tuple[float, float]:
    """The bounds on the next mover's value that put `reward + factor * value` between `low` and `high`."""
    one, other = (low - reward) / factor, (high - reward) / factor
    return (one, other) if factor > 0 else (other, one)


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
    context: AlphaBetaContext,
    state: State,
    ply: int,
    depth: float,
    low: float,
    high: float,
    slack: float,
) -> tuple[float, float, float]:
    """The value of an open position to its mover, and the least and the most that it is proved to be.

    A value beyond `low` or `high` is only a bound. At ply 0, a move within the share `slack` of the best gets a value.
    """
    if not context.budget.visit():
        return 0.0, -np.inf, np.inf
    key = context.key(game, state, depth)
    entry = context.transpositions.probe(key, context.win)
    at_least, at_most, first = entry["proved_low"], entry["proved_high"], entry["move"]
    if entry["depth"] >= depth - _DEPTH_SLACK:
        at_least, at_most = _clamp(entry["low"], at_least, at_most), _clamp(entry["high"], at_least, at_most)
    if ply and (at_least >= min(high, at_most) or at_most <= low):
        return at_least if at_least >= high else at_most, entry["proved_low"], entry["proved_high"]

    moves, mover = context.moves[ply], context.turns.mover(game, state, ply)
    count, unknown, choice = context.list_moves(game, state, mover, ply, depth, first)
    best = leader = -np.inf
    if choice != NO_MOVE:
        best, moves[choice]["took_lead"] = moves[choice]["value"], 1
    left, sort_at = depth - 1, 0 if ply == 0 or depth >= _SORTED_UNREDUCED else -1
    if context.reduces:  # The fewer the choices, the less depth a move takes. A forced one takes none.
        left = depth - 1 + 1 / unknown if unknown and ply + 1 < MAX_PLY else 0.0
        sort_at = 0 if first == NO_MOVE or depth > _ALWAYS_SORTED else 1
    sort_at = -1 if left <= 0 or unknown == 1 else sort_at
    for tried in range(unknown):
        if best >= high:
            break
        pick = 0
        for i in range(count):
            if tried == sort_at and not moves[i]["finished"]:
                leader = max(leader, context.estimate(game, values, state, mover, ply, depth, i))
                moves[i]["priority"] = np.inf if i == first else moves[i]["value"]
            pick = i if moves[i]["priority"] > moves[pick]["priority"] else pick
        move, action = moves[pick], context.actions[ply, pick]
        move["priority"] = -np.inf
        if not move["estimated"] and ((unknown > 1 and context.reduces) or left <= 0):
            leader = max(leader, context.estimate(game, values, state, mover, ply, depth, pick))
        floor = best + (-slack if slack and ply == 0 else TIE) * (1 + abs(best)) if best > low else low

        if left > 0:
            after, reward = game.play(state, action)
            factor, reduction, ceiling = context.factor(game, after, mover, ply), 0.0, high
            if floor > -np.inf and unknown > 1:
                reduction = context.reduction(move["value"], leader, floor, tried, depth) if context.reduces else 0.0
                ceiling = min(high, floor + TIE * (1 + abs(floor) + abs(reward))) if tried else high
            while True:  # A move that beats the floor is searched again unreduced, and then with the full window.
                if left > reduction:
                    below, above = _window(floor, ceiling, reward, factor)
                    found = search(game, values, context, after, ply + 1, left - reduction, below, above, slack)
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
            context.killers[mover, KILLER_SLOTS] += 1
            context.killers[mover, action % KILLER_SLOTS] = context.killers[mover, KILLER_SLOTS]

    if context.budget.stopped():
        return 0.0, -np.inf, np.inf
    return context.store(key, ply, count, choice, best, depth, low, high)
