"""The optimizer's steps, seen in the hidden sums."""

import numpy as np

from qarena.core.random import seeded
from qarena.learning.network.gradient import new_gradient
from qarena.learning.network.layer import BIAS
from qarena.learning.network.optimizer import RMSProp, learn
from qarena.learning.network.replay import new_replay
from qarena.learning.network.sharing import directions
from qarena.tables.plain_layer import by_row
from tests.learning.network.helpers import MARKS, random_agent


def test_a_step_shifts_the_sums_of_a_position_no_further_for_its_having_many_inputs():
    agent = random_agent(MARKS, symmetries=[], input_tuples=[])
    layout, layer = agent.task.algorithm.layout, agent.value_table.q_function().layer
    filled = layout.first_rows + (layout.blanks + 1) % layout.sizes
    replay, shared = new_replay(1, len(filled)), directions(layout)
    sample = replay.samples[0]
    sample["count"], sample["head"], sample["targets"] = len(filled), layout.first_head, 1
    replay.rows[0, : len(filled)], replay.added[0] = filled, 1
    squares = np.zeros(len(shared.rates) * layer.width, np.float32)
    optimizer = RMSProp(shared, np.zeros(len(shared.rates), np.int64), squares, np.zeros(layer.width, np.float32))

    weights = agent.value_table.plain_network().weights
    before = by_row(weights).copy()
    learn(layer, new_gradient(layout), optimizer, replay, 1, 4, 0.2, seeded(0))
    shift = (by_row(weights) - before)[[BIAS, *filled]].sum(axis=0)
    # A first step is a twentieth of the rate. Uncentred, each of the nine inputs would add as much again.
    assert 0.009 < abs(shift).max() < 0.0101
