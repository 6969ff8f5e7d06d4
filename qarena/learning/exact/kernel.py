"""Q-learning on an exact table: play an episode, then learn from its last move backward."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.learning.episodes import EpisodePlan
from qarena.learning.exact.q_function import ExactQ
from qarena.learning.exact.targets import Targets
from qarena.search.policy import Policy, best_of
from qarena.tables.exact import EMPTY

BEST, PLAYED, NOTHING = range(3)
"""What the move before an exploring one learns from."""

TALLY = np.dtype(
    [(name, "i8") for name in ("episodes", "moves", "rival_moves", "unseen", "refused", "updates", "changed")]
    + [("td_error", "f8"), ("learning_rate", "f8")]
)
"""`changed` counts the updates that moved a value. The last two are sums over the updates."""
TRANSITION = np.dtype(
    [
        ("action", "i8"),
        ("key", "i8"),
        ("reward", "f8"),  # The reward that is learned from, after payoffs and shaping.
        ("reply", "f8"),  # What the move pays the other player.
        ("sign", "f8"),  # What a point in the move's row is worth to its mover.
        ("max_other_q", "f8"),  # The highest Q among the moves that were not played.
        ("potential", "f8"),
        ("mover", "i1"),
        ("explored", "?"),
        ("rival", "?"),  # Whether a fixed opponent made the move.
    ],
    align=True,
)


class Backup(NamedTuple):
    own_turns: bool
    """Whether a move bootstraps from its mover's own next turn, and not from the other player's (negamax)."""
    after_exploring: int
    shaped: bool
    rewards: np.ndarray
    potential: float
    max_rows: int
    learning_rate_power: float


@kernel
def train(
    game: Game,
    targets: Targets,
    backup: Backup,
    expected_outcomes: int | None,
    plan: EpisodePlan,
    opponent: Policy | None,
    transitions: np.ndarray,
    tally: np.ndarray,
    random: Random,
) -> None:
    """Plays `plan.episodes`, or fewer if the table has no room left for an episode of the greatest length.

    Expected updates and rows for each seat need every position again. With None for `expected_outcomes` there are
    neither, and the values noted in play are enough, which is twice as fast.
    """
    counts, table = tally[0], targets.table
    states = [game.start(random)][:0]
    while counts["episodes"] < plan.episodes and _has_room(table, backup, plan):
        state, opening = game.start(random), plan.opening(random)
        own_seat = table.turns.players - 1 - random.below(table.turns.players)
        epsilon, alpha = plan.epsilon(counts["episodes"]), plan.learning_rate(counts["episodes"])
        length, ended = 0, game.over(state)
        states.clear()
        while not ended and length < plan.max_moves:
            move = transitions[length]
            move["mover"], move["explored"], move["rival"] = table.turns.mover(game, state, length), False, False
            if opponent is not None and move["mover"] != own_seat:
                move["action"], move["rival"] = opponent.choose(game, state, random), True
                counts["rival_moves"] += 1
            else:
                explore = length < opening or random.uniform() < epsilon
                counts["unseen"] += not _choose(game, targets, state, move, explore, random)
            if expected_outcomes is not None:
                states.append(state)
            state, ended = _make(game, table, backup, state, move, random)
            length += 1
        if expected_outcomes is None:
            _learn_as_noted(table, backup, plan.discount, transitions[:length], ended, alpha, counts)
        else:
            states.append(state)
            _learn_by_rules(game, targets, backup, expected_outcomes, transitions[:length], states, alpha, counts)
        counts["episodes"] += 1
        counts["moves"] += length


@inline
def _choose(game: Game, targets: Targets, state: State, move: Any, explore: bool, random: Random) -> bool:
    """Notes the choice in `move`, and returns whether any move of the position had a row."""
    scores, (count, seen) = targets.scores, targets.rate(game, state)
    best = best_of(scores, count, random)
    pick = random.below(count) if explore else best
    move["action"], move["explored"], move["max_other_q"] = targets.actions[pick], scores[pick] < scores[best], -np.inf
    for i in range(count):
        if i != pick:
            move["max_other_q"] = max(move["max_other_q"], scores[i])
    return seen


@inline
def _make(game: Game, table: ExactQ, backup: Backup, state: State, move: Any, random: Random) -> tuple[State, bool]:
    """Makes a move and chance's reply. Returns the position, and whether the episode ends there."""
    action, mover = move["action"], int(np.int64(move["mover"]))
    after, reward = game.play(state, action)
    following = after if game.over(after) else game.sample_outcome(after, random)
    ended = game.over(following)
    move["key"], move["sign"] = table.key(game, state, action, after), table.sign(game, after, mover, mover)
    move["reward"], move["reply"] = table.payoff(reward, ended), table.payoff(-reward, ended)
    move["potential"] = backup.potential * game.heuristic_value(state) if backup.potential else 0.0
    if backup.shaped:
        move["reward"], stop = game.shaped_reward(state, action, move["reward"], following, backup.rewards)
        ended |= stop
    return following, ended


