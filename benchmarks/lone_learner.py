"""One learner on one thread, which never syncs or evaluates."""

import math
import time

from qarena.learning.algorithm import Progress
from qarena.learning.task import Task
from qarena.play.agent import Agent

_LEAST_EPISODES, _MOST_MOVES = 10, 20e6


class LoneLearner:
    def __init__(self, task: Task, seed: int) -> None:
        self._learner, self._episodes = task.algorithm.learner([seed], 1), 0
        self.agent = Agent(task)
        """It changes as training goes on."""
        self.moves, self.seconds, self._episode_length = 0, 0.0, math.inf

    def train_until(self, moves: float = math.inf, seconds: float = math.inf) -> None:
        """Stops at either total. The seconds are processor time."""
        while self.moves < moves and self.seconds < seconds:
            wanted = min(moves - self.moves, _MOST_MOVES) / 4 / self._episode_length
            episodes, began = max(int(wanted), _LEAST_EPISODES), time.process_time()
            stats = self._learner.train(episodes, seconds - self.seconds, Progress(self._episodes))
            self.seconds += time.process_time() - began
            self._episodes, self.moves = self._episodes + stats.episodes, self.moves + stats.moves
            self._episode_length = max(stats.moves / stats.episodes, 1)
            self.agent.table.apply(self._learner.table.cut().rows())
