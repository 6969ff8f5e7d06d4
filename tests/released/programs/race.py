"""A user's games, written against commit a099bb6. Two players add 1 or 2 to a total, and whoever reaches 7 wins."""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, game

GOAL = 7


@game
class Race(NamedTuple):
    """It defines none of the methods that were later renamed, but calls the default of each."""

    def facts(self):
        return Facts("race", players=2, actions=2)

    def start(self, random):
        return self.sample_outcome(0, random)

    def over(self, total):
        return total == GOAL

    def legal(self, total, actions):
        count = 0 if self.known_value(total)[0] else min(2, GOAL - total)
        for i in range(count):
            actions[i] = i + 1
        return count

    def play(self, total, action):
        after = total + action
        return after, self.shaped_reward(
            total, action, 1.0 if after == GOAL else self.heuristic_value(after), after, np.zeros(1)
        )[0]

    def key(self, total):
        return self.apply_symmetry(total, 0)

    def parse(self, text):
        total = int(text)
        if not 0 <= total <= GOAL:
            raise InputError(f"a total is from 0 to {GOAL}")
        return total

    def show(self, total):
        return str(total)

    def name_action(self, total, action):
        return (
            self.append_move(str(total), total, action)
            or f"{action}{'!' if self.move_heuristic(total, action) else ''}"
        )


@game
class Wager(NamedTuple):
    """The same race, with helpers whose names later became part of the contract, with other arguments."""

    def facts(self):
        return Facts("wager", players=2, actions=2)

    def start(self, random):
        return 0

    def over(self, total):
        return total == GOAL

    def legal(self, total, actions):
        actions[0], actions[1] = 1, 2
        return min(2, GOAL - total)

    def play(self, total, action):
        return total + action, self.payoff(total + action)

    def key(self, total):
        return total

    def parse(self, text):
        return [str(total) for total in range(GOAL + 1)].index(text)

    def show(self, total):
        return str(total)

    def payoff(self, total):
        return 1.0 if total == GOAL else 0.0

    def current_player(self, names, moves):
        return names[moves % 2]
