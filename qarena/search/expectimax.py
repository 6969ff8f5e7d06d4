"""Expectimax in which each player maximises its own return (max^n), for every game that alpha-beta does not suit."""

import math
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel
from qarena.core.random import mix, seeded
from qarena.games.contract import MAX_PLAYERS, Game, State
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.search.analysis import Analysis
from qarena.search.budget import SearchBudget, new_budget
from qarena.search.limits import MAX_DEPTH
from qarena.search.stakes import PROOF_MARGIN, Stakes, WrongStakes
from qarena.search.transpositions import resident
from qarena.tables.value_table import QFunction

_ENTRY = np.dtype([("tag", "i8"), ("depth", "i4"), ("move", "i4")])
_TRANSPOSITION_SLOTS = 2**17
_PROVED = MAX_DEPTH + 1
"""The depth of an entry whose value owes nothing to the table."""
_BY_CHANCE = -1
_UNLIKELY = 0.25
"""A timed search looks one move less far for each time that an outcome is this much less likely than the average."""


@compiled
class ZeroSum(NamedTuple):
    """One player, or two of whom one gains what the other loses."""

    seats: tuple[int, ...]
    """Only its length is used: it is a compile-time constant, so loops unroll."""

    def players(self) -> int:
        return len(self.seats)

    def q_for(self, game: Game, values: Any, state: State, action: int, q: float, player: int) -> float:
        """What a move that is worth `q` to its mover is worth to another player."""
        return -q


@compiled
class GeneralSum(NamedTuple):
    seats: int

    def players(self) -> int:
        return self.seats

    def q_for(self, game: Game, values: Any, state: State, action: int, q: float, player: int) -> float:
        after, reward = game.play(state, action)
        return values.q_for(game, state, action, after, reward, player)


@compiled
class ExpectimaxContext(NamedTuple):
    turns: Turns
    sides: ZeroSum | GeneralSum
    budget: SearchBudget
    actions: np.ndarray
    expected: np.ndarray
    """For each depth, what the afterstate being searched there is worth to each player."""
    best: np.ndarray
    """For each depth, what the best move so far is worth to each player."""
    entries: np.ndarray
    entry_values: np.ndarray
    salt: int
    """Keys are hashed with it, so a new one empties the transposition table."""
    timed: bool
    discount: float
    haste: float
    """Each move draws a value towards `middle` by this share."""
    middle: float
    loss: float
    win: float
    """These two are infinite unless the game is won or lost."""

    def locate(self, key: int, mover: int, depth: int) -> tuple[int, int]:
        """A slot, and the tag that it has if it is this afterstate's. A timed search also uses deeper results."""
        variant = mover if self.timed else mover + MAX_PLAYERS * depth
        tag = mix(key ^ self.salt * (2 * variant + 1))
        return tag & len(self.entries) - 1, tag

    def ask_table(
        self, game: Game, values: QFunction, state: State, seat: int, actions: np.ndarray, count: int, best: np.ndarray
    ) -> int:
        """The place of the move that the table rates highest for `seat`. `best` gets its value to each player."""
        top, choice = -np.inf, 0
        for i in range(count):
            after, reward = game.play(state, actions[i])
            q = values.q(game, state, actions[i], after, reward)
            top, choice = max(top, q), i if q > top else choice
        for player in range(self.sides.players()):
            q = top if player == seat else self.sides.q_for(game, values, state, actions[choice], top, player)
            best[player] = min(max(q, self.loss + PROOF_MARGIN), self.win - PROOF_MARGIN)
        return choice

    def wins(self, q: float) -> bool:
        return q > self.win - PROOF_MARGIN / 2


