"""Dyna-Q: Q-learning from each real move, and then from some that a model of the moves so far makes up."""

from pydantic import Field

from qarena.learning.kit import Blend, Model, Step, TabularAlgorithm, Transition


class DynaQ(TabularAlgorithm):
    q = Blend()
    model = Model("model_size")
    planning_steps: int = Field(5, ge=0, le=10_000)
    """The simulated moves for each real one. With 0 this is Q-learning."""
    model_size: int = Field(100_000, ge=1)

    def update(self, step: Step) -> None:
        self.learn_from(step)
        self.model.add(step)
        for _ in range(self.planning_steps):
            self.learn_from(self.model.sample())

    def learn_from(self, move: Step | Transition) -> None:
        td_target = move.reward + move.discount * self.q.max(move.next_rows)
        self.q.learn(move.row, self.learning_rate, td_target - self.q[move.row])
