import math

import pytest

from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent


def trained(task, episodes, seed=1):
    learner, agent = task.algorithm.learner([seed], threads=1), Agent(task)
    learner.train(episodes, math.inf, Progress())
    agent.table.apply(learner.table.cut().rows())
    return agent


@pytest.fixture(scope="session")
def tictactoe():
    return Task(plan_task("tictactoe"))
