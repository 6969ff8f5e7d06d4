"""A game for eight, from training on two workers to an export. Each command is a process, as it is for a user."""

import json
from collections import Counter

import pytest
from pettingzoo.test import api_test

import qarena
from qarena.envs import PettingZooEnv
from tests.games.turn_games import OCTET, Octet, max_n
from tests.live_runs import command, command_json

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["exact", "ntuple"])
def run(request, tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    flags = [f"--set=algorithm={request.param}", "--workers=2", "--time=10s", "--name=demo", f"--runs={runs}"]
    assert command_json("train", OCTET, *flags)["state"] == "finished"
    return runs / "demo"


def movers_values(state):
    return {str(action): values[state[1]] for action, values in max_n(Octet())[state].items()}


def test_the_run_and_its_export_choose_a_max_n_move_everywhere(run, tmp_path):
    assert command("export", run, "trio", "-o", tmp_path / "bot.qarena").returncode == 0
    for agent in (qarena.open_run(run).agent(), qarena.load_agent(tmp_path / "bot.qarena", OCTET)):
        for state in max_n(Octet()):
            values = movers_values(state)
            assert values[agent.act(Octet().show(state))] == pytest.approx(max(values.values()), abs=0.02)


@pytest.mark.parametrize("limit", ["--depth=7", "--time=1s"])
def test_a_search_finds_the_max_n_values(run, limit):
    answer = command_json("query", run, "trio", "7,5", limit)
    assert {move["action"]: move["q"] for move in answer["actions"]} == pytest.approx(movers_values((7, 5)), abs=0.01)


def test_a_tournament_rotates_the_seats_and_rates_the_run_above_random(run, tmp_path):
    saved = tmp_path / "games.jsonl"
    result = command_json("tournament", OCTET, run, "mcts:50", "random", "--games=960", "--seed=1", "--save", saved)
    games = [json.loads(line) for line in saved.read_text().splitlines()[1:]]
    assert len(set(Counter(place for game in games for place in enumerate(game["players"])).values())) == 1
    assert result["players"][-1]["name"] == "random"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoo_accepts_the_environment():
    api_test(PettingZooEnv(OCTET), 100)
    assert len(PettingZooEnv(OCTET).possible_agents) == 8
