"""Q-learning for any turn order, and with expected updates: play an episode, then learn from its last move backward.

A move has a row for each player, and all of them learn from the reply that is best for whoever makes it (max^n).
Where the players alternate, the mover's row stands for both.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.learning.episodes import EpisodePlan
from qarena.learning.policy import Policy, best_of
from qarena.learning.tabular.q_function import ExactQ
from qarena.learning.tabular.table import EMPTY
from qarena.learning.tabular.update import BEST, NOTHING, Backup, Tally, has_room, update_row

TIE = 1e-9
"""Moves this close are equal. Merging rounds leaves rounding errors, which must not decide what the others get."""

STEP = np.dtype([("action", "i8"), ("explored", "?"), ("rival", "?")], align=True)


class MaxNScratch(NamedTuple):
    actions: np.ndarray
    scores: np.ndarray
    steps: np.ndarray
    targets: np.ndarray
    """The TD target of each of a move's rows."""


@kernel
def train(
    game: Game,
    table: ExactQ,
    backup: Backup,
    plan: EpisodePlan,
    opponent: Policy | None,
    work: MaxNScratch,
    tally: Tally,
    random: Random,
) -> None:
    """Plays `plan.episodes`, or fewer if the table has no room left for an episode of the greatest length."""
    table, backup, work, tally, random = borrowed((table, backup, work, tally, random))
    counts, states = tally[0], [game.start(random)]
    while counts["episodes"] < plan.episodes and has_room(table, backup, plan):
        length = _play(game, table, plan, opponent, work, counts, states, random)
        alpha = plan.learning_rate(counts["episodes"])
        for at in range(length - 1, -1, -1):
            _learn(game, table, backup, plan, work, counts, states, at, length, alpha)
        counts["episodes"] += 1
        counts["moves"] += length


@inline
def _play(
    game: Game,
    table: ExactQ,
    plan: EpisodePlan,
    opponent: Policy | None,
    work: MaxNScratch,
    counts: Any,
    states: list,
    random: Random,
) -> int:
    """Fills `work.steps` with an episode's moves and `states` with its positions, and returns the number of moves."""
    state, opening, own_seat = game.start(random), plan.opening(random), random.below(table.turns.players)
    epsilon, length = plan.epsilon(counts["episodes"]), 0
    states[0] = state
    while not game.over(state) and length < plan.max_moves:
        step = work.steps[length]
        step["rival"] = step["explored"] = False
        if opponent is not None and table.turns.mover(game, state, length) != own_seat:
            step["action"], step["rival"] = opponent.choose(game, state, random), True
            counts["rival_moves"] += 1
        else:
            count, seen = _rate(game, table, work, state)
            best = best_of(work.scores, count, random)
            pick = random.below(count) if length < opening or random.uniform() < epsilon else best
            step["action"], step["explored"] = work.actions[pick], work.scores[pick] < work.scores[best]
            counts["unseen"] += not seen
        after = game.play(state, step["action"])[0]
        state = after if game.over(after) else game.sample_outcome(after, random)
        length += 1
        if length == len(states):
            states.append(state)
        states[length] = state
    return length


@inline
def _learn(
    game: Game,
    table: ExactQ,
    backup: Backup,
    plan: EpisodePlan,
    work: MaxNScratch,
    counts: Any,
    states: list,
    at: int,
    length: int,
    alpha: float,
) -> None:
    """Updates the rows of one move, from every outcome of chance if there are few, and else from the one that came."""
    state, action, targets = states[at], work.steps[at]["action"], work.targets
    after, reward = game.play(state, action)
    reply, replied = work.steps[min(at + 1, length - 1)], at + 1 < length
    follows_play = replied and (reply["rival"] or (reply["explored"] and backup.after_exploring != BEST))
    outcomes = 1 if game.over(after) else game.outcomes(after)
    expected = outcomes <= backup.expected_outcomes

    for seat in range(table.seats()):  # An afterstate's value leaves out the reward of the move into it.
        targets[seat] = table.turns.reward_to(seat, table.mover(game, state), reward) if table.by_action else 0.0
    for number in range(outcomes if expected else 1):
        following, probability = game.outcome(after, number) if expected and outcomes > 1 else (states[at + 1], 1.0)
        if game.over(following):
            for seat in range(table.seats()):
                targets[seat] += probability * table.turns.payoff(game, following, seat)
        else:
            best = reply["action"] if follows_play else _greedy(game, table, work, following)
            _add_q(game, table, following, best, probability * plan.discount * plan.sign, targets)

    key = table.key(game, state, action, after)
    has_target = not (follows_play and reply["explored"] and backup.after_exploring == NOTHING)
    for seat in range(table.seats()):
        update_row(table, backup, key + seat, targets[seat], has_target, alpha, not expected, counts)


@inline
def _rate(game: Game, table: ExactQ, work: MaxNScratch, state: State) -> tuple[int, bool]:
    """Fills in the legal actions and the mover's Q of each. Returns their number, and whether any had a row."""
    count, mover, seen = game.legal(state, work.actions), table.mover(game, state), False
    for i in range(count):
        after, reward = game.play(state, work.actions[i])
        slot = table.slots.find(table.key(game, state, work.actions[i], after) + mover)
        work.scores[i] = table.value_for(game, slot, after, reward, mover, mover)
        seen |= table.slots.records[slot]["mark"] != EMPTY
    return count, seen


@inline
def _greedy(game: Game, table: ExactQ, work: MaxNScratch, state: State) -> int:
    """Equal moves may pay the others differently, so ties must always fall the same way, or values would never settle.

    They fall to the first move. Symmetric positions list their moves in different orders, so there the key decides.
    """
    best = 0
    for i in range(1, _rate(game, table, work, state)[0]):
        lead = work.scores[i] - work.scores[best]
        if table.symmetries > 1 and abs(lead) <= TIE:
            best = (
                i if _key(game, table, state, work.actions[i]) < _key(game, table, state, work.actions[best]) else best
            )
        elif lead > TIE:
            best = i
    return work.actions[best]


@inline
def _key(game: Game, table: ExactQ, state: State, action: int) -> int:
    return table.key(game, state, action, game.play(state, action)[0])


@inline
def _add_q(game: Game, table: ExactQ, state: State, action: int, weight: float, targets: np.ndarray) -> None:
    after, reward = game.play(state, action)
    key, mover = table.key(game, state, action, after), table.mover(game, state)
    for seat in range(table.seats()):
        targets[seat] += weight * table.value_for(game, table.slots.find(key + seat), after, reward, mover, seat)
