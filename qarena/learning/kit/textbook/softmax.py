"""Q-learning with softmax (Boltzmann) exploration: the better a move looks, the more often it is played."""

import numpy as np
from pydantic import Field

from qarena.learning.kit import sample_softmax
from qarena.learning.kit.textbook.q_learning import OneStepQLearning


class SoftmaxExploration(OneStepQLearning):
    epsilon = 0.0
    temperature: float = Field(0.2, gt=0)
    """In the game's own rewards: a move that looks worse by this much is played e times less often."""

    def choose(self, rows: np.ndarray, values: np.ndarray) -> int:
        if self.random.uniform() < self.epsilon:
            return self.random.below(len(rows))
        return sample_softmax(values, self.temperature, self.random)
