"""Q-learning: each move learns from the best move of the next position, whatever is played there."""

from pydantic import Field

from qarena.learning.kit import Blend, Step, TabularAlgorithm


class OneStepQLearning(TabularAlgorithm):
    q = Blend()
    halving_visits: int = Field(0, ge=0)
    """A row's learning rate has halved after this many visits, and then falls like 1 / visits. 0 keeps it fixed."""

    def update(self, step: Step) -> None:
        alpha = self.learning_rate
        if self.halving_visits:
            alpha *= self.halving_visits / (self.halving_visits + self.visits[step.row])
        td_target = step.reward + step.discount * self.q.max(step.next_rows)
        self.q.learn(step.row, alpha, td_target - self.q[step.row])
