"""Agents with random weights, which need no training, and positions to ask them about."""

import numpy as np

from qarena.play.agent import Agent
from qarena.play.levels import Calibration
from tests.games.turn_games import TRIO
from tests.learning.helpers import SMALL_2048, SMALL_CONNECT4, make_task, random_states
from tests.learning.network.helpers import PAIRS

SETTINGS = {
    "2048": ("2048", {"preset": "points", "tuples": SMALL_2048, "initial": 3}),
    "ranked 2048": ("2048", {"tuples": SMALL_2048, "rank_from": 4, "ranks": 2}),
    "connect4": ("connect4", {"tuples": SMALL_CONNECT4}),
    "trio": (TRIO, {"algorithm": "ntuple", "tuples": [[0], [1, 2], [2, 3]], "bins": [[0, [2, 5, 9]], [0, [4]]]}),
    "named movers": (PAIRS, {"tuples": [[0], [0, 1]], "per_seat": False, "initial": 0.2}),
}


def random_agent(name):
    """Half of its weights are 0, singly and in long runs, as in a trained table."""
    game, settings = SETTINGS[name]
    agent, random = Agent(make_task(game, **settings)), np.random.default_rng(1)
    weights = agent.table.weights[:-1]
    weights[:] = random.normal(0, 0.1, len(weights)) * (random.random(len(weights)) < 0.7)
    weights[np.arange(len(weights)) // 300 % 4 == 3] = 0
    return agent


def random_positions(agent, count=200):
    return [agent.rules.game.show(state) for state in random_states(agent.rules, count, 30)]


def calibration(game, easy=0.5, medium=0.1):
    temperatures = {"easy": easy, "medium": medium, "hard": 0}
    return Calibration(
        game=game, levels={name: {"temperature": one, "rating": 0} for name, one in temperatures.items()}
    )
