"""Ludo for five, with two pawns each on a ring of 30 squares. It is a game for many, with chance and captures.

A 6 brings a pawn into play and earns another throw. Landing on another player's pawn sends it back. After one round a
pawn is home, and the first player with all pawns home wins.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game, mix

PLAYERS, PAWNS, RING = 5, 2, 30
HOME, PASS = RING + 1, PAWNS
TURN, DIE = PLAYERS * PAWNS, PLAYERS * PAWNS + 1
"""A state is an array: how far each pawn has come, from 0 for waiting, and then the mover and the die, or 0."""


@game
class Ludo(NamedTuple):
    def facts(self) -> Facts:
        return Facts("ludo", players=PLAYERS, actions=PAWNS, chance=True, cells=(HOME + 1,) * TURN)

    def start(self, random: Random) -> np.ndarray:
        state = np.zeros(DIE + 1, np.int8)
        state[DIE] = 1 + random.below(6)
        return state

    def current_player(self, state: np.ndarray) -> int:
        return int(state[TURN])

    def has_won(self, state: np.ndarray, player: int) -> bool:
        return state[PAWNS * player] == HOME  # A player's pawns are kept in order, the hindmost first.

    def over(self, state: np.ndarray) -> bool:
        return self.has_won(state, int(state[TURN]))

    def payoff(self, state: np.ndarray, player: int) -> float:
        return 1.0 if self.has_won(state, player) else 0.0

    def legal(self, state: np.ndarray, actions: np.ndarray) -> int:
        if self.over(state):
            return 0
        actions[0], count, first = PASS, 0, PAWNS * state[TURN]
        for pawn in range(PAWNS):
            at = state[first + pawn]
            if at < HOME and (at or state[DIE] == 6) and not (pawn and at == state[first + pawn - 1]):
                actions[count] = pawn
                count += 1
        return max(count, 1)

    def play(self, state: np.ndarray, action: int) -> tuple[np.ndarray, float]:
        after, mover = state.copy(), int(state[TURN])
        if action != PASS:
            pawn = PAWNS * mover + action
            after[pawn] = to = min(state[pawn] + state[DIE], HOME) if state[pawn] else 1
            for other in range(TURN if to < HOME else 0):
                lead = (other // PAWNS - mover) * RING // PLAYERS
                if lead and 0 < after[other] < HOME and (after[other] + lead - to) % RING == 0:
                    after[other] = 0
            for _ in range(PAWNS - 1):
                for at in range(1, TURN):
                    if at % PAWNS and after[at] < after[at - 1]:
                        after[at], after[at - 1] = after[at - 1], after[at]
        if state[DIE] != 6 and not self.has_won(after, mover):
            after[TURN] = (mover + 1) % PLAYERS
        after[DIE] = 0
        return after, 0.0

    def outcomes(self, after: np.ndarray) -> int:
        return 1 if after[DIE] or self.over(after) else 6

    def outcome(self, after: np.ndarray, number: int) -> tuple[np.ndarray, float]:
        if self.outcomes(after) == 1:
            return after, 1.0
        state = after.copy()
        state[DIE] = number + 1
        return state, 1 / 6

    def key(self, state: np.ndarray) -> int:
        key = 0
        for number in state:
            key = mix(key ^ int(number))
        return key

    def cell(self, state: np.ndarray, number: int) -> int:
        return int(state[number])

    def parse(self, text: str) -> np.ndarray:
        *pawns, turn, die = map(int, text.split(","))
        if len(pawns) != TURN or not (0 <= min(pawns) <= max(pawns) <= HOME and 0 <= turn < PLAYERS and 0 <= die <= 6):
            raise InputError(f"write {TURN} numbers up to {HOME}, the mover and the die")
        return np.array([*np.sort(np.reshape(pawns, (PLAYERS, PAWNS))).ravel(), turn, die], np.int8)

    def show(self, state: np.ndarray) -> str:
        return ",".join(map(str, state))
