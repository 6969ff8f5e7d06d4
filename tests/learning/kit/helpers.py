import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CLIFF = f"{ROOT}/examples/cliff_walk.py:CliffWalk"
BIAS = f"{ROOT}/examples/maximisation_bias.py:MaximisationBias"
MAZE = f"{ROOT}/examples/dyna_maze.py:DynaMaze"
MANUAL = (ROOT / "docs/guides/your-own-algorithm.md").read_text("utf-8")
OPTIMIST = re.search(r"file=optimist.py\n(.*?)```", MANUAL, re.DOTALL)[1]

EVERY_KIND = """
from qarena.learning.kit import Blend, Max, Mean, Min, Sum, TabularAlgorithm


class EveryKind(TabularAlgorithm):
    slow = Blend(2.0)
    fast = Blend()
    average = Mean(7.0)
    total = Sum()
    least = Min(1000.0)
    most = Max(-1000.0)
    plays_by = ("slow", "average")

    def update(self, step):
        sample = self.random.uniform()
        self.slow.learn(step.row, 0.25, sample - self.slow[step.row])
        self.fast.learn(step.row, 0.5, sample - self.fast[step.row])
        self.average.add(step.row, sample)
        self.total.add(step.row, sample)
        self.least.offer(step.row, sample)
        self.most.offer(step.row, sample)
"""


def written(folder, source, *edits):
    """The reference to the last class of `source`, after each edit has replaced one text by another."""
    for old, new in edits:
        assert old in source
        source = source.replace(old, new, 1)
    (folder / "mine.py").write_text(source)
    return f"{folder / 'mine.py'}:{re.findall(r'^class ([A-Za-z]+)', source, re.MULTILINE)[-1]}"


def q_values(learner, game, state):
    """What the learner's table gives each legal move, read without compiling."""
    actions, table = [0] * (game.facts().actions + 1), learner._values.q_function()
    return {action: table.q(game, state, action, state, 0.0) for action in actions[: game.legal(state, actions)]}
