import math
from statistics import fmean

from qarena.core.jit.decorators import kernel
from qarena.core.random import seeded
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.store.train_stats import TrainStats
from tests.games.turn_games import max_n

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
    stats, progress = TrainStats(), Progress(workers=workers)
    while stats.episodes < episodes:
        stats += learner.train(episodes - stats.episodes, math.inf, progress)
    return stats


def take_changes(table):
    """The table's own changes, which it then forgets."""
    table.undo(changes := table.cut())
    return changes.rows()


def trained_agent(task, episodes, seed=0):
    learner, agent = task.algorithm.learner([seed], 1), Agent(task)
    play(learner, episodes)
    agent.table.apply(learner.table.cut().rows())
    return agent


def q_for(agent, state, action, player):
    """What the agent's table says that a move is worth to any player."""
    return _q_for(agent.rules.game, agent.value_table.q_function(), state, action, player)


def largest_error(agent, reference=None, only_best=False):
    """How far the table is from max^n, over all moves and players, in its own game or in `reference`."""
    game, errors = reference or agent.rules.game, []
    for state, actions in max_n(game).items():
        best = max(actions, key=lambda action: actions[action][game.current_player(state)])
        for action in [best] if only_best else actions:
            errors += [abs(q_for(agent, state, action, seat) - value) for seat, value in enumerate(actions[action])]
    return max(errors)


def mean_error(agent, reference):
    """How far the best moves' values are from max^n in `reference`, whose positions the agent reads as text."""
    errors = []
    for state, actions in max_n(reference).items():
        best = max(actions, key=lambda action: actions[action][reference.current_player(state)])
        position = agent.rules.parse(reference.show(state))
        errors += [abs(q_for(agent, position, best, seat) - value) for seat, value in enumerate(actions[best])]
    return fmean(errors)


@kernel
def _q_for(game, values, state, action, player):
    after, reward = game.play(state, action)
    return values.q_for(game, state, action, after, reward, player)


def random_states(rules, count, longest, seed=0):
    """Open positions, after up to `longest` random moves."""
    random = seeded(seed)
    while count:
        state = rules.start(random)
        for _ in range(random.below(longest + 1)):
            if actions := rules.legal(state):
                state = rules.sample_outcome(rules.play(state, actions[random.below(len(actions))])[0], random)
        if rules.legal(state):
            count -= 1
            yield state