class Expectimax:
    """It holds scratch space, so it is for one thread."""

    def __init__(self, rules: Rules, stakes: Stakes, discount: float, timed: bool) -> None:
        self._rules, self.budget, players = rules, new_budget(), rules.facts.players
        # Kernels get two views of it, so that their types do not depend on the number of players.
        table = resident(_TRANSPOSITION_SLOTS, [("entry", _ENTRY), ("values", "f8", (players,))])
        decisive = timed and stakes.win_or_lose
        self._context = ExpectimaxContext(
            rules.turns,
            ZeroSum((0,) * players) if players == 1 or rules.turns.zero_sum else GeneralSum(players),
            self.budget,
            np.zeros((MAX_DEPTH, rules.facts.actions + 1), np.int64),
            np.zeros((MAX_DEPTH, players)),
            np.zeros((MAX_DEPTH, players)),
            table["entry"],
            table["values"],
            salt=mix(0),
            timed=timed,
            discount=discount,
            haste=stakes.haste() if players > 1 and (timed or not rules.turns.one_value) else 0.0,
            middle=(1 + stakes.low) / 2 if stakes.win_or_lose else 0.0,
            loss=stakes.low if decisive else -math.inf,
            win=1.0 if decisive else math.inf,
        )

    def forget(self) -> None:
        self._context = self._context._replace(salt=mix(self._context.salt))

    def rate(self, values: QFunction, state: State, analysis: Analysis, depth: int, only_best: bool) -> None:
        analysis.scores = [score for score, _ in self._search(values, state, analysis.actions, depth)]

    def deepen(self, values: QFunction, state: State, analysis: Analysis, limit: int | None, only_best: bool) -> None:
        """Iterative deepening. Values from different depths do not compare, so an unfinished one is dropped."""
        for depth in range(2, (limit or MAX_DEPTH) + 1):
            moves = self._search(values, state, analysis.actions, depth)
            if self.budget.stopped():
                break
            analysis.scores, analysis.depth = [score for score, _ in moves], depth
            complete = all(proved for _, proved in moves)
            analysis.proved = complete or any(proved and self._context.wins(score) for score, proved in moves)
            if complete or (only_best and analysis.proved):
                break
        longest = MAX_DEPTH if analysis.proved else analysis.depth
        analysis.variation = self._variation(state, analysis.actions[analysis.best()], longest)
        analysis.depth = max(analysis.depth, len(analysis.variation))

    def _search(self, values: QFunction, state: State, actions: list[int], depth: int) -> list[tuple[float, bool]]:
        rules, context, mover, moves = self._rules, self._context, self._rules.mover(state), []
        for action in actions:
            after, reward = rules.play(state, action)
            proved = _expectimax(rules.game, values, context, after, mover, depth - 1)
            moves.append((reward + float(context.expected[depth - 1, mover]), proved))
            if self.budget.stopped():
                break
        return moves

    def _variation(self, state: State, action: int, longest: int) -> list[int]:
        rules, context, line = self._rules, self._context, [action]
        while len(line) < longest:
            after = rules.play(state, line[-1])[0]
            slot, tag = context.locate(rules.key(after), rules.mover(state, len(line) - 1), 0)
            entry = context.entries[slot]
            if entry["tag"] != tag or entry["move"] == _BY_CHANCE:
                break
            state = rules.sample_outcome(after, seeded(0))
            line.append(rules.legal(state)[entry["move"]])
        return line


@kernel
def _expectimax(
    game: Game, values: QFunction, context: ExpectimaxContext, after: State, mover: int, depth: int
) -> bool:
    """Looks `depth` moves on from the afterstate that `mover` made, and fills `context.expected[depth]`.

    Returns whether those values are proved.
    """
    turns, expected, best, actions = context.turns, context.expected[depth], context.best[depth], context.actions[depth]
    players, solved = context.sides.players(), True
    for player in range(players):
        if solved:
            solved, expected[player] = turns.known_value(game, after, mover, player, context.discount)
    if solved:
        return True
    slot, tag = context.locate(game.key(after), mover, depth)
    entry = context.entries[slot]
    found = entry["tag"] == tag and entry["depth"] >= depth
    for player in range(players):
        expected[player] = context.entry_values[slot, player] if found else 0.0
    if found:
        return entry["depth"] == _PROVED

    outcomes, proved, choice = game.outcomes(after), True, _BY_CHANCE
    if not context.budget.visit():
        return False
    for number in range(outcomes):
        state, probability = game.outcome(after, number)
        count = game.legal(state, actions)
        if count == 0:
            for player in range(players):
                expected[player] += probability * turns.payoff(game, state, player)
            continue
        seat, left, share = turns.mover(game, state, mover + 1), depth, probability * outcomes
        while context.timed and share < _UNLIKELY and left > 1:
            left, share = left - 1, share / _UNLIKELY
        if left == 1:
            choice, proved = context.ask_table(game, values, state, seat, actions, count, best), False
        else:
            top, choice, all_proved = -np.inf, 0, True
            for i in range(count):
                following, reward = game.play(state, actions[i])
                all_proved &= _expectimax(game, values, context, following, seat, left - 1)
                if reward + context.expected[left - 1, seat] > top:
                    for player in range(players):
                        best[player] = turns.reward_to(player, seat, reward) + context.expected[left - 1, player]
                    top, choice = best[seat], i
            if context.budget.stopped():
                return False
            if top > context.win + PROOF_MARGIN:
                raise WrongStakes
            proved &= all_proved or context.wins(top)
        for player in range(players):
            value = best[player] + context.haste * (context.middle - best[player])
            expected[player] += probability * context.discount * value

    entry["tag"], entry["depth"] = tag, _PROVED if proved else depth
    entry["move"] = choice if outcomes == 1 else _BY_CHANCE
    for player in range(players):
        context.entry_values[slot, player] = expected[player]
    return proved
