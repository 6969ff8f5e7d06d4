import math

import pytest

from qarena.learning.learner import Progress
from qarena.learning.task import Task, plan_task


def trained(task, episodes, seed=1):
    learner, agent = task.learner([seed], threads=1), task.agent()
    learner.train(episodes, math.inf, Progress())
    agent.table.apply(learner.table.take_changes())
    return agent


@pytest.fixture(scope="session")
def tictactoe():
    return Task(plan_task("tictactoe"))
