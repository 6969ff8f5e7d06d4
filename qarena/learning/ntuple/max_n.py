"""Afterstate TD(lambda) with weights for each seat: the mover chooses by their own value, and all are learned.

A game is learned from when it ends, or once `MOST_WAITING` moves wait, while their weights are still in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.simd import load_vector, store_vector
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.games.contract import MAX_PLAYERS, Game, State
from qarena.learning.episodes import EpisodePlan
from qarena.learning.ntuple.kernel import MOST_WAITING, OPTION, may_begin
from qarena.learning.ntuple.seats import SeatNetwork
from qarena.learning.ntuple.update import Update
from qarena.search.policy import Policy

_F: Any = np.float32
_TRANSITION = np.dtype(
    [("reward", "f4"), ("mover", "i4"), ("explored", "i4")]
    + [(name, "f4", (MAX_PLAYERS,)) for name in ("max_q", "luck")]
)


class GameInProgress(NamedTuple):
    """One thread's game: the legal moves, and the moves played but not yet learned from."""

    actions: np.ndarray
    options: np.ndarray
    option_rows: np.ndarray
    transitions: np.ndarray
    transition_rows: np.ndarray
    targets: np.ndarray
    """Each player's TD target for the latest of those moves."""
    stop: np.ndarray


def make_game(actions: int, width: int, stop: np.ndarray) -> GameInProgress:
    return GameInProgress(
        np.zeros(actions + 1, np.int64),
        np.zeros(actions, OPTION),
        reserve(actions * width, np.int32),
        np.zeros(MOST_WAITING, _TRANSITION),
        reserve(MOST_WAITING * width, np.int32),
        np.zeros(MAX_PLAYERS, np.float32),
        stop,
    )


@kernel
def train(
    game: Game,
    seats: SeatNetwork,
    update: Update,
    plan: EpisodePlan,
    on_policy: bool,
    expected_outcomes: int | None,
    opponent: Policy | None,
    work: GameInProgress,
    random: Random,
) -> tuple[int, int, float, float]:
    """Returns the episodes and moves played, the sum of all players' returns, and the mean |TD error|.

    `on_policy` learns from the moves played after the opening, as Sarsa does, and not from the greedy ones.
    With None for `expected_outcomes` or `opponent`, the code for them is not compiled.
    """
    turns, targets = seats.net.turns, work.targets
    episodes = moves = updates = 0
    score = errors = 0.0
    while may_begin(episodes, plan, update, work.stop):
        state, opening, own_seat = game.start(random), plan.opening(random), random.below(turns.players)
        epsilon, learning_rate = plan.epsilon(episodes), plan.learning_rate(episodes) / seats.net.lookups
        length = waiting = 0
        ends = False
        while not ends:
            pick, mover, cuts_trace = 0, 0, False
            if game.over(state):
                ends = True
                for player in range(turns.players):
                    targets[player] = turns.payoff(game, state, player)
                    score += targets[player]
            else:
                mover = seats.net.turns.mover(game, state, 0)
                count, best = _rate(game, seats, work, state, mover)
                pick = _explore(work, count, best, random) if length < opening or random.uniform() < epsilon else best
                if opponent is not None and mover != own_seat:
                    pick = int(np.argmax(work.actions == opponent.choose(game, state, random)))
                ends = length == plan.max_moves or work.options[pick]["solved"] != 0
                cuts_trace = pick != best and (length < opening or not on_policy)
                if ends or waiting == MOST_WAITING or cuts_trace:
                    targets.fill(0)
                    _add_q(game, seats, work, state, best, plan.discount, targets)
                if ends and length < plan.max_moves:
                    length += 1
                    score += work.options[pick]["q"]
            if ends or waiting == MOST_WAITING:
                errors += _learn(seats, update, work, waiting, learning_rate)
                updates, waiting = updates + waiting * turns.players, 0
            if not ends:
                after, reward = game.play(state, work.actions[pick])
                _record(seats, work, waiting, pick, reward, mover, cuts_trace)
                if expected_outcomes is None:
                    state = game.sample_outcome(after, random)
                else:
                    luck = work.transitions[waiting]["luck"]
                    state = _draw(game, seats, work, luck, after, expected_outcomes, random)
                length, waiting, score = length + 1, waiting + 1, score + reward
        episodes, moves = episodes + 1, moves + length
    return episodes, moves, score, errors / max(updates, 1)


