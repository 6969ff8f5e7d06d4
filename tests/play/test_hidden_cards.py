"""Swaps the hidden cards, and finds that nothing which plays has noticed."""

import json

import numpy as np
import onnx
import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.learning.settings import plan_task
from qarena.play.evaluation import evaluate_fully
from qarena.play.player_names import parse_player
from qarena.play.playouts import choose
from qarena.play.referee import Referee
from qarena.runs.player_loader import make_players
from tests.export.test_portable_exports import export, run_model
from tests.learning.helpers import make_task, trained_agent

KUHN = "tests.games.card_games:Kuhn"
SWAPS = [("QK", "QJ"), ("KQb", "JQb"), ("KQp", "JQp"), ("QKpb", "QJpb"), ("QJb", "KJb")]


@pytest.fixture(scope="module")
def agent():
    return trained_agent(make_task(KUHN, algorithm="network", hidden=16), 20_000)


def players(agent, *names):
    return make_players(agent.rules, list(map(parse_player, names)), {"bot": agent})


@pytest.mark.parametrize(("one", "other"), SWAPS)
def test_an_answer_follows_from_the_view_alone(agent, one, other):
    first, second = agent.query(one), agent.query(other)
    assert first.to_json() | {"position": other} == second.to_json()
    assert first.grid == second.grid == [[first.to_json()["view"]]]
    assert first._repr_html_() == second._repr_html_()
    assert np.array_equal(*agent.cells([one, other]))
    draws = [[agent.act(text, temperature=5.0, seed=seed) for seed in range(20)] for text in (one, other)]
    assert draws[0] == draws[1]


@pytest.mark.parametrize("name", ["random", "heuristic", "ismcts:30", "bot", "bot:bare", "bot:temperature=1"])
def test_no_player_notices_a_swap(agent, name):
    [player], rules = players(agent, name), agent.rules
    for swap in SWAPS:
        one, other = ([choose(rules, player.chooser, rules.parse(text), seeded(n)) for n in range(10)] for text in swap)
        assert one == other


def test_the_network_learns_what_its_own_card_is_worth(agent):
    assert [agent.act(text) for text in ("QKb", "QJb")] == ["b", "p"]
    assert agent.query("QKb").value == pytest.approx(2, abs=0.6)


def test_an_onnx_export_plays_by_the_movers_cells(agent, tmp_path):
    export(agent, path := str(tmp_path / "bot.onnx"))
    [values] = run_model(path, np.array([[1, 2, 1, 1]]))  # A queen, after a bet, in seat 1.
    outputs = json.loads({one.key: one.value for one in onnx.load(path).metadata_props}["outputs_of_moves"])
    expected = {move.action: move.q for move in agent.query("KQb").actions}
    assert {move: values[at] for move, at in outputs.items()} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["search:2", "mcts:10", "perfect", "bot:depth=2", "bot:time=5ms"])
def test_players_that_look_ahead_are_refused(agent, name):
    with pytest.raises(InputError, match=r"would see what kuhn hides.*ismcts:N"):
        players(agent, name)


def test_a_query_cannot_search(agent):
    with pytest.raises(InputError, match="would see what kuhn hides"):
        agent.query("QK", depth=2)


@pytest.mark.parametrize(
    "settings",
    [*({"algorithm": name} for name in ("exact", "ntuple", "sarsa")), {"algorithm": "network", "outputs": 0}],
)
def test_algorithms_that_read_whole_states_are_refused(settings):
    with pytest.raises(InputError, match="would see what kuhn hides"):
        plan_task(KUHN, settings=settings)


def test_each_player_gets_the_same_cards_in_turn(agent):
    referee, pair = Referee(agent.rules, 1), players(agent, "bot", "random")
    games = [referee.rotated_game(pair, (), number) for number in range(20)]
    deals = [agent.rules.game.show(game.played.start) for game in games]
    assert deals[::2] == deals[1::2]
    assert len(set(deals)) > 3
    assert [game.seats[0].name for game in games[:2]] == ["bot", "random"]
    assert not any(game.played.opening for game in games)


def test_an_evaluation_counts_the_stakes_against_fair_baselines():
    """An equilibrium wins about 0.15 a deal from a random player, and so many deals tell that within 0.035."""
    agent = trained_agent(make_task(KUHN, algorithm="cfr"), 200)
    found = evaluate_fully(agent.rules, players(agent, "bot")[0], 2000, 0)
    assert list(found.details["against"]) == ["random", "ismcts:200"]
    assert "playouts" not in found.details
    assert found.details["against"]["random"]["mean_score"] == pytest.approx(0.15, abs=0.12)