@inline
def _learn_as_noted(
    table: ExactQ, backup: Backup, discount: float, moves: np.ndarray, ended: bool, alpha: float, counts: Any
) -> None:
    """`own` is what the rest of the episode is worth to the player who moves, and `other` to the other player."""
    own, other, own_counts, other_counts = 0.0, 0.0, ended, ended
    for at in range(len(moves) - 1, -1, -1):
        move, last = moves[at], at == len(moves) - 1
        if not last and moves[at + 1]["mover"] != move["mover"]:
            own, other, own_counts, other_counts = other, own, other_counts, own_counts
        other += move["reply"]
        if move["rival"]:
            continue

        # An afterstate's value leaves out the reward of the move into it, and Q(s, a) includes it.
        td_target = move["reward"] + own - move["potential"] if table.by_action else move["sign"] * own
        q = _update_row(table, backup, move["key"], td_target, own_counts, alpha, True, counts)
        if not table.by_action:
            q = move["reward"] + (0.0 if ended and last else move["sign"] * q)

        own = discount * ((max(q, move["max_other_q"]) if backup.after_exploring == BEST else q) + move["potential"])
        own_counts = not (move["explored"] and backup.after_exploring == NOTHING)
        if not backup.own_turns:
            other, other_counts = -own, own_counts


@inline
def _learn_by_rules(
    game: Game, targets: Targets, backup: Backup, most: int, moves: np.ndarray, states: list, alpha: float, counts: Any
) -> None:
    """A move learns from every outcome of chance if there are at `most` so many, and else from the one that came."""
    for at in range(len(moves) - 1, -1, -1):
        move, reply = moves[at], moves[min(at + 1, len(moves) - 1)]
        as_played = at + 1 < len(moves) and (reply["rival"] or (reply["explored"] and backup.after_exploring != BEST))
        has_target = not (as_played and reply["explored"] and backup.after_exploring == NOTHING)
        after = game.play(states[at], move["action"])[0]
        outcomes = 1 if game.over(after) else game.outcomes(after)
        sampled = outcomes > most
        targets.fill(
            game, states[at], move["action"], 0 if sampled else outcomes, states[at + 1], as_played, reply["action"]
        )
        for seat in range(targets.table.seats()):
            td_target = targets.by_seat[seat]
            _update_row(targets.table, backup, move["key"] + seat, td_target, has_target, alpha, sampled, counts)


@inline
def _has_room(table: ExactQ, backup: Backup, plan: EpisodePlan) -> bool:
    """Whether the table and its undo log could take an episode of the greatest length."""
    slots, rows = table.slots, plan.max_moves * table.seats()
    crowded = slots.sizes[0] < backup.max_rows and 4 * (slots.sizes[0] + rows) > 3 * len(slots.records)
    return not crowded and slots.sizes[1] + rows <= len(slots.undo_log)


@inline
def _update_row(
    table: ExactQ, backup: Backup, key: int, td_target: float, has_target: bool, alpha: float, noisy: bool, counts: Any
) -> float:
    """Returns the row's new estimate. Without a target it only counts a visit. A `noisy` one gets a shrinking step."""
    slots = table.slots
    slot = slots.find(key)
    record, before = slots.records[slot], table.estimate(slot)
    if record["mark"] == EMPTY and slots.sizes[0] >= backup.max_rows:
        counts["refused"] += 1
        return before
    slots.open(slot, key)
    record["visits"] += 1
    td_error = td_target - before if has_target else 0.0
    if table.running_mean:
        alpha = 1 / (1 + record["visits"])
        record["value"] += td_target if has_target else before
    elif has_target:
        if noisy and backup.learning_rate_power:
            alpha *= float(record["visits"]) ** -backup.learning_rate_power
        record["value"] += alpha * td_error
        record["keep"] *= 1 - alpha
    counts["updates"] += has_target
    counts["changed"] += abs(alpha * td_error) > 1e-9
    counts["td_error"] += abs(td_error)
    counts["learning_rate"] += alpha * has_target
    return table.estimate(slot)
