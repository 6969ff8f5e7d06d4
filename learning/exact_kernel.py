"""Q-learning on an exact table, for every game: play an episode, then learn from its last move back to its first."""

from typing import NamedTuple

import numpy as np

from qarena.core.intrinsics import borrowed
from qarena.core.jit import compiled, inline, kernel
from qarena.core.random import Random, mix
from qarena.games.contract import Game, State
from qarena.learning.episodes import Plan
from qarena.learning.exact_table import EMPTY, Slots
from qarena.learning.policy import Policy, best_of

BEST, PLAYED, NOTHING = range(3)
"""What the move before an exploring one learns from."""

TURN = np.dtype(
    [
        ("key", "i8"),
        ("reward", "f8"),  # as learned: the payoff or the lesson
        ("reply", "f8"),  # what the move pays the other player
        ("top", "f8"),  # the best Q on offer
        ("other", "f8"),  # the best Q among the moves not played
        ("potential", "f8"),
        ("explored", "?"),
        ("learner", "?"),
    ],
    align=True,
)


@compiled
class ExactEstimator(NamedTuple):
    slots: Slots
    by_action: bool
    symmetries: int
    running_mean: bool
    """The `value` column then holds the sum of all targets, which workers can simply add."""
    initial: float
    duel: bool
    win: float
    draw: float
    loss: float

    def key(self, game: Game, state: State, action: int, after: State) -> int:
        """The rows of one position's actions are neighbours, so that they arrive from memory together."""
        if self.by_action:
            return mix(game.key(state)) + action
        least = game.key(after)
        for symmetry in range(1, self.symmetries):
            least = min(least, game.key(game.image(after, symmetry)))
        return mix(least)

    def estimate(self, slot: int) -> float:
        record = self.slots.records[slot]
        return (self.initial + record["value"]) / (1 + record["visits"]) if self.running_mean else record["value"]

    def payoff(self, reward: float, over: bool) -> float:
        if not self.duel:
            return reward
        return self.draw if over and reward == 0 else abs(reward) * (self.win if reward > 0 else self.loss)

    def worth(self, game: Game, slot: int, after: State, reward: float) -> float:
        """Q, on the table's own scale, of the move whose row is in `slot`."""
        if self.by_action:
            return self.estimate(slot)
        over = game.over(after)
        return self.payoff(reward, over) + (0.0 if over else self.estimate(slot))

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        worth = self.worth(game, self.slots.find(self.key(game, state, action, after)), after, reward)
        return (2 * worth - self.win - self.loss) / (self.win - self.loss) if self.duel else worth


class Backup(NamedTuple):
    gap: int
    """1 to learn from the very next position, which in a duel is the other player's; 2 from one's own next turn."""
    after_exploring: int
    lessons: bool
    rewards: np.ndarray
    potential: float
    max_rows: int


class Scratch(NamedTuple):
    actions: np.ndarray
    scores: np.ndarray
    turns: np.ndarray


class Counts(NamedTuple):
    episodes: int
    moves: int
    unseen: int
    refused: int
    changed: int
    """Updates that moved a value."""


@kernel
def train(
    game: Game, table: ExactEstimator, backup: Backup, plan: Plan, rival: Policy | None, work: Scratch, random: Random
) -> tuple[int, ...]:
    """Plays up to `plan.episodes`: fewer if the table could not take the longest episode.

    Returns `Counts` as a plain tuple, because Numba crashes if Ctrl-C arrives while it builds a named one.
    """
    table, backup, work, random = borrowed((table, backup, work, random))
    slots = table.slots
    episodes = moves = unseen = refused = changed = 0
    while episodes < plan.episodes and slots.sizes[1] + plan.max_moves <= len(slots.journal):
        if slots.sizes[0] < backup.max_rows and 4 * (slots.sizes[0] + plan.max_moves) > 3 * len(slots.records):
            break
        length, ended, new = _play(game, table, backup, plan, rival, work, plan.epsilon(episodes), random)
        moved, dropped = _learn(table, backup, plan, work.turns, length, ended, plan.step(episodes))
        episodes += 1
        moves += length
        unseen += new
        refused += dropped
        changed += moved
    return episodes, moves, unseen, refused, changed


