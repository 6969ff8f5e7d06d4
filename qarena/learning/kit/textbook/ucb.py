"""Q-learning that explores by UCB1: it tries each move once, and then the move with the highest upper bound."""

import math

import numpy as np
from pydantic import Field

from qarena.learning.kit import argmax
from qarena.learning.kit.textbook.q_learning import OneStepQLearning


class UpperConfidenceBound(OneStepQLearning):
    epsilon = 0.0
    exploration: float = Field(1.0, ge=0)
    """The weight of the bonus, in the game's own rewards."""

    def choose(self, rows: np.ndarray, values: np.ndarray) -> int:
        if self.random.uniform() < self.epsilon:
            return self.random.below(len(rows))
        log_total = math.log(max(self.visits.sum(rows), 1))
        for i in range(len(rows)):
            visits = self.visits[rows[i]]
            values[i] += self.exploration * math.sqrt(log_total / visits) if visits else math.inf
        return argmax(values, self.random)
