"""Plays one game to its end: in compiled code where there are at most two different players and neither searches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel, subroutine
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.search.policy import Policy, choose_move

MAX_MOVES = 100_000
_HOPELESS = -5000
"""A position that is known to be worth less than this is a dead end."""
_RETURNS = 16
"""A player who comes back to one position this often is going in circles."""

Chooser = Policy | Callable[[State, Random], int]
"""Picks a move, and may break ties by the random numbers."""


class Playout(NamedTuple):
    actions: np.ndarray
    scores: list[float]
    """Each seat's rewards and, if the game is over, its payoff."""
    end: State


def choose(rules: Rules, chooser: Chooser, state: State, ties: Random) -> int:
    return choose_move(rules.game, chooser, state, ties) if isinstance(chooser, Policy) else chooser(state, ties)


def play_out(
    rules: Rules, seats: Sequence[Chooser], state: State, chance: Random, ties: Random, ply: int = 0
) -> Playout:
    """`chance` serves the game and `ties` the players, so that one's draws do not shift the other's.

    `ply` moves have led to `state`. A game with `give_up_after` is also left once it is `hopeless`.
    """
    first, second, firsts, in_kernel = seats[0], seats[0], 0, True
    for at, seat in enumerate(seats):
        if seat is first:
            firsts |= 1 << at
        else:
            second, in_kernel = seat, in_kernel and (second is first or second is seat)
    gives_up = rules.definition.give_up_after is not None
    actions, scores = np.empty(rules.definition.give_up_after or MAX_MOVES, np.int64), np.zeros(len(seats))
    with Watch(rules.facts.name, actions, getattr(first, "scores", None), getattr(second, "scores", None)):
        if in_kernel and isinstance(first, Policy) and isinstance(second, Policy):
            moves, state = _play_out(
                rules.game, first, second, firsts, state, ply, chance, ties, actions, scores, gives_up
            )
        else:
            moves, watch = 0, np.zeros(2, np.int64)
            while moves < len(actions) and rules.legal(state):
                if gives_up and hopeless(rules.game, state, moves, watch):
                    break
                mover = rules.mover(state, ply + moves)
                action = actions[moves] = choose(rules, seats[mover], state, ties)
                state, reward = advance(rules, state, action, chance)
                if reward:
                    scores += rules.rewards(mover, reward)
                moves += 1
        if rules.names_mover and not rules.legal(state):
            scores += rules.payoffs(state)
    return Playout(actions[:moves].copy(), scores.tolist(), state)


def random_walk(rules: Rules, state: State, length: int, random: Random, chance: Random) -> tuple[Playout, bool]:
    """Up to `length` random moves from the start, and whether the game is still open. Scores leave out payoffs."""
    actions, scores = np.empty(length, np.int64), np.zeros(rules.facts.players)
    with Watch(rules.facts.name):
        moves, state, is_open = _random_walk(
            rules.game, rules.turns, state, random, chance, rules.action_buffer(), actions, scores
        )
    return Playout(actions[:moves], scores.tolist(), state), is_open


def random_game_length(rules: Rules) -> int:
    """The mean number of moves in a few random games. Each is cut off at 1,000."""
    random = seeded(0)
    walks = [random_walk(rules, draw_start(rules, random), 1000, random, random)[0] for _ in range(5)]
    return max(1, sum(len(walk.actions) for walk in walks) // len(walks))


def draw_start(rules: Rules, chance: Random) -> State:
    with Watch(rules.facts.name):
        return rules.start(chance)


def advance(rules: Rules, state: State, action: int, chance: Random) -> tuple[State, float]:
    """The position in which the next move is made, and the mover's reward."""
    after, reward = rules.play(state, action)
    return rules.sample_outcome(after, chance), reward


def move_names(rules: Rules, state: State, actions: np.ndarray, chance: Random) -> list[str]:
    return list(map(rules.game.name_action, _positions(rules.game, state, actions, chance), actions.tolist()))


@kernel
def hopeless(game: Game, state: State, moves: int, watch: np.ndarray) -> bool:
    """Whether play is at a dead end or in a circle.

    `watch` starts as two zeros, and holds a position's key and the returns to it.
    """
    key = game.key(state)
    if moves & moves - 1 == 0:  # As in Brent's cycle detection, the watched position changes ever more rarely.
        watch[0], watch[1] = key, 0
    watch[1] += key == watch[0]
    known, value = game.known_value(state)
    return watch[1] > _RETURNS or (known and value < _HOPELESS)


_choose_move, _hopeless = subroutine(choose_move), subroutine(hopeless)


@inline
def _advance(game: Game, state: State, action: int, chance: Random) -> tuple[State, float]:
    after, reward = game.play(state, action)
    return after if game.over(after) else game.sample_outcome(after, chance), reward


@inline
def _pay(turns: Turns, scores: np.ndarray, mover: int, reward: float) -> None:
    for player in range(turns.players if reward else 0):
        scores[player] += turns.reward_to(player, mover, reward)


@kernel
def _random_walk(
    game: Game,
    turns: Turns,
    state: State,
    random: Random,
    chance: Random,
    legal: np.ndarray,
    actions: np.ndarray,
    scores: np.ndarray,
) -> tuple[int, State, bool]:
    moves = 0
    while moves < len(actions) and not game.over(state):
        mover, actions[moves] = turns.mover(game, state, moves), legal[random.below(game.legal(state, legal))]
        state, reward = _advance(game, state, actions[moves], chance)
        _pay(turns, scores, mover, reward)
        moves += 1
    return moves, state, not game.over(state)


@kernel
def _positions(game: Game, state: State, actions: np.ndarray, chance: Random) -> list[State]:
    states = [state]
    for action in actions:
        states.append(_advance(game, states[-1], action, chance)[0])
    return states


@kernel
def _play_out(
    game: Game,
    first: Policy,
    second: Policy,
    firsts: int,
    state: State,
    ply: int,
    chance: Random,
    ties: Random,
    actions: np.ndarray,
    scores: np.ndarray,
    gives_up: bool,
) -> tuple[int, State]:
    """`firsts` has a bit set for each seat that `first` takes, and `second` takes the others."""
    # With a literal 0 for `moves`, Numba would compile `hopeless` twice.
    turns, moves, watch = first.turns, int(np.int64(0)), np.zeros(2, np.int64)
    while moves < len(actions) and not game.over(state) and not (gives_up and _hopeless(game, state, moves, watch)):
        mover = turns.mover(game, state, ply + moves)
        if firsts >> mover & 1:
            actions[moves] = _choose_move(game, first, state, ties)
        else:
            actions[moves] = _choose_move(game, second, state, ties)
        state, reward = _advance(game, state, actions[moves], chance)
        _pay(turns, scores, mover, reward)
        moves += 1
    return moves, state
