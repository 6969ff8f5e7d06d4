"""Tiny games with `current_player` and `payoff`, and their exact values by max^n."""

from functools import cache
from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, game

TRIO, OCTET, DICE = f"{__file__}:Trio", f"{__file__}:Octet", f"{__file__}:Dice"


@game
class Trio(NamedTuple):
    """Players take 1 to 3 sticks in turn, and taking 3 skips the next player. A state is (sticks, turn).

    Taking 2 costs a little. The last stick pays its taker 1, the next player 0.4 and the others nothing. No two moves
    of a position are worth the same, so max^n has one answer.
    """

    players: int = 3
    sticks: int = 11

    def facts(self):
        return Facts("trio", players=self.players, actions=3, cells=(self.sticks + 1, self.players))

    def start(self, random):
        return self.sticks, 0

    def current_player(self, state):
        return state[1]

    def over(self, state):
        return state[0] == 0

    def legal(self, state, actions):
        for i in range(min(state[0], 3)):
            actions[i] = i + 1
        return min(state[0], 3)

    def play(self, state, action):
        left, turn = state[0] - action, state[1]
        if left:
            turn = (turn + (2 if action == 3 else 1)) % self.players
        return (left, turn), -0.07 if action == 2 else -0.03 if action == 3 else 0.0

    def payoff(self, state, player):
        return 1.0 if player == state[1] else 0.4 if player == (state[1] + 1) % self.players else 0.0

    def key(self, state):
        return 8 * state[0] + state[1]

    def cell(self, state, number):
        return state[number]

    def show(self, state):
        return f"{state[0]},{state[1]}"

    def parse(self, text):
        sticks, turn = map(int, text.split(","))
        if not (0 <= sticks <= self.sticks and 0 <= turn < self.players):
            raise InputError(f"write the sticks and the turn, like {self.sticks},0")
        return sticks, turn


@game
class Octet(Trio):
    """The same for eight. Its mover is a byte, as in a game that keeps its state in a small array."""

    _field_defaults = {"players": 8, "sticks": 20}  # noqa: RUF012

    def __new__(cls, players=8, sticks=20):
        return super().__new__(cls, players, sticks)

    def current_player(self, state):
        return np.int8(state[1])


@game
class Dice(NamedTuple):
    """A race for two. A state is (first's steps, second's steps, turn, whether the die is in the air).

    `walk` goes one step and passes the turn. `roll` goes two steps and keeps the turn with probability 0.4, and else
    only passes it. So chance decides who moves, and may end the game. The winner gets 1 and the loser -1.
    """

    goal: int = 5

    def facts(self):
        return Facts("dice", players=2, actions=2, chance=True)

    def start(self, random):
        return 0, 0, 0, 0

    def current_player(self, state):
        return state[2]

    def over(self, state):
        return max(state[0], state[1]) >= self.goal

    def legal(self, state, actions):
        actions[0], actions[1] = 0, 1
        return 0 if self.over(state) else 2

    def play(self, state, action):
        first, second, turn, _ = state
        return (first, second, turn, 1) if action else (first + 1 - turn, second + turn, 1 - turn, 0), 0.0

    def outcomes(self, after):
        return 1 + after[3]

    def outcome(self, after, number):
        first, second, turn, rolling = after
        if not rolling:
            return after, 1.0
        if number:
            return (first + 2 - 2 * turn, second + 2 * turn, turn, 0), 0.4
        return (first, second, 1 - turn, 0), 0.6

    def payoff(self, state, player):
        return 1.0 if state[player] >= self.goal else -1.0

    def key(self, state):
        return state[0] << 16 | state[1] << 2 | state[2] << 1 | state[3]

    def name_action(self, state, action):
        return ("walk", "roll")[action]

    def show(self, state):
        return ",".join(map(str, state))

    def parse(self, text):
        first, second, turn, rolling = map(int, text.split(","))
        if not (0 <= min(first, second) <= max(first, second) <= self.goal + 1 and {turn, rolling} <= {0, 1}):
            raise InputError("write both players' steps, the turn and 0, like 2,1,0,0")
        return first, second, turn, rolling


@game
class DiceWithCells(Dice):
    def facts(self):
        return Facts("dice", players=2, actions=2, chance=True, cells=(self.goal + 2, self.goal + 2, 2, 2))

    def cell(self, state, number):
        return state[number]


@cache
def max_n(game, sweeps=100):
    """For each open position that can arise, each action's value to each player, by value iteration in Python."""
    players, buffer = range(game.facts().players), [0] * (game.facts().actions + 1)
    moves, waiting = {}, [game.start(None)]
    while waiting:
        if (state := waiting.pop()) not in moves and not game.over(state):
            moves[state] = {}
            for action in buffer[: game.legal(state, buffer)]:
                after, reward = game.play(state, action)
                outcomes = [game.outcome(after, number) for number in range(game.outcomes(after))]
                moves[state][action] = reward, outcomes
                waiting += [outcome for outcome, _ in outcomes]
    q = {state: {action: [0.0 for _ in players] for action in actions} for state, actions in moves.items()}

    def value(state, player):
        if game.over(state):
            return game.payoff(state, player)
        return max(q[state].values(), key=lambda values: values[game.current_player(state)])[player]

    for _ in range(sweeps):
        for state, actions in moves.items():
            for action, (reward, outcomes) in actions.items():
                q[state][action] = [
                    reward * (player == game.current_player(state)) + sum(p * value(one, player) for one, p in outcomes)
                    for player in players
                ]
    return q
