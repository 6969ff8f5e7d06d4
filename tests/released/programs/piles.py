"""A user's game, written against commit a099bb6.

Two players take one or two stones from either of two piles, and whoever takes the last wins. After a move, the wind
may blow a stone off each pile of more than two.
"""

from typing import NamedTuple

from qarena.games.kit import Facts, InputError, game, inline

WIND = 0.25
MOVES = ("a1", "a2", "b1", "b2")
# The option `flaw` spoils one method, so that a test can tell that qarena calls it in place of a default.
KNOWN, ESTIMATE, PREFERENCE, IMAGE, ROLL = range(1, 6)


@inline
def blown(piles):
    return piles[0] - int(piles[0] > 2), piles[1] - int(piles[1] > 2)


@game
class Piles(NamedTuple):
    """It defines every optional method that was later renamed, and calls each from another method."""

    size: int = 5
    flaw: int = 0

    def facts(self):
        return Facts("piles", players=2, actions=4, chance=True, symmetries=2, rewards=self.options("bonus", 0.0))

    def start(self, random):
        return self.size, self.size

    def over(self, piles):
        return piles[0] + piles[1] == 0

    def legal(self, piles, actions):
        count = 0
        for action in range(4):
            if piles[action // 2] > action % 2:
                actions[count] = action
                count += 1
        return count

    def play(self, piles, action):
        taken = action % 2 + 1
        after = (piles[0] - taken, piles[1]) if action < 2 else (piles[0], piles[1] - taken)
        return after, 1.0 if self.over(after) else 0.0

    def key(self, piles):
        return piles[0] * self.levels(1, 99) + self.apply_symmetry(piles, 0)[1]

    def parse(self, text):
        sizes, *moves = text.split()
        a, b = map(int, sizes.split(","))
        for move in moves:
            (a, b), _ = self.play((a, b), MOVES.index(move))
        if not (0 <= a <= self.size and 0 <= b <= self.size):
            raise InputError(f"a pile has from 0 to {self.size} stones")
        return a, b

    def show(self, piles):
        return self.presets(piles[0], piles[1], ",")

    def name_action(self, piles, action):
        return self.append_move("", piles, action).split()[-1]

    def append_move(self, position, piles, action):
        return f"{position} {MOVES[action]}"

    def outcomes(self, after):
        return 2

    def outcome(self, after, number):
        return (blown(after), WIND) if number else (after, 1 - WIND)

    def sample_outcome(self, after, random):
        return blown(after) if random.uniform() < WIND or self.flaw == ROLL else after

    def apply_symmetry(self, piles, symmetry):
        if symmetry == 0:
            return piles
        return piles[1], 0 if self.flaw == IMAGE else piles[0]

    def known_value(self, after):
        if self.over(after):
            return self.flaw != KNOWN, 0.0
        if min(after[0], after[1]) == 0 and after[0] + after[1] <= 2:
            return True, 1.0
        return False, 0.0

    def heuristic_value(self, after):
        return 7.0 if self.flaw == ESTIMATE else self.known_value(after)[1] / 2

    def move_heuristic(self, piles, action):
        after, reward = self.play(piles, action)
        return float("inf") if self.flaw == PREFERENCE else reward - self.heuristic_value(after)

    def shaped_reward(self, piles, action, reward, following, rewards):
        return reward + (rewards[0] * min(self.move_heuristic(piles, action), 1.0) if reward else 0.0), False

    # These helpers are the author's own. qarena gave their names no meaning.

    def levels(self, low, high):
        return high - low + 1

    def presets(self, a, b, between):
        return f"{a}{between}{b}"

    def options(self, name, default):
        return {name: default}

    def metrics(self, piles, action, random):
        after, reward = self.play(piles, action)
        following = self.sample_outcome(after, random)
        return self.shaped_reward(piles, action, reward, following, (1.0,))
