"""Prioritized sweeping: it updates the moves whose values are furthest off, and works backward from each change."""

from pydantic import Field

from qarena.learning.kit import Blend, Model, PriorityQueue, Step, TabularAlgorithm


class PrioritizedSweeping(TabularAlgorithm):
    q = Blend()
    model = Model("model_size")
    queue = PriorityQueue("model_size")
    learning_rate = 1.0  # An update takes the mean over all known outcomes, so there is no noise to average out.
    planning_steps: int = Field(5, ge=1, le=10_000)
    """The most updates for each real move."""
    threshold: float = Field(1e-6, ge=0)
    """A move whose value is off by no more than this is left as it is."""
    model_size: int = Field(100_000, ge=1)

    def update(self, step: Step) -> None:
        self.model.add(step)
        self.consider(step.row)
        for _ in range(self.planning_steps):
            if self.queue.size() == 0:
                break
            row = self.queue.pop()
            self.q.learn(row, self.learning_rate, self.td_error(row))
            for earlier in self.model.predecessors(row):
                self.consider(earlier)

    def consider(self, row: int) -> None:
        priority = abs(self.td_error(row))
        if priority > self.threshold:
            self.queue.push(row, priority)

    def td_error(self, row: int) -> float:
        error = 0.0
        for move in self.model.outcomes(row):
            error += move.probability * (move.reward + move.discount * self.q.max(move.next_rows) - self.q[row])
        return error
