"""Sarsa: each move learns from the move that is played next, so its values allow for its own exploring."""

from qarena.learning.kit import Blend, Step, TabularAlgorithm


class Sarsa(TabularAlgorithm):
    q = Blend()

    def update(self, step: Step) -> None:
        td_target = step.reward + step.discount * self.q[step.next_row]
        self.q.learn(step.row, self.learning_rate, td_target - self.q[step.row])
