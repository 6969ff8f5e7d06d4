"""Afterstate TD(lambda) on an n-tuple network with one value: choose a move, play it, and learn backward.

The loop is bound by memory latency. So several games are interleaved: while one chooses its move, the weights that
the others have prefetched are on their way. A game is learned from when it ends, or once `MOST_WAITING` moves wait,
because their weights are then still in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.simd import load_vector, store_vector
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.learning.episodes import EpisodePlan
from qarena.learning.ntuple.network import Network
from qarena.learning.ntuple.restarts import POINTS, Restarts
from qarena.learning.ntuple.update import Update
from qarena.search.policy import Policy

MOST_WAITING = 64
CHANGES_PER_SYNC = 8_000_000
_PREFETCHED_MOVES = 2
_F: Any = np.float32
_U: Any = np.uint64  # An unsigned index spares Numba's check for a negative one.

_PLAY = ("live", "options", "waiting", "moves", "opening", "opponent_seat", "opponent_pick", "mover")
_RESTARTING = ("attempts", "attempt_began", "next_restart_point", "points_kept", "last_move")
_EPISODE = np.dtype([(name, "i8") for name in _PLAY + _RESTARTING] + [("epsilon", "f8"), ("learning_rate", "f8")])
OPTION = np.dtype([("reward", "f4"), ("q", "f4"), ("solved", "i4"), ("side", "f4")])
_TRANSITION = np.dtype([("reward", "f4"), ("max_q", "f4"), ("explored", "i4"), ("side", "i2"), ("flip", "i2")])
"""Only a game that names its mover uses `side`, from `Turns.side`, and `flip`, which is -1 if chance moved the turn."""


class Horizon(NamedTuple):
    """Each TD target is drawn towards `value` by `share`, as if that share of games were cut off at every move.

    An error then has to be carried back over about 1 / `share` moves only, and a value depends on what happens soon.
    """

    share: float
    value: float


class GameBatch(NamedTuple):
    """One thread's interleaved games: the legal moves of each, and the moves played but not yet learned from."""

    episodes: np.ndarray
    actions: np.ndarray
    options: np.ndarray
    option_rows: np.ndarray
    transitions: np.ndarray
    transition_rows: np.ndarray
    stop: np.ndarray
    """Another thread sets this to make the kernel finish the games that have begun, and return."""


