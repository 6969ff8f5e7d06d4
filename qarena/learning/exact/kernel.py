"""Q-learning on an exact table, where players alternate: play an episode, then learn from its last move backward."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.learning.episodes import EpisodePlan
from qarena.learning.exact.q_function import ExactQ
from qarena.learning.exact.update import BEST, NOTHING, Backup, Tally, has_room, update_row
from qarena.search.policy import Policy, best_of
from qarena.tables.exact import EMPTY

TRANSITION = np.dtype(
    [
        ("key", "i8"),
        ("reward", "f8"),  # The reward that is learned from, after payoffs and shaping.
        ("reply", "f8"),  # What the move pays the other player.
        ("max_q", "f8"),
        ("max_other_q", "f8"),  # The highest Q among the moves that were not played.
        ("potential", "f8"),
        ("explored", "?"),
        ("learner", "?"),
    ],
    align=True,
)


class Scratch(NamedTuple):
    actions: np.ndarray
    scores: np.ndarray
    transitions: np.ndarray


@kernel
def train(
    game: Game,
    table: ExactQ,
    backup: Backup,
    plan: EpisodePlan,
    opponent: Policy | None,
    work: Scratch,
    tally: Tally,
    random: Random,
) -> None:
    """Plays `plan.episodes`, or fewer if the table has no room left for an episode of the greatest length."""
    table, backup, work, tally, random = borrowed((table, backup, work, tally, random))
    counts = tally[0]
    while counts["episodes"] < plan.episodes and has_room(table, backup, plan):
        epsilon, alpha = plan.epsilon(counts["episodes"]), plan.learning_rate(counts["episodes"])
        length, ended, unseen = _play(game, table, backup, plan, opponent, work, epsilon, random)
        _learn(table, backup, plan, work.transitions, length, ended, alpha, counts)
        counts["episodes"] += 1
        counts["moves"] += length
        counts["unseen"] += unseen


@inline
def _play(
    game: Game,
    table: ExactQ,
    backup: Backup,
    plan: EpisodePlan,
    opponent: Policy | None,
    work: Scratch,
    epsilon: float,
    random: Random,
) -> tuple[int, bool, int]:
    """Fills `work.transitions`. Returns their number, whether the game ended, and how many were in unseen positions."""
    state, opening, opponent_seat = game.start(random), plan.opening(random), random.below(2)
    length = unseen = 0
    ended = game.over(state)
    while not ended and length < plan.max_moves:
        transition = work.transitions[length]
        transition["learner"] = opponent is None or length % 2 != opponent_seat
        action = 0
        if transition["learner"]:
            explore = length < opening or random.uniform() < epsilon
            action, seen = _choose(game, table, state, work, transition, explore, random)
            unseen += not seen
        elif opponent is not None:
            action = opponent.choose(game, state, random)
        after, reward = game.play(state, action)
        following = after if game.over(after) else game.sample_outcome(after, random)
        ended = game.over(following)
        transition["key"] = table.key(game, state, action, after)
        transition["reward"], transition["reply"] = table.payoff(reward, ended), table.payoff(-reward, ended)
        transition["potential"] = backup.potential * game.heuristic_value(state) if backup.potential else 0.0
        if backup.shaped:
            transition["reward"], stop = game.shaped_reward(
                state, action, transition["reward"], following, backup.rewards
            )
            ended |= stop
        state = following
        length += 1
    return length, ended, unseen


@inline
def _choose(
    game: Game, table: ExactQ, state: State, work: Scratch, transition: np.ndarray, explore: bool, random: Random
) -> tuple[int, bool]:
    """The action, and whether any move of the position had a row."""
    count, seen = game.legal(state, work.actions), False
    for i in range(count):
        action = work.actions[i]
        after, reward = (state, 0.0) if table.by_action else game.play(state, action)
        slot = table.slots.find(table.key(game, state, action, after))
        work.scores[i] = table.value(game, slot, after, reward)
        seen |= table.slots.records[slot]["mark"] != EMPTY
    best = best_of(work.scores, count, random)
    pick = random.below(count) if explore else best
    transition["max_q"], transition["explored"], transition["max_other_q"] = (
        work.scores[best],
        work.scores[pick] < work.scores[best],
        -np.inf,
    )
    for i in range(count):
        if i != pick:
            transition["max_other_q"] = max(transition["max_other_q"], work.scores[i])
    return work.actions[pick], seen


@inline
def _learn(
    table: ExactQ,
    backup: Backup,
    plan: EpisodePlan,
    transitions: np.ndarray,
    length: int,
    ended: bool,
    alpha: float,
    counts: Any,
) -> None:
    """Updates an episode's rows from last to first.

    Afterwards a transition's `max_q` holds the value that the transition before it bootstraps from.
    """
    for at in range(length - 1, -1, -1):
        transition = transitions[at]
        if not transition["learner"]:
            counts["rival_moves"] += 1
            continue
        future, has_target = 0.0, ended
        if at + backup.gap < length:
            later = transitions[at + backup.gap]
            future = plan.discount * (later["max_q"] + later["potential"]) * (plan.sign if backup.gap == 1 else 1.0)
            has_target = not (later["explored"] and backup.after_exploring == NOTHING)
        if backup.gap == 2 and at + 1 < length:
            future += transitions[at + 1]["reply"]

        # An afterstate's value leaves out the reward of the move into it, and Q(s, a) includes it.
        td_target = transition["reward"] + future - transition["potential"] if table.by_action else future

        q = update_row(table, backup, transition["key"], td_target, has_target, alpha, True, counts)
        if not table.by_action:
            q = transition["reward"] + (0.0 if ended and at == length - 1 else q)
        transition["max_q"] = max(q, transition["max_other_q"]) if backup.after_exploring == BEST else q