@inline
def _play(
    game: Game,
    table: ExactEstimator,
    backup: Backup,
    plan: Plan,
    rival: Policy | None,
    work: Scratch,
    epsilon: float,
    random: Random,
) -> tuple[int, bool, int]:
    """Fills `work.turns`. Returns their number, whether the game ended, and how many were in unseen positions."""
    state, opening, rival_seat = game.start(random), plan.opening(random), random.below(2)
    length = unseen = 0
    ended = game.over(state)
    while not ended and length < plan.max_moves:
        turn = work.turns[length]
        turn["learner"] = rival is None or length % 2 != rival_seat
        action = 0
        if turn["learner"]:
            explore = length < opening or random.uniform() < epsilon
            action, seen = _choose(game, table, state, work, turn, explore, random)
            unseen += not seen
        elif rival is not None:
            action = rival.choose(game, state, random)
        after, reward = game.play(state, action)
        following = after if game.over(after) else game.roll(after, random)
        ended = game.over(following)
        turn["key"] = table.key(game, state, action, after)
        turn["reward"], turn["reply"] = table.payoff(reward, ended), table.payoff(-reward, ended)
        turn["potential"] = backup.potential * game.guess(state) if backup.potential else 0.0
        if backup.lessons:
            turn["reward"], stop = game.lesson(state, action, turn["reward"], following, backup.rewards)
            ended |= stop
        state = following
        length += 1
    return length, ended, unseen


@inline
def _choose(
    game: Game, table: ExactEstimator, state: State, work: Scratch, turn: np.ndarray, explore: bool, random: Random
) -> tuple[int, bool]:
    """The action, and whether any move of the position had a row."""
    count, seen = game.legal(state, work.actions), False
    for i in range(count):
        action = work.actions[i]
        after, reward = (state, 0.0) if table.by_action else game.play(state, action)
        slot = table.slots.find(table.key(game, state, action, after))
        work.scores[i] = table.worth(game, slot, after, reward)
        seen |= table.slots.records[slot]["mark"] != EMPTY
    best = best_of(work.scores, count, random)
    pick = random.below(count) if explore else best
    turn["top"], turn["explored"], turn["other"] = work.scores[best], work.scores[pick] < work.scores[best], -np.inf
    for i in range(count):
        if i != pick:
            turn["other"] = max(turn["other"], work.scores[i])
    return work.actions[pick], seen


@inline
def _learn(
    table: ExactEstimator, backup: Backup, plan: Plan, turns: np.ndarray, length: int, ended: bool, step: float
) -> tuple[int, int]:
    """Returns how many values moved, and how many rows the cap refused. Each turn's `top` becomes what it teaches."""
    slots, moved, refused = table.slots, 0, 0
    for at in range(length - 1, -1, -1):
        turn = turns[at]
        if not turn["learner"]:
            continue
        future, teaches = 0.0, ended
        if at + backup.gap < length:
            later = turns[at + backup.gap]
            future = plan.discount * (later["top"] + later["potential"]) * (plan.sign if backup.gap == 1 else 1.0)
            teaches = not (later["explored"] and backup.after_exploring == NOTHING)
        if backup.gap == 2 and at + 1 < length:
            future += turns[at + 1]["reply"]
        target = turn["reward"] + future - turn["potential"] if table.by_action else future

        slot = slots.find(turn["key"])
        before = table.estimate(slot)
        if slots.records[slot]["mark"] == EMPTY and slots.sizes[0] >= backup.max_rows:
            refused += 1
        else:
            slots.open(slot, turn["key"])
            _update(table, slot, target if teaches else before, step if teaches else 0.0)
            moved += abs(table.estimate(slot) - before) > 1e-9

        last = ended and at == length - 1
        q = table.estimate(slot) if table.by_action else turn["reward"] + (0.0 if last else table.estimate(slot))
        turn["top"] = max(q, turn["other"]) if backup.after_exploring == BEST else q
    return moved, refused


@inline
def _update(table: ExactEstimator, slot: int, target: float, step: float) -> None:
    record = table.slots.records[slot]
    record["visits"] += 1
    if table.running_mean:
        record["value"] += target
    else:
        record["value"] += step * (target - record["value"])
        record["keep"] *= 1 - step
