"""OpenSpiel's Liar's Dice for two players with a die each, as a compiled game, so that sampling is quick to measure.

A state is the two dice and a set of bits. Bit 6 * (count - 1) + face - 1 is a bid that has been made, and bit 12 the
call of "liar". Sixes are wild.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, Random, count_ones, game, inline

State = tuple[int, int, int]
CALL, WILD = 12, 5


@inline
def last_bid(bids: int) -> int:
    bid = CALL - 1
    while bid >= 0 and not bids >> bid & 1:
        bid -= 1
    return bid


@game
class LiarsDice(NamedTuple):
    def facts(self) -> Facts:
        return Facts("liars-dice", players=2, actions=CALL + 1)

    def start(self, random: Random) -> State:
        return random.below(6), random.below(6), 0

    def current_player(self, state: State) -> int:
        return count_ones(state[2]) & 1

    def over(self, state: State) -> bool:
        return state[2] >> CALL > 0

    def legal(self, state: State, actions: np.ndarray) -> int:
        first = last_bid(state[2]) + 1
        count = 0 if self.over(state) else CALL - first + (first > 0)
        for at in range(count):
            actions[at] = first + at
        return count

    def play(self, state: State, action: int) -> tuple[State, float]:
        reward = 0.0
        if action == CALL:
            more, face = divmod(last_bid(state[2]), 6)
            shown = (state[0] == face or state[0] == WILD) + (state[1] == face or state[1] == WILD)
            reward = -1.0 if shown > more else 1.0
        return (state[0], state[1], state[2] | 1 << action), reward

    def key(self, state: State) -> int:
        return state[0] + 6 * state[1] + 36 * state[2]

    def view(self, state: State, player: int) -> int:
        return state[player] + 6 * state[2]

    def parse(self, text: str) -> State:
        first, second, bids = map(int, text.split(","))
        if not (0 <= first < 6 and 0 <= second < 6 and 0 <= bids < 2 << CALL and bids != 1 << CALL):
            raise ValueError
        return first, second, bids

    def show(self, state: State) -> str:
        return ",".join(map(str, state))
