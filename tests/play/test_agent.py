import math
import random
from collections import Counter

import pytest

from qarena.core.errors import InputError
from qarena.runs.table_reader import open_table
from tests.stored_runs import StoredRun


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs).train(50_000).checkpoint()
    with open_table("demo", runs=runs) as source:
        return source.agent()


@pytest.mark.parametrize("temperature", [1e-300, 0.5, 2, 1e300])
def test_a_temperature_draws_moves_by_their_values(agent, temperature, monkeypatch):
    monkeypatch.setattr(random, "getrandbits", random.Random(1).getrandbits)
    played = Counter(agent.act("X..O.....", temperature=temperature) for _ in range(1000))
    wins = 3 / (3 + 4 * math.exp(-1 / temperature))  # three moves are worth 1, and four are worth 0
    assert played["1"] + played["2"] + played["4"] == pytest.approx(1000 * wins, abs=50)


def test_the_policy_gives_the_probabilities_by_which_the_agent_acts(agent):
    answer = agent.query("X..O.....")
    assert agent.policy("X..O.....") == {move.action: move.probability for move in answer.actions}
    assert agent.policy("X..O.....")[agent.act("X..O.....")] == 1
    weights = {move.action: math.exp(move.q / 0.5) for move in answer.actions}
    expected = {move: weight / sum(weights.values()) for move, weight in weights.items()}
    assert agent.policy("X..O.....", temperature=0.5) == pytest.approx(expected)


@pytest.mark.parametrize("temperature", [-1, math.nan, math.inf, "hot", None])
def test_a_temperature_is_a_number_from_zero(agent, temperature):
    with pytest.raises(InputError, match="temperature"):
        agent.act("start", temperature=temperature)


def test_there_is_no_move_once_the_game_is_over(agent):
    with pytest.raises(InputError, match="the game is over"):
        agent.act("XXXOO....")


def test_a_seed_fixes_the_draw_in_each_position(agent):
    def moves(seed):
        return [agent.act(position, temperature=9, seed=seed) for position in ("start", "X........", "X...O....")]

    assert moves(1) == moves(1)
    assert len({move for seed in range(60) for move in moves(seed)}) == 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "the seed must be"),
        ({"seed": 0.5}, "the seed must be"),
        ({"level": "easy"}, "qarena calibrate"),
        ({"level": "easy", "time": "50ms"}, "without a depth, a time or a temperature"),
    ],
)
def test_a_bad_seed_or_level_is_refused(agent, arguments, message):
    with pytest.raises(InputError, match=message):
        agent.act("start", **arguments)
