"""The kernels' gradient against finite differences of a slow network in float64."""

import numpy as np
import pytest

from qarena.core.jit.decorators import kernel
from qarena.core.random import seeded
from qarena.learning.network.gradient import new_gradient
from qarena.learning.network.replay import new_replay
from qarena.tables.plain_layer import by_row
from tests.learning.network.helpers import FORMS, random_agent


@kernel
def _add_one(gradient, model, replay, random):
    return gradient.add_batch(model, replay, 1, random)


def slow_loss(weights, rows, heads, targets, link):
    """The kernels follow the error in the value, weighted so that the link's flat ends still learn."""
    sums = weights[rows].sum(axis=0)
    outputs = weights[heads] @ (np.maximum(sums, 0) ** 2 + sums / 10)
    wanted = (targets - link.middle) / link.scale
    if link.bounded:
        return np.sum(np.log(1 + outputs**2) / 2 - wanted * np.arcsinh(outputs))
    reach = np.log(1 + 2 * abs(outputs))
    return np.sum((outputs**2 + abs(outputs)) / 4 - reach / 8 - wanted * np.sign(outputs) * reach / 2)


@pytest.mark.parametrize("form", FORMS)
def test_the_gradient_is_that_of_a_slow_network(form):
    game, settings = FORMS[form]
    agent, random = random_agent(game, symmetries=[], **settings), np.random.default_rng(2)
    layout, layer, model = (
        agent.task.algorithm.layout,
        agent.value_table.plain_network(),
        agent.value_table.q_function().layer,
    )
    cells, players = random.integers(0, layout.sizes), layout.facts.players
    filled = (layout.first_rows + cells)[cells != layout.blanks]
    replay, gradient = new_replay(1, len(cells)), new_gradient(layout)
    sample, head = replay.samples[0], layout.first_head + players
    sample["count"], sample["head"], sample["first_player"], sample["targets"] = (
        len(filled),
        head,
        1,
        random.normal(size=8),
    )
    sample["action_row"] = action = layout.first_action + 2 if layout.recipe.outputs else 0
    replay.rows[0, : len(filled)], replay.added[0] = filled, 1
    _add_one(gradient, model, replay, seeded(0))

    rows = [one.first + sum(codes[cells[at]] for at, codes in zip(*one[1:], strict=True)) for one in layer.lookups]
    rows = [row for row in rows if row not in layout.blank_rows] + [action] * bool(action)
    seats = np.arange(1 if layout.rules.turns.zero_sum else players)
    arguments = rows, head + seats, sample["targets"][(1 + seats) % players].astype(float), layout.link
    weights = by_row(layer.weights).astype(float)
    expected = np.zeros_like(weights)
    for row in [*rows, *(head + seats)]:
        for unit in range(weights.shape[1]):
            nudge = np.zeros_like(weights)
            nudge[row, unit] = 1e-6
            expected[row, unit] = (
                slow_loss(weights - nudge, *arguments) - slow_loss(weights + nudge, *arguments)
            ) / 2e-6
    assert abs(expected).max() > 0.01
    found = by_row(gradient.sums[: layer.weights.size].reshape(layer.weights.shape))
    np.testing.assert_allclose(found, expected, atol=2e-5)
    assert set(np.flatnonzero(gradient.touched)) == {*rows, *(head + seats)}
