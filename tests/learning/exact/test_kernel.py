"""The kernel against a slow implementation on dictionaries that draws the same random numbers."""

from collections import Counter
from dataclasses import dataclass

import pytest

from qarena.core.random import mix, seeded
from tests.learning.helpers import make_task, play

SEED = 5


@dataclass
class Step:
    row: int
    reward: float
    ends: bool
    explored: bool
    other_qs: list[float]
    potential: float


class SlowLearner:
    """Self-play at a game for two without chance."""

    def __init__(self, task):
        self.rules, self.recipe, self.random = task.rules, task.spec.recipe, seeded(SEED)
        self.by_action = self.recipe.rows == "actions"
        self.values, self.sums, self.visits = {}, Counter(), Counter()

    def row(self, state, action):
        game, after = self.rules.game, self.rules.play(state, action)[0]
        if self.by_action:
            return (mix(game.key(state)) + action) % 2**64
        symmetries = range(self.rules.facts.symmetries if self.recipe.symmetry else 1)
        return mix(min(game.key(game.apply_symmetry(after, symmetry)) for symmetry in symmetries)) % 2**64

    def value(self, row):
        if self.recipe.running_mean:
            return (self.recipe.initial + self.sums[row]) / (1 + self.visits[row])
        return self.values.get(row, self.recipe.initial)

    def payoff(self, reward, ends):
        return {1: self.recipe.win, 0: self.recipe.draw, -1: self.recipe.loss}[reward] if ends else 0

    def q(self, row, reward, ends):
        if self.by_action:
            return self.value(row)
        return self.payoff(reward, ends) if ends else self.value(row)

    def greedy(self, qs):
        """The nth of several equal moves replaces the one before it with probability 1/n."""
        best = 0
        for at in range(1, len(qs)):
            if qs[at] > qs[best] or (qs[at] == qs[best] and self.random.below(qs[: at + 1].count(qs[at])) == 0):
                best = at
        return best

    def play(self, epsilon):
        recipe, random, steps = self.recipe, self.random, []
        state = self.rules.start(random)
        opening = random.below(recipe.opening_moves + 1) if random.uniform() < recipe.opening_share else 0
        random.below(2)  # The opponent's seat plays no part in self-play.
        while (actions := self.rules.legal(state)) and len(steps) < recipe.max_moves:
            explore = len(steps) < opening or random.uniform() < epsilon
            played = [(self.row(state, action), *self.rules.play(state, action)) for action in actions]
            moves = [(row, reward, not self.rules.legal(after)) for row, after, reward in played]
            qs = [self.q(*move) for move in moves]
            best = self.greedy(qs)
            pick = random.below(len(qs)) if explore else best
            potential = recipe.potential * self.rules.game.heuristic_value(state)
            steps.append(Step(*moves[pick], qs[pick] < qs[best], qs[:pick] + qs[pick + 1 :], potential))
            state = played[pick][1]
        return steps

    def td_target(self, steps, at):
        """None if the step has nothing to learn from."""
        recipe, step = self.recipe, steps[at]
        gap = 1 if recipe.zero_sum else 2  # Unless the game is zero-sum, each side learns from its own next turn.
        target = self.payoff(step.reward, step.ends) - step.potential if self.by_action else 0
        if at + gap >= len(steps):
            if at + 1 < len(steps):
                target += self.payoff(-steps[-1].reward, steps[-1].ends)
            return target if steps[-1].ends else None
        later = steps[at + gap]
        if later.explored and recipe.after_exploring == "nothing":
            return None
        qs = [
            self.q(later.row, later.reward, later.ends),
            *(later.other_qs if recipe.after_exploring == "best" else ()),
        ]
        return target + recipe.discount * (max(qs) + later.potential) * (-1 if gap == 1 else 1)

    def train(self, episodes):
        for number in range(episodes):
            steps = self.play(self.recipe.epsilons.at(number))
            for at in reversed(range(len(steps))):
                row, td_target = steps[at].row, self.td_target(steps, at)
                value = self.value(row)
                td_target = value if td_target is None else td_target
                self.values[row] = value + self.recipe.learning_rates.at(number) * (td_target - value)
                self.sums[row] += td_target
                self.visits[row] += 1


def assert_same_table(game="tictactoe", **settings):
    task = make_task(game, "exact", **{"epsilon": 0.4, "learning_rate": 0.3, "discount": 0.9} | settings)
    learner, slow = task.algorithm.learner([SEED], 1), SlowLearner(task)
    play(learner, 150)
    slow.train(150)

    rows = learner.table.rows()
    visits, values = (dict(zip(rows.keys.tolist(), rows.columns[name], strict=True)) for name in ("visits", "value"))
    assert visits == slow.visits
    assert values == pytest.approx(slow.sums if task.spec.recipe.running_mean else slow.values, abs=1e-12)
    assert len(set(values.values())) > 10


@pytest.mark.parametrize("after_exploring", ["best", "played", "nothing"])
@pytest.mark.parametrize("rows", ["afterstates", "actions"])
@pytest.mark.parametrize("running_mean", [False, True], ids=["learning rate", "running mean"])
def test_the_kernel_learns_as_the_slow_implementation_does(rows, after_exploring, running_mean):
    kind = {"rows": rows, "symmetry": rows == "afterstates", "running_mean": running_mean}
    assert_same_table(after_exploring=after_exploring, initial=0.25, **kind)


@pytest.mark.parametrize("rows", ["afterstates", "actions"])
def test_each_side_learns_from_its_own_turns_where_payoffs_are_not_zero_sum(rows):
    assert_same_table(rows=rows, symmetry=False, initial=0.5, win=2, draw=0.25, loss=-0.5)


def test_shaping_adds_the_change_in_potential():
    assert_same_table("connect4", rows="actions", symmetry=False, potential=0.5, epsilon=1)


def test_schedules_openings_and_truncation_are_followed():
    learning_rates = {"learning_rate_decay": 0.5, "learning_rate_interval": 40}
    epsilons = {"epsilon_decay": 0.5, "epsilon_interval": 30}
    assert_same_table(max_moves=7, opening_share=0.5, opening_moves=3, **learning_rates, **epsilons)
