"""Double Q-learning: one estimate picks the next move and the other values it, which removes maximisation bias."""

from qarena.learning.kit import Blend, Step, TabularAlgorithm


class DoubleQLearning(TabularAlgorithm):
    q1 = Blend()
    q2 = Blend()
    plays_by = ("q1", "q2")

    def update(self, step: Step) -> None:
        learner, judge = (self.q1, self.q2) if self.random.below(2) else (self.q2, self.q1)
        td_target = step.reward + step.discount * judge[learner.argmax(step.next_rows, self.random)]
        learner.learn(step.row, self.learning_rate, td_target - learner[step.row])
