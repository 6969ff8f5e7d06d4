import math

from qarena.core.random import seeded
from qarena.learning.learner import Progress, Tally
from qarena.learning.task import Task, plan_task

SMALL_2048 = "0123 4567"
SMALL_CONNECT4 = [
    [7 * column + row + step * cell for cell in range(4)] + [6]
    for step in (7, 8)
    for column in range(4)
    for row in range(3)
][:19]


def make_task(game, preset="default", **settings):
    return Task(plan_task(game, preset=preset, settings=settings))


def play(learner, episodes, workers=1):
    tally, progress = Tally(), Progress(workers=workers)
    while tally.episodes < episodes:
        tally += learner.train(episodes - tally.episodes, math.inf, progress)
    return tally


def trained_agent(task, episodes, seed=0):
    learner, agent = task.learner([seed], 1), task.agent()
    play(learner, episodes)
    agent.table.apply(learner.table.take_changes())
    return agent


def random_states(rules, count, longest, seed=0):
    """Open positions, after up to `longest` random moves."""
    random = seeded(seed)
    while count:
        state = rules.start(random)
        for _ in range(random.below(longest + 1)):
            if actions := rules.legal(state):
                state = rules.roll(rules.play(state, actions[random.below(len(actions))])[0], random)
        if rules.legal(state):
            count -= 1
            yield state
