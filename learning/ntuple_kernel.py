"""Afterstate TD(lambda) on an n-tuple network, for every game.

The loop waits on memory, so several games advance in turn, each in a lane: while one lane chooses, the weights that
the others asked for are on their way. A lane learns backward from the end of its game, or from its latest position
once it has `HORIZON` moves waiting, while their weights are still in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.bits import lowest_one
from qarena.core.intrinsics import borrowed
from qarena.core.jit import compiled, inline, kernel
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.core.vectors import (
    BLOCK,
    load_floats,
    load_quads,
    load_vector,
    magnitudes,
    store_quads,
    store_vector,
    sum_of,
    zeros_in,
)
from qarena.games.contract import Game, State
from qarena.learning.episodes import Plan
from qarena.learning.network import Network
from qarena.learning.ntuple_table import ABS_ERROR, ERROR, STEPS
from qarena.learning.policy import Policy

HORIZON = 64
CHANGES_PER_SYNC = 8_000_000
_CLAIM_AHEAD = 2
_F: Any = np.float32
_U: Any = np.uint64  # unsigned offsets spare the test for negative ones
_TINY = _F(1e-20)

_LANE = np.dtype(
    [(name, "i8") for name in ("live", "options", "waiting", "moves", "opening", "rival_seat", "rival_pick")]
    + [(name, "i8") for name in ("tries", "try_began", "mark_at")]
    + [("epsilon", "f8"), ("step", "f8")]
)
_OPTION = np.dtype([("reward", "f4"), ("q", "f4"), ("plain", "i8")])
_TURN = np.dtype([("reward", "f4"), ("top", "f4"), ("explored", "i8")])


@compiled
class Update(NamedTuple):
    """The learning rule, and where it notes what it changed."""

    in_use: np.ndarray
    """1 for each look-up, and 0 for those that only fill the last block."""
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
        rates = load_floats(self.in_use, 0) * 0
        for block in range(len(net.blocks)):
            at = first + block * BLOCK
            weights, errors, abs_errors, steps = load_quads(net.weights, rows, at)
            unchanged = zeros_in(steps)
            while unchanged:
                self.note(net.weights, _U(rows[_U(at + lowest_one(unchanged))]))
                unchanged &= unchanged - 1
            x = (magnitudes(errors) + _TINY) / (abs_errors + _TINY)
            rate = (floor + x * (linear + cubic * x * x)) * load_floats(self.in_use, block * BLOCK)
            steps += rate * (slope * slope) + _TINY
            store_quads(net.weights, rows, at, (weights + rate * error, errors + error, abs_errors + abs(error), steps))
            rates += rate
        return sum_of(rates) * error

    def note(self, quads: np.ndarray, at: int) -> None:
        """Copies first and checks after, so that no entry holds what another thread has changed meanwhile."""
        entry = self.journal[_U(self.journal_length[0])]
        entry["offset"], entry["weight"] = at, quads[at]
        entry["error"], entry["abs_error"] = quads[at + _U(ERROR)], quads[at + _U(ABS_ERROR)]
        if quads[at + _U(STEPS)] == 0:
            quads[at + _U(STEPS)] = _TINY
            self.journal_length[0] += 1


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
    retries: int = 0


def make_lanes(actions: int, width: int, stop: np.ndarray) -> Lanes:
    count = max(1, 256 // (actions * width))  # enough to keep the memory system busy; more would only evict each other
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
    """Returns the episodes and moves played, and the sum of the rewards of each episode's first try."""
    net, update, work, random = borrowed((net, update, work, random))
    most = len(work.actions) - 1
    state = game.start(random)
    afters, marks = [state] * len(work.options), [state] * len(work.lanes)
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
                    score += option["reward"] * (lane["tries"] == 1)
                if not ends:
                    _remember(net, work, number, pick, top)
                    state = game.roll(afters[_U(pick)], random)
                elif lane["tries"] <= work.retries and not truncated:
                    state = marks[_U(number)]
                    _begin_try(lane, lane["tries"] + 1)
                else:
                    lane["live"] = False
                    finished += 1
            if not lane["live"]:
                if not _may_begin(begun, plan, update, work):
                    continue
                state = game.start(random)
                lane["live"], lane["moves"], lane["opening"] = True, 0, plan.opening(random)
                lane["epsilon"], lane["step"] = plan.epsilon(begun), plan.step(begun) / net.lookups
                lane["rival_seat"] = random.below(2)
                _begin_try(lane, 1)
                begun += 1
            if work.retries and lane["moves"] == lane["mark_at"]:
                marks[_U(number)] = state
                lane["mark_at"] = _next_mark(lane, random)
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
def _begin_try(lane: np.ndarray, number: int) -> None:
    lane["tries"], lane["try_began"], lane["mark_at"] = number, lane["moves"], lane["moves"]


@inline
def _next_mark(lane: np.ndarray, random: Random) -> int:
    """Reservoir sampling: wherever a try ends, each of its positions is as likely to be the last one marked."""
    return lane["try_began"] + int(min((lane["moves"] - lane["try_began"] + 1) / (1 - random.uniform()), 2.0**40))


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
            net.ask_for(work.option_rows, at)


@inline
def _choose(net: Network, work: Lanes, lane: np.ndarray, first: int, random: Random) -> tuple[int, int]:
    """The option to play, and the best one."""
    best, top, open_options = first, _F(-np.inf), 0
    for at in range(first, first + lane["options"]):
        option = work.options[_U(at)]
        if not option["plain"]:
            option["q"] = option["reward"] + net.squashed(net.total(work.option_rows, at * net.width()))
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
def _remember(net: Network, work: Lanes, number: int, pick: int, top: float) -> None:
    lane, option = work.lanes[_U(number)], work.options[_U(pick)]
    at = number * HORIZON + lane["waiting"]
    turn = work.turns[_U(at)]
    turn["reward"], turn["top"], turn["explored"] = option["reward"], top, option["q"] < top
    store_vector(work.turn_rows, at * net.width(), load_vector(work.option_rows, pick * net.width(), net.blocks))
    lane["waiting"] += 1
    lane["moves"] += 1


@inline
def _learn(net: Network, update: Update, work: Lanes, number: int, value: float) -> None:
    """Watkins's Q(lambda), backward through a lane's waiting moves, from the `value` of its position to the mover."""
    lane, trace = work.lanes[_U(number)], _F(update.trace)
    for at in range(number * HORIZON + lane["waiting"] - 1, number * HORIZON - 1, -1):
        if at - _CLAIM_AHEAD >= number * HORIZON:
            net.claim(work.turn_rows, (at - _CLAIM_AHEAD) * net.width())
        turn, target = work.turns[_U(at)], _F(net.carry) * value
        total = net.total(work.turn_rows, at * net.width())
        estimate = net.squashed(total)
        slope = _F(1.02) - estimate * estimate if net.squash else _F(1)  # a little above tanh's, so no weight sticks
        total += update.move(
            net, work.turn_rows, at * net.width(), (target - estimate) * slope, _F(lane["step"]), slope
        )
        followed = turn["reward"] + trace * target + (_F(1) - trace) * net.squashed(total)
        value = turn["top"] if turn["explored"] else followed
    lane["waiting"] = 0
