"""Expected Sarsa: each move learns from the mean of Sarsa's target over the epsilon-greedy choice of the next move."""

from qarena.learning.kit import Blend, Step, TabularAlgorithm


class ExpectedSarsa(TabularAlgorithm):
    q = Blend()

    def update(self, step: Step) -> None:
        expected = (1 - self.epsilon) * self.q.max(step.next_rows) + self.epsilon * self.q.mean(step.next_rows)
        td_target = step.reward + step.discount * expected
        self.q.learn(step.row, self.learning_rate, td_target - self.q[step.row])
