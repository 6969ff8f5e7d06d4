"""Plays games against itself, and writes each position into the replay buffer with its lambda-return.

Whoever moves chooses by their own value, and every player's value is learned (max^n). With `best` and `played` for the
values of those two moves in the next position, and G for the return of the move played there, a move's target is

    what is paid on the way + discount * (best + lambda * (G - played))

Taking `played` out of the return keeps an exploring move from counting against the moves before it.

With hidden cards, another player's view lacks the cards that decide a move's worth. So lambda is 1 across the others'
turns, and a target rests on its player's own next decision, or on the final return.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.random import Random
from qarena.games.contract import MAX_PLAYERS, Game, State
from qarena.games.stepping import as_transition
from qarena.learning.episodes import EpisodePlan
from qarena.learning.network.replay import Replay
from qarena.search.policy import softmax_draw

STRETCH = 512
"""A longer game is learned from in stretches of so many moves."""
STEP = np.dtype([("slot", "i8")] + [(name, "f8", (MAX_PLAYERS,)) for name in ("trace", "best", "played", "paid")])
"""`played` leaves out the reward that its option lists, and `paid` holds all other rewards up to the next position."""


class Exploration(NamedTuple):
    td_lambda: float
    temperature: float
    """Exploring moves are drawn by their values, at this temperature."""


@kernel
def play(
    game: Game,
    net: Any,
    plan: EpisodePlan,
    how: Exploration,
    most_moves: int,
    steps: np.ndarray,
    replay: Replay,
    random: Random,
) -> tuple[int, int, float]:
    """Plays whole episodes until `most_moves` are made. Returns the episodes, the moves and a lone player's score."""
    turns, episodes, moves, score = net.turns, 0, 0, 0.0
    while episodes < plan.episodes and moves < most_moves:
        state, opening, epsilon = game.start(random), plan.opening(random), plan.epsilon(episodes)
        length, waiting, limit, ends = 0, 0, plan.max_moves, False
        while not ends:
            step, mover, pick, ends = steps[waiting], 0, 0, game.over(state)
            if ends:
                step["best"][:] = 0
            else:
                mover = turns.mover(game, state, length)
                count = net.rate(game, state, mover)
                pick = best = _best(net.scores, count)
                if length < opening:
                    pick = random.below(count)
                elif random.uniform() < epsilon:
                    pick = softmax_draw(net.scores, count, how.temperature, random)
                pick = best if net.options[pick]["solved"] else pick  # Such a move has nothing to teach.
                for player in range(turns.players):
                    step["trace"][player] = how.td_lambda * (length >= opening) if net.knows_for(player, mover) else 1.0
                _note_values(game, net, state, best, pick, mover, step)
                ends = length >= limit or net.options[pick]["solved"]
                if ends and length < limit:
                    length, score = length + 1, score + net.scores[pick]
            if ends or waiting == STRETCH:
                _write_targets(steps, waiting, turns.players, plan.discount, replay)
                steps[0], waiting = steps[waiting], 0
            if not ends:
                step = steps[waiting]
                step["slot"] = _add_sample(net, pick, mover, replay)
                listed = net.options[pick]["reward"]
                state, made, truncated = _advance(game, net, state, pick, mover, step["paid"], random)
                length, waiting, score = length + made, waiting + 1, score + listed + step["paid"][0]
                limit = length if truncated else limit
        episodes, moves = episodes + 1, moves + length
    return episodes, moves, score


@inline
def _best(scores: np.ndarray, count: int) -> int:
    best, top = 0, scores[0]
    for i in range(1, count):
        best, top = (i, scores[i]) if scores[i] > top else (best, top)
    return best


@inline
def _note_values(game: Game, net: Any, state: State, best: int, pick: int, mover: int, step: Any) -> None:
    for option in range(1 + (pick != best)):  # As a loop, the long call is compiled only once.
        net.value_option(game, state, pick if option else best, mover, step["played"] if option else step["best"])
    for player in range(net.turns.players):
        value = step["best"][player] if pick == best else step["played"][player]
        step["played"][player] = value - net.turns.reward_to(player, mover, net.options[pick]["reward"])


@inline
def _add_sample(net: Any, option: int, mover: int, replay: Replay) -> int:
    slot = replay.added[0] & len(replay.samples) - 1
    replay.added[0] += 1
    net.describe(option, mover, replay.samples[slot], replay.rows[slot])
    return slot


@inline
def _advance(
    game: Game, net: Any, state: State, option: int, mover: int, paid: np.ndarray, random: Random
) -> tuple[State, int, bool]:
    """The position after an option and chance, how many moves that took, and whether the episode was cut short."""
    after, reward, moves = net.follow(game, state, option)
    following = after if game.over(after) else game.sample_outcome(after, random)
    for player in range(net.turns.players):
        payoff = net.turns.payoff(game, following, player) if game.over(following) else 0.0
        paid[player] = net.turns.reward_to(player, mover, reward) + payoff
    following, paid[0], truncated = as_transition(game, following, paid[0])
    return following, moves, truncated


@inline
def _write_targets(steps: np.ndarray, waiting: int, players: int, discount: float, replay: Replay) -> None:
    """Goes backward from the position after the waiting moves, of which only `best` counts."""
    for player in range(players):
        onward = steps[waiting]["best"][player]
        for at in range(waiting - 1, -1, -1):
            step = steps[at]
            replay.samples[step["slot"]]["targets"][player] = target = step["paid"][player] + discount * onward
            onward = step["best"][player] + step["trace"][player] * (target - step["played"][player])
