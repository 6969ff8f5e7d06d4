"""The timed search for two opposed players without chance: principal variation search with reductions and proofs.

The best line is searched to the full depth, and a forced move takes none of it. Other moves are searched less deeply,
the worse the table rates them, and again in full if they then turn out better (late move reductions).

Beside its value, each node returns bounds that follow from the rules alone. Those hold whatever was reduced.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.games.contract import Game, State
from qarena.learning.algorithm import QFunction
from qarena.learning.search.budget import SearchBudget
from qarena.learning.search.duel import Duel, Killers, window
from qarena.learning.search.rollouts import PROOF_MARGIN
from qarena.learning.search.transpositions import NO_MOVE, Transpositions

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
TIE = 1e-12
"""Values that differ by less than this share count as equal, since rounding alone can do that."""
TUNE = np.array([1.0, 1.0, 0.0, 0.0, 2.0, 0.0, 6.0, 0.995, 1.0, 0.0, 0.0, 0.0])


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
    tune: np.ndarray

    def list_moves(self, game: Game, state: State, mover: int, ply: int, first: int) -> tuple[int, int, int]:
        """Returns the number of moves, how many of them the game does not know the value of, and the best other one."""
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

    def estimate(
        self, game: Game, values: QFunction, state: State, action: int, mover: int, ply: int, move: Any
    ) -> None:
        """Values a move by the table, within the bounds that searches of its afterstate have found."""
        after, reward = game.play(state, action)
        factor = self.duel.factor(game, after, mover, ply)
        entry = self.transpositions.probe(game.key(after), self.win)
        low, high, value = entry["proved_low"], entry["proved_high"], entry["estimate"]
        if low < high and not (self.cache_values and value == value):
            value = (values.q(game, state, action, after, reward) - reward - self.duel.even) / factor
            value = entry["estimate"] = min(max(value, PROOF_MARGIN - self.win), self.win - PROOF_MARGIN)
        value = min(max(min(max(value, entry["low"]), entry["high"]), low), high) if low < high else low
        move["estimated"] = True
        self.record(move, reward, factor, value, low, high)

    def record(self, move: Any, reward: float, factor: float, value: float, low: float, high: float) -> None:
        """Notes a move's value and proved bounds, given the next mover's."""
        move["value"] = reward + factor * value
        move["proved_low"] = reward + factor * (low if factor > 0 else high)
        move["proved_high"] = reward + factor * (high if factor > 0 else low)

    def log_odds(self, value: float) -> float:
        """A scale on which equal differences mean about as much everywhere. It is flat where `win` is infinite."""
        share = min(max(min(max(value, -1.0), 1.0) / self.win, -self.tune[7]), self.tune[7])
        return math.log((1 + share) / (1 - share)) / 2

    def reduction(self, value: float, leader: float, floor: float, tried: int) -> float:
        """How many moves less deep to look after a move, given the highest estimate among its siblings."""
        odds = self.log_odds(value)
        behind_leader, behind_floor = max(self.log_odds(leader) - odds, 0.0), max(self.log_odds(floor) - odds, 0.0)
        return min(
            self.tune[0] * behind_leader + self.tune[1] * behind_floor + self.tune[2] * math.sqrt(tried), self.tune[6]
        )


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
    least, most = entry["proved_low"], entry["proved_high"]
    if ply:
        deep_enough = entry["depth"] >= depth - context.tune[5] and entry["depth"] > 0
        at_least = min(max(entry["low"], least), most) if deep_enough else least
        at_most = max(min(entry["high"], most), least) if deep_enough else most
        if at_least >= high or at_least >= at_most:
            return at_least, least, most
        if at_most <= low:
            return at_most, least, most

    actions, moves, first = context.actions[ply], context.moves[ply], entry["move"]
    mover = context.duel.turns.mover(game, state, ply)
    count, unknown, choice = context.list_moves(game, state, mover, ply, first)
    best = leader = -np.inf
    if choice != NO_MOVE:
        best, moves[choice]["took_lead"] = moves[choice]["value"], 1
    full = 0.0 if ply + 1 == MAX_PLY else depth - context.tune[3] if unknown == 1 else depth - 1
    # Asking the table is the main cost. So near the leaves, moves are sorted by it only if the first makes no cut-off.
    sort_at = (
        -1
        if full <= 0 or unknown == 1
        else 0
        if (first == NO_MOVE and depth > context.tune[8]) or depth > context.tune[4]
        else 1
    )
    for tried in range(unknown):
        if best >= high:
            break
        pick = 0
        for i in range(count):
            if tried == sort_at and not moves[i]["finished"]:
                context.estimate(game, values, state, actions[i], mover, ply, moves[i])
                moves[i]["priority"] = np.inf if i == first else moves[i]["value"]
                leader = max(leader, moves[i]["value"])
            pick = i if moves[i]["priority"] > moves[pick]["priority"] else pick
        move, action = moves[pick], actions[pick]
        move["priority"], reduction = -np.inf, 0.0
        floor = -np.inf if every_move and ply == 0 else best + TIE * (1 + abs(best)) if best > low else low
        if unknown > 1 or full <= 0:
            if not move["estimated"]:
                context.estimate(game, values, state, action, mover, ply, move)
                leader = max(leader, move["value"])
            if floor > -np.inf and full > 0:
                reduction = context.reduction(move["value"], leader if tried else -np.inf, floor, tried)
        if full > 0:
            after, reward = game.play(state, action)
            factor = context.duel.factor(game, after, mover, ply)
            null_window = tried > 0 and floor > -np.inf
            ceiling = min(high, floor + TIE * (1 + abs(floor) + abs(reward))) if null_window else high
            while (
                True
            ):  # A move that beats the floor is searched again without reduction, and then without null window.
                if full > reduction:
                    below, above = window(floor, ceiling, reward, factor)
                    found = search(game, values, context, after, ply + 1, full - reduction, below, above, every_move)
                    if context.budget.stopped():
                        return 0.0, -np.inf, np.inf
                    context.record(move, reward, factor, found[0], found[1], found[2])
                if move["value"] <= floor or (reduction == 0 and (ceiling == high or move["value"] >= high)):
                    break
                if reduction == 0:
                    ceiling, move["took_lead"], move["finished"] = high, tried + 2, True
                reduction = 0.0
        move["finished"], move["took_lead"] = True, 0
        if move["value"] > best:
            best = move["value"]
            if best > floor:
                choice, move["took_lead"] = pick, tried + 2
            if best >= high:
                context.killers.note_cutoff(mover, action)

    if context.budget.stopped():
        return 0.0, -np.inf, np.inf
    safest, highest = 0, -np.inf
    for i in range(count):
        safest = i if moves[i]["proved_low"] > moves[safest]["proved_low"] else safest
        highest = max(highest, moves[i]["proved_high"])
    least, most = max(least, moves[safest]["proved_low"]), min(most, highest)
    best = min(max(best, least), most)
    entry = context.transpositions.probe(key, context.win)
    entry["proved_low"], entry["proved_high"] = least, most
    if moves[safest]["proved_low"] >= best:
        entry["move"] = safest
    elif best > low and choice != NO_MOVE:
        entry["move"] = choice
    if depth >= entry["depth"] or context.tune[9] > 0:
        entry["depth"], entry["low"], entry["high"] = (
            depth,
            best if best > low else -np.inf,
            best if best < high else np.inf,
        )
    return best, least, most
