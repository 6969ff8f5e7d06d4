"""Q-learning for any turn order, and with expected updates: play an episode, then learn from its last move backward."""

from typing import Any

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.random import Random
from qarena.games.contract import Game
from qarena.learning.episodes import EpisodePlan
from qarena.learning.exact.targets import Targets
from qarena.learning.exact.update import BEST, NOTHING, Backup, Tally, has_room, update_row
from qarena.search.policy import Policy, best_of

STEP = np.dtype([("action", "i8"), ("explored", "?"), ("rival", "?")], align=True)


@kernel
def train(
    game: Game,
    targets: Targets,
    backup: Backup,
    plan: EpisodePlan,
    opponent: Policy | None,
    steps: np.ndarray,
    tally: Tally,
    random: Random,
) -> None:
    """Plays `plan.episodes`, or fewer if the table has no room left for an episode of the greatest length."""
    targets, backup, steps, tally, random = borrowed((targets, backup, steps, tally, random))
    counts, states = tally[0], [game.start(random)]
    while counts["episodes"] < plan.episodes and has_room(targets.table, backup, plan):
        length = _play(game, targets, plan, opponent, steps, counts, states, random)
        alpha = plan.learning_rate(counts["episodes"])
        for at in range(length - 1, -1, -1):
            _learn(game, targets, backup, steps[:length], counts, states, at, alpha)
        counts["episodes"] += 1
        counts["moves"] += length


@inline
def _play(
    game: Game,
    targets: Targets,
    plan: EpisodePlan,
    opponent: Policy | None,
    steps: np.ndarray,
    counts: Any,
    states: list,
    random: Random,
) -> int:
    """Fills `steps` with an episode's moves and `states` with its positions, and returns the number of moves."""
    turns, scores = targets.table.turns, targets.scores
    state, opening, own_seat = game.start(random), plan.opening(random), random.below(turns.players)
    epsilon, length = plan.epsilon(counts["episodes"]), 0
    states[0] = state
    while not game.over(state) and length < plan.max_moves:
        step = steps[length]
        step["rival"] = step["explored"] = False
        if opponent is not None and turns.mover(game, state, length) != own_seat:
            step["action"], step["rival"] = opponent.choose(game, state, random), True
            counts["rival_moves"] += 1
        else:
            count, seen = targets.rate(game, state)
            best = best_of(scores, count, random)
            pick = random.below(count) if length < opening or random.uniform() < epsilon else best
            step["action"], step["explored"] = targets.actions[pick], scores[pick] < scores[best]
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
    game: Game, targets: Targets, backup: Backup, steps: np.ndarray, counts: Any, states: list, at: int, alpha: float
) -> None:
    """Updates the rows of one move, from every outcome of chance if there are few, and else from the one that came."""
    table, state, action = targets.table, states[at], steps[at]["action"]
    after, reward = game.play(state, action)
    reply = steps[min(at + 1, len(steps) - 1)]
    as_played = at + 1 < len(steps) and (reply["rival"] or (reply["explored"] and backup.after_exploring != BEST))
    outcomes = 1 if game.over(after) else game.outcomes(after)
    expected = outcomes <= backup.expected_outcomes

    targets.begin(game, state, reward)
    for number in range(outcomes if expected else 1):
        following, probability = game.outcome(after, number) if expected and outcomes > 1 else (states[at + 1], 1.0)
        targets.add(game, following, probability, as_played, reply["action"])

    key = table.key(game, state, action, after)
    has_target = not (as_played and reply["explored"] and backup.after_exploring == NOTHING)
    for seat in range(table.seats()):
        update_row(table, backup, key + seat, targets.by_seat[seat], has_target, alpha, not expected, counts)