def make_batch(actions: int, width: int, stop: np.ndarray) -> GameBatch:
    count = max(1, 256 // (actions * width))  # More games than this would only evict each other's weights.
    return GameBatch(
        np.zeros(count, _EPISODE),
        np.zeros(actions + 1, np.int64),
        np.zeros(count * actions, OPTION),
        reserve(count * actions * width, np.int32),
        np.zeros(count * MOST_WAITING, _TRANSITION),
        reserve(count * MOST_WAITING * width, np.int32),
        stop,
    )


@kernel
def train(
    game: Game,
    net: Network,
    update: Update,
    plan: EpisodePlan,
    restarts: Restarts,
    horizon: Horizon,
    advice: float | None,
    opponent: Policy | None,
    batch: GameBatch,
    random: Random,
) -> tuple[int, int, float, float]:
    """Returns the episodes and moves played, the rewards of the episodes' first attempts, and the mean |TD error|."""
    most_actions = len(batch.actions) - 1
    state = game.start(random)
    afterstates, restart_points = [state] * len(batch.options), [state] * (POINTS * len(batch.episodes))
    begun = finished = moves = updates = 0
    score = errors = 0.0
    while finished < begun or may_begin(begun, plan, update, batch.stop):
        for number in range(len(batch.episodes)):
            episode, first = batch.episodes[_U(number)], number * most_actions
            if episode["live"]:
                pick, best = _choose(net, batch, episode, first, random)
                option, max_q = batch.options[_U(pick)], batch.options[_U(best)]["q"] if episode["options"] else _F(0)
                truncated = episode["moves"] == episode["last_move"]
                ends = episode["options"] == 0 or truncated or option["solved"] != 0
                if ends or episode["waiting"] == MOST_WAITING:
                    updates += episode["waiting"]
                    errors += _learn(net, update, horizon, batch, number, max_q)
                if episode["options"] and not truncated:
                    moves += 1
                    score += option["reward"] * (episode["attempts"] == 1)
                if not ends:
                    if advice is not None and advice > 0:
                        option["reward"] += advice * game.advice(afterstates[_U(pick)])
                    transition = _record(net, batch, number, pick, max_q)
                    state = game.sample_outcome(afterstates[_U(pick)], random)
                    if net.turns.names_mover:
                        transition["side"] = option["side"]
                        transition["flip"] = option["side"] * net.turns.side(game, state, episode["mover"])
                elif episode["attempts"] <= restarts.times and episode["moves"] != plan.max_moves:
                    state = restart_points[_U(number * POINTS + restarts.begin(episode, plan.max_moves, random))]
                else:
                    episode["live"] = False
                    finished += 1
            if not episode["live"]:
                if not may_begin(begun, plan, update, batch.stop):
                    continue
                state = game.start(random)
                _begin_episode(episode, begun, plan, net, random)
                begun += 1
            if restarts.times and episode["moves"] == episode["next_restart_point"]:
                restart_points[_U(number * POINTS + restarts.keep_point(episode, random))] = state
            _list_options(game, net, batch, episode, first, state, afterstates)
            episode["opponent_pick"] = -1
            if opponent is not None and episode["options"] and episode["mover"] == episode["opponent_seat"]:
                episode["opponent_pick"] = np.argmax(batch.actions == opponent.choose(game, state, random))
    return finished, moves, score, errors / max(updates, 1)


@inline
def _learn(net: Network, update: Update, horizon: Horizon, batch: GameBatch, number: int, next_value: float) -> float:
    """Watkins's Q(lambda), backward through a game's waiting moves, from the `next_value` of its position.

    Returns the sum of the |TD errors|.
    """
    errors, carried, fixed = _F(0), _F(net.signed_discount() * (1 - horizon.share)), _F(horizon.share * horizon.value)
    episode, td_lambda, oldest = batch.episodes[_U(number)], _F(update.td_lambda), number * MOST_WAITING
    for at in range(oldest + episode["waiting"] - 1, oldest - 1, -1):
        if at - _PREFETCHED_MOVES >= oldest:
            net.prefetch_for_write(batch.transition_rows, (at - _PREFETCHED_MOVES) * net.width())
        transition, rows = batch.transitions[_U(at)], at * net.width()
        total = net.total(batch.transition_rows, rows)
        value = net.activation(total)

        td_target = carried * _signed(net, transition["flip"], next_value) + fixed
        td_error = td_target - value
        errors += abs(td_error)
        total += update.apply(net, batch.transition_rows, rows, td_error, net.slope(value), episode["learning_rate"])

        # An exploring move cuts the trace: the move before it learns from the greedy value instead.
        later = td_lambda * td_target + (_F(1) - td_lambda) * net.activation(total)
        lambda_return = transition["reward"] + _signed(net, transition["side"], later)
        next_value = transition["max_q"] if transition["explored"] else lambda_return
    episode["waiting"] = 0
    return errors


@inline
def _list_options(
    game: Game, net: Network, batch: GameBatch, episode: Any, first: int, state: State, afterstates: list
) -> None:
    """Lists the moves of `state`, and prefetches the weights of those whose value the game does not know."""
    episode["options"] = game.legal(state, batch.actions)
    episode["mover"] = net.turns.mover(game, state, episode["moves"]) if episode["options"] else 0
    for i in range(episode["options"]):
        after, reward = game.play(state, batch.actions[_U(i)])
        solved, value = net.known_value(game, after, episode["mover"])
        option, at = batch.options[_U(first + i)], (first + i) * net.width()
        afterstates[_U(first + i)] = after
        option["reward"], option["solved"], option["q"] = reward, solved, reward + value
        if not solved:
            if net.turns.names_mover:
                option["side"] = net.turns.side(game, after, episode["mover"])
            store_vector(batch.option_rows, at, net.locate(game, after))
            net.prefetch(batch.option_rows, at)


@inline
def _choose(net: Network, batch: GameBatch, episode: np.ndarray, first: int, random: Random) -> tuple[int, int]:
    """Returns the epsilon-greedy option and the greedy one."""
    best, max_q, unsolved = first, _F(-np.inf), 0
    for at in range(first, first + episode["options"]):
        option = batch.options[_U(at)]
        if not option["solved"]:
            value = net.activation(net.total(batch.option_rows, at * net.width()))
            option["q"] = option["reward"] + _signed(net, option["side"], value)
            unsolved += 1
        if option["q"] > max_q:
            best, max_q = at, option["q"]
    if episode["opponent_pick"] >= 0:
        return first + episode["opponent_pick"], best
    if episode["moves"] < episode["opening"] or (episode["epsilon"] > 0 and random.uniform() < episode["epsilon"]):
        skip = random.below(unsolved)  # A move whose value is known has nothing to teach.
        for at in range(first, first + episode["options"]):
            skip -= not batch.options[_U(at)]["solved"]
            if skip < 0:
                return at, best
    return best, best


@inline
def _record(net: Network, batch: GameBatch, number: int, pick: int, max_q: float) -> Any:
    episode, option = batch.episodes[_U(number)], batch.options[_U(pick)]
    at = number * MOST_WAITING + episode["waiting"]
    transition = batch.transitions[_U(at)]
    transition["reward"], transition["max_q"], transition["explored"] = option["reward"], max_q, option["q"] < max_q
    rows = load_vector(batch.option_rows, pick * net.width(), net.blocks)
    store_vector(batch.transition_rows, at * net.width(), rows)
    episode["waiting"] += 1
    episode["moves"] += 1
    return transition


@inline
def _signed(net: Network, sign: float, value: float) -> float:
    """Where players alternate, every sign is 1, and this costs nothing."""
    return _F(sign) * value if net.turns.names_mover else value


@inline
def may_begin(begun: int, plan: EpisodePlan, update: Update, stop: np.ndarray) -> bool:
    must_return = stop[0] or update.undo_log_length[0] > CHANGES_PER_SYNC
    return begun < plan.episodes and (begun == 0 or not must_return)


@inline
def _begin_episode(episode: np.ndarray, number: int, plan: EpisodePlan, net: Network, random: Random) -> None:
    episode["live"], episode["moves"], episode["opening"] = True, 0, plan.opening(random)
    episode["epsilon"], episode["learning_rate"] = plan.epsilon(number), plan.learning_rate(number) / net.lookups
    episode["opponent_seat"] = random.below(2)
    episode["attempts"], episode["last_move"] = 1, plan.max_moves
    episode["attempt_began"] = episode["next_restart_point"] = episode["points_kept"] = 0
