"""Afterstate TD(lambda) on an n-tuple network, for every game.

The loop waits on memory, so several games advance in turn, each in a lane: while one lane chooses, the weights that
the others asked for are on their way. A lane learns backward from the end of its game, or from its latest position
once it has `HORIZON` moves waiting, while their weights are still in the cache.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.intrinsics import borrowed, load_vector, prefetch, prefetch_far, store_vector
from qarena.core.jit import compiled, inline, kernel
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.learning.episodes import Plan
from qarena.learning.network import Network
from qarena.learning.ntuple_table import ABS_ERROR, BASE, ERROR, STEPS
from qarena.learning.policy import Policy

HORIZON = 64
CHANGES_PER_SYNC = 8_000_000
_F, _U = np.float32, np.uint64  # unsigned offsets spare the test for negative ones
_TINY = _F(1e-20)

_LANE = np.dtype(
    [(name, "i8") for name in ("live", "options", "waiting", "moves", "opening", "rival_seat", "rival_pick")]
    + [("epsilon", "f8"), ("step", "f8")]
)
_OPTION = np.dtype([("reward", "f4"), ("q", "f4"), ("plain", "i8")])
_TURN = np.dtype([("reward", "f4"), ("top", "f4"), ("explored", "i8")])


@compiled
class Update(NamedTuple):
    """The learning rule, and where it notes what it changed."""

    sums: np.ndarray
    journal: np.ndarray
    journal_length: np.ndarray
    trace: float
    floor: float
    linear: float
    cubic: float
    """A weight's share of the step is floor + linear x + cubic x^3, for its coherence x."""

    def move(self, net: Network, rows: np.ndarray, first: int, error: float, step: float, slope: float) -> float:
        """Moves the weights at `rows[first:]` to lessen `error`. Returns by how much their sum moved."""
        floor, linear, cubic = _F(self.floor) * step, _F(self.linear) * step, _F(self.cubic) * step
        weights, sums, length, rates = net.weights, self.sums, self.journal_length[0], _F(0)
        for lookup in range(first, first + net.lookups):
            row = _U(np.uint32(rows[_U(lookup)]))
            at, weight = _U(4) * row, weights[row]
            errors, abs_errors, steps = sums[at + _U(ERROR)], sums[at + _U(ABS_ERROR)], sums[at + _U(STEPS)]
            if steps == 0:
                entry = self.journal[_U(length)]
                entry["row"], entry["error"], entry["abs_error"], sums[at + _U(BASE)] = row, errors, abs_errors, weight
                length += 1
            x = (abs(errors) + _TINY) / (abs_errors + _TINY)
            rate = floor + x * (linear + cubic * x * x)
            sums[at + _U(STEPS)] = steps + rate * slope * slope + _TINY
            sums[at + _U(ERROR)], sums[at + _U(ABS_ERROR)] = errors + error, abs_errors + abs(error)
            weights[row] = weight + rate * error
            rates += rate
        self.journal_length[0] = length
        return rates * error


class Lanes(NamedTuple):
    """One thread's games: the moves on offer in each, and the moves played but not yet learned from."""

    lanes: np.ndarray
    actions: np.ndarray
    options: np.ndarray
    option_rows: np.ndarray
    turns: np.ndarray
    turn_rows: np.ndarray
    stop: np.ndarray
    """Set from outside: finish the games that have begun, and return."""


