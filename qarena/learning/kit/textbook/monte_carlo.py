"""Every-visit Monte Carlo control, on-policy: a move is worth the mean of the returns that have followed it."""

from qarena.learning.kit import Mean, Step, TabularAlgorithm


class MonteCarlo(TabularAlgorithm):
    q = Mean()

    def update(self, step: Step) -> None:
        if not step.last:
            return
        episode_return = self.q[step.next_row]  # This counts only if the episode was truncated.
        for t in range(step.t, -1, -1):
            past = step.at(t)
            episode_return = past.reward + past.discount * episode_return
            self.q.add(past.row, episode_return)