@inline
def _learn(seats: SeatNetwork, update: Update, work: GameInProgress, waiting: int, learning_rate: float) -> float:
    """Watkins's Q(lambda) for each player, backward through the waiting moves. Returns the sum of the |TD errors|."""
    net, td_lambda, errors = seats.net, _F(update.td_lambda), _F(0)
    for player in range(seats.net.turns.players):
        td_target = work.targets[player]
        for at in range(waiting - 1, -1, -1):
            transition, total = work.transitions[at], seats.total(work.transition_rows, at * net.width(), player)
            value = net.activation(total)

            td_target -= transition["luck"][player]
            td_error = td_target - value
            total += update.apply(net, seats.rows, 0, td_error, net.slope(value), learning_rate)
            errors += abs(td_error)

            # An exploring move cuts the trace: the move before it learns from the greedy move instead.
            reward = _F(seats.net.turns.reward_to(player, transition["mover"], transition["reward"]))
            lambda_return = reward + td_lambda * td_target + (_F(1) - td_lambda) * net.activation(total)
            td_target = transition["max_q"][player] if transition["explored"] else _F(net.discount) * lambda_return
    return errors


@inline
def _rate(game: Game, seats: SeatNetwork, work: GameInProgress, state: State, mover: int) -> tuple[int, int]:
    """Fills in the mover's Q of each legal move. Returns their number, and the best."""
    net, count, best = seats.net, game.legal(state, work.actions), 0
    for i in range(count):
        after, reward = game.play(state, work.actions[i])
        option = work.options[i]
        option["solved"], option["q"] = seats.known_q(game, after, reward, mover, mover)
        if not option["solved"]:
            store_vector(work.option_rows, i * net.width(), seats.locate(game, after))
            net.prefetch(work.option_rows, i * net.width())
    for i in range(count):
        option = work.options[i]
        if not option["solved"]:
            option["q"] += net.activation(seats.total(work.option_rows, i * net.width(), mover))
        if option["q"] > work.options[best]["q"]:
            best = i
    return count, best


@inline
def _add_q(
    game: Game, seats: SeatNetwork, work: GameInProgress, state: State, option: int, weight: float, sums: np.ndarray
) -> None:
    """Adds what a move that has just been rated is worth to each player, times `weight`, to `sums`."""
    after, reward = game.play(state, work.actions[option])
    for player in range(seats.net.turns.players):
        solved, q = seats.known_q(game, after, reward, seats.net.turns.mover(game, state, 0), player)
        if not solved:
            q += seats.net.activation(seats.total(work.option_rows, option * seats.net.width(), player))
        sums[player] += weight * q


@inline
def _draw(
    game: Game, seats: SeatNetwork, work: GameInProgress, luck: np.ndarray, after: State, most: int, random: Random
) -> State:
    """Draws chance's outcome. Up to `most` outcomes, it notes by how much that one beats their mean for each player.

    This `luck` is a control variate: taking it out of the return removes chance's noise and leaves the mean as it was.
    """
    luck.fill(0)
    outcomes = game.outcomes(after)
    if not 1 < outcomes <= most:
        return game.sample_outcome(after, random)
    left, drawn = random.uniform(), after
    for number in range(outcomes):
        state, probability = game.outcome(after, number)
        came = left >= 0 and (left < probability or number == outcomes - 1)
        left, drawn = left - probability, state if came else drawn
        if game.over(state):
            for player in range(seats.net.turns.players):
                luck[player] += (came - probability) * seats.net.turns.payoff(game, state, player)
            continue
        best = _rate(game, seats, work, state, seats.net.turns.mover(game, state, 0))[1]
        _add_q(game, seats, work, state, best, (came - probability) * seats.net.discount, luck)
    return drawn


@inline
def _explore(work: GameInProgress, count: int, best: int, random: Random) -> int:
    """A random move among those whose value the game does not know, since the others have nothing to teach."""
    pick, unsolved = best, 0
    for i in range(count):
        if not work.options[i]["solved"]:
            unsolved += 1
            if random.below(unsolved) == 0:
                pick = i
    return pick


@inline
def _record(
    seats: SeatNetwork, work: GameInProgress, at: int, pick: int, reward: float, mover: int, explored: bool
) -> None:
    transition = work.transitions[at]
    transition["reward"], transition["mover"], transition["explored"] = reward, mover, explored
    for player in range(seats.net.turns.players if explored else 0):
        transition["max_q"][player] = work.targets[player]
    rows = load_vector(work.option_rows, pick * seats.net.width(), seats.net.blocks)
    store_vector(work.transition_rows, at * seats.net.width(), rows)
