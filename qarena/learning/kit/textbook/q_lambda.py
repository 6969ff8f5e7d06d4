"""Watkins's Q(lambda) in its forward view: when an episode has ended, each move learns from its lambda-return."""

from pydantic import Field

from qarena.learning.kit import Blend, Step, TabularAlgorithm


class QLambda(TabularAlgorithm):
    q = Blend()
    td_lambda: float = Field(0.8, ge=0, le=1)

    def update(self, step: Step) -> None:
        if not step.last:
            return
        lambda_return = 0.0
        for t in range(step.t, -1, -1):
            past = step.at(t)
            weight = self.td_lambda if past.next_greedy and not past.last else 0.0  # Exploring cuts the return short.
            future = (1 - weight) * self.q.max(past.next_rows) + weight * lambda_return
            lambda_return = past.reward + past.discount * future
            self.q.learn(past.row, self.learning_rate, lambda_return - self.q[past.row])
