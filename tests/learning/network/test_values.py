"""Every way of reading a network gives the same values: in play, in training, in bulk and from an export."""

import json

import numpy as np
import onnx
import pytest

from qarena.core.jit.decorators import kernel
from qarena.export.exports import load_agent
from tests.export.test_portable_exports import export, run_model
from tests.learning.helpers import q_for, random_states
from tests.learning.network.helpers import FORMS, random_agent


@pytest.fixture(scope="module", params=FORMS)
def agent(request):
    game, settings = FORMS[request.param]
    return random_agent(game, **settings)


def any_cells(agent):
    sizes = agent.value_table.plain_network().sizes
    return np.random.default_rng(0).integers(0, sizes, (200, len(sizes)))


@kernel
def _rate(game, net, state, mover):
    return net.scores[: net.rate(game, state, mover)].copy()


def test_siblings_valued_together_are_worth_what_each_is_alone_and_in_bulk(agent):
    rules, compared = agent.rules, 0
    for state in random_states(rules, 30, 6):
        mover, actions = rules.mover(state), rules.legal(state)
        alone = [q_for(agent, state, action, mover) for action in actions]
        assert _rate(rules.game, agent.value_table.q_function(), state, mover) == pytest.approx(alone, abs=1e-4)
        for action, q in zip(actions, alone, strict=True):
            after, reward = rules.play(state, action)
            if agent.task.spec.recipe.outputs:
                assert agent.values([rules.game.show(state)])[0, action] == pytest.approx(q, abs=1e-4)
            elif rules.legal(after):
                value = agent.values([rules.game.show(after)], mover if rules.names_mover else None)[0]
                assert reward + value == pytest.approx(q, abs=1e-4)
            compared += 1
    assert compared > 50


@pytest.mark.parametrize(("bits", "tolerance"), [(32, 1e-4), (16, 0.01)])
def test_onnx_runtime_gives_the_agents_values(agent, bits, tolerance, tmp_path):
    for name in ("bot.onnx", "bot.qarena"):
        export(agent, tmp_path / name, bits)
    onnx.checker.check_model(onnx.load(tmp_path / "bot.onnx"), full_check=True)
    values = run_model(tmp_path / "bot.onnx", cells := any_cells(agent))
    np.testing.assert_allclose(values, agent.values(cells), atol=tolerance)
    np.testing.assert_allclose(
        values, load_agent(tmp_path / "bot.qarena", agent.task.spec.game).values(cells), atol=1e-4
    )


def test_a_few_lines_give_the_values_from_json(agent, tmp_path):
    export(agent, tmp_path / "bot.json")
    net = json.loads((tmp_path / "bot.json").read_text())
    weights = np.reshape(net["weights"], (-1, net["hidden"]))

    def row(lookup, cells):
        return lookup["first"] + sum(
            codes[cells[at]] for at, codes in zip(lookup["cells"], lookup["codes"], strict=True)
        )

    def value(cells):
        turn = row(net["turn"], cells) % len(net["heads"])
        sums = sum(weights[row(lookup, cells)] for lookup in net["lookups"])
        sums = sums + weights[net["actions"][turn]] if net["actions"][turn] else sums
        heads = net["heads"][turn]
        output = sums * (np.maximum(sums, 0) + net["leak"]) @ weights[heads[cells[-1] % len(heads)]]
        shaped = output / np.sqrt(1 + output**2) if net["bounded"] else output * (1 + abs(output))
        return net["middle"] + net["scale"] * shaped

    cells = any_cells(agent)[:20]
    np.testing.assert_allclose(list(map(value, cells)), agent.values(cells), atol=1e-4)


def test_a_listed_table_holds_the_weights_themselves(agent, tmp_path):
    export(agent, tmp_path / "table.npz")
    listed, weights = np.load(tmp_path / "table.npz"), agent.value_table.plain_network().weights
    block, unit = np.divmod(listed["unit"], 64)
    np.testing.assert_allclose(listed["weight"], weights[block, listed["row"], unit], atol=1e-6)
