"""n-step Sarsa: each move learns from the next n rewards, and from the value of the move after those."""

from pydantic import Field

from qarena.learning.kit import Blend, Step, TabularAlgorithm


class NStepSarsa(TabularAlgorithm):
    q = Blend()
    n: int = Field(4, ge=1)

    def update(self, step: Step) -> None:
        """The move made n steps ago is due. At the end of the episode, so are all those after it."""
        due = step.t + 1 - self.n
        if due < 0 and not step.last:
            return
        n_step_return = self.q[step.next_row]
        for t in range(step.t, max(due, 0) - 1, -1):
            past = step.at(t)
            n_step_return = past.reward + past.discount * n_step_return
            if t == due or step.last:
                self.q.learn(past.row, self.learning_rate, n_step_return - self.q[past.row])