def make_lanes(actions: int, width: int, stop: np.ndarray) -> Lanes:
    count = max(1, 512 // (actions * width))  # enough to keep the memory system busy; more would only evict each other
    return Lanes(
        np.zeros(count, _LANE),
        np.zeros(actions + 1, np.int64),
        np.zeros(count * actions, _OPTION),
        reserve(count * actions * width, np.int32),
        np.zeros(count * HORIZON, _TURN),
        reserve(count * HORIZON * width, np.int32),
        stop,
    )


@kernel
def train(
    game: Game, net: Network, update: Update, plan: Plan, rival: Policy | None, work: Lanes, random: Random
) -> tuple[int, int, float]:
    """Returns the episodes and moves played, and the sum of their rewards."""
    net, update, work, random = borrowed((net, update, work, random))
    most = len(work.actions) - 1
    state = game.start(random)
    afters = [state] * len(work.options)
    begun = finished = moves = 0
    score = 0.0
    while finished < begun or _may_begin(begun, plan, update, work):
        for number in range(len(work.lanes)):
            lane, first = work.lanes[_U(number)], number * most
            if lane["live"]:
                pick, best = _choose(net, work, lane, first, random)
                option, top = work.options[_U(pick)], work.options[_U(best)]["q"] if lane["options"] else _F(0)
                truncated = lane["moves"] == plan.max_moves
                ends = lane["options"] == 0 or truncated or option["plain"] != 0
                if ends or lane["waiting"] == HORIZON:
                    _learn(net, update, work, number, top)
                if lane["options"] and not truncated:
                    moves += 1
                    score += option["reward"]
                if ends:
                    lane["live"] = False
                    finished += 1
                else:
                    _remember(net, update, work, number, pick, top)
                    state = game.roll(afters[_U(pick)], random)
            if not lane["live"]:
                if not _may_begin(begun, plan, update, work):
                    continue
                state = game.start(random)
                lane["live"], lane["moves"], lane["opening"] = True, 0, plan.opening(random)
                lane["epsilon"], lane["step"] = plan.epsilon(begun), plan.step(begun) / net.lookups
                lane["rival_seat"] = random.below(2)
                begun += 1
            _offer(game, net, work, lane, first, state, afters)
            lane["rival_pick"] = -1
            if rival is not None and lane["options"] and lane["moves"] % 2 == lane["rival_seat"]:
                action = rival.choose(game, state, random)
                lane["rival_pick"] = np.argmax(work.actions == action)
    return finished, moves, score


@inline
def _may_begin(begun: int, plan: Plan, update: Update, work: Lanes) -> bool:
    return begun < plan.episodes and (begun == 0 or not (work.stop[0] or update.journal_length[0] > CHANGES_PER_SYNC))


@inline
def _offer(game: Game, net: Network, work: Lanes, lane: np.ndarray, first: int, state: State, afters: list) -> None:
    """Lists the moves of `state`, and asks memory for their weights."""
    lane["options"] = game.legal(state, work.actions)
    for i in range(lane["options"]):
        after, reward = game.play(state, work.actions[_U(i)])
        plain, value = game.glance(after)
        option, at = work.options[_U(first + i)], (first + i) * net.width()
        afters[_U(first + i)] = after
        option["reward"], option["plain"], option["q"] = reward, plain, reward + net.carry * value
        if not plain:
            store_vector(work.option_rows, at, net.locate(game, after))
            for lookup in range(net.width()):
                prefetch(net.weights, work.option_rows[_U(at + lookup)])


@inline
def _choose(net: Network, work: Lanes, lane: np.ndarray, first: int, random: Random) -> tuple[int, int]:
    """The option to play, and the best one."""
    best, top, open_options = first, _F(-np.inf), 0
    for at in range(first, first + lane["options"]):
        option = work.options[_U(at)]
        if not option["plain"]:
            rows = load_vector(work.option_rows, at * net.width(), net.blocks)
            option["q"] = option["reward"] + net.squashed(net.total(rows))
            open_options += 1
        if option["q"] > top:
            best, top = at, option["q"]
    if lane["rival_pick"] >= 0:
        return first + lane["rival_pick"], best
    if lane["moves"] < lane["opening"] or (lane["epsilon"] > 0 and random.uniform() < lane["epsilon"]):
        skip = random.below(open_options)  # a move whose outcome is plain has nothing to teach
        for at in range(first, first + lane["options"]):
            skip -= not work.options[_U(at)]["plain"]
            if skip < 0:
                return at, best
    return best, best


@inline
def _remember(net: Network, update: Update, work: Lanes, number: int, pick: int, top: float) -> None:
    lane, option = work.lanes[_U(number)], work.options[_U(pick)]
    at = number * HORIZON + lane["waiting"]
    turn = work.turns[_U(at)]
    turn["reward"], turn["top"], turn["explored"] = option["reward"], top, option["q"] < top
    store_vector(work.turn_rows, at * net.width(), load_vector(work.option_rows, pick * net.width(), net.blocks))
    for lookup in range(net.width()):
        prefetch_far(update.sums, 4 * np.int64(work.option_rows[_U(pick * net.width() + lookup)]))
    lane["waiting"] += 1
    lane["moves"] += 1


@inline
def _learn(net: Network, update: Update, work: Lanes, number: int, value: float) -> None:
    """Watkins's Q(lambda), backward through a lane's waiting moves, from the `value` of its position to the mover."""
    lane, trace = work.lanes[_U(number)], _F(update.trace)
    for at in range(number * HORIZON + lane["waiting"] - 1, number * HORIZON - 1, -1):
        turn, target = work.turns[_U(at)], _F(net.carry) * value
        total = net.total(load_vector(work.turn_rows, at * net.width(), net.blocks))
        estimate = net.squashed(total)
        slope = _F(1.02) - estimate * estimate if net.squash else _F(1)  # a little above tanh's, so no weight sticks
        total += update.move(
            net, work.turn_rows, at * net.width(), (target - estimate) * slope, _F(lane["step"]), slope
        )
        followed = turn["reward"] + trace * target + (_F(1) - trace) * net.squashed(total)
        value = turn["top"] if turn["explored"] else followed
    lane["waiting"] = 0
