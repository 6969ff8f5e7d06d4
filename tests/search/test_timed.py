"""Search by time, through an agent. A depth or a proof ends these searches, so that no result rests on a timing."""

import pytest

from qarena.core.errors import InputError
from qarena.search.interruption import SearchStopped, time_limit
from tests.learning.helpers import SMALL_2048, SMALL_CONNECT4, make_task, random_states, trained_agent

LONG = "10m"
TILES = "2,0,0,0/0,4,0,0/0,0,0,0/0,0,2,0"


@pytest.fixture
def connect4():
    return trained_agent(make_task("connect4", tuples=SMALL_CONNECT4), 300)


def test_endings_are_proved_and_played_as_a_full_search_plays_them(connect4):
    late = [state for state in random_states(connect4.rules, 600, 41) if state[1].bit_count() >= 24]
    assert len(late) > 20
    for state in late:
        position, full = connect4.rules.game.show(state), connect4.rate(state, 20)
        scores = {connect4.rules.game.name_action(state, action): q for action, q in zip(*full, strict=True)}
        answer = connect4.query(position, time=LONG)
        assert answer.proved
        assert {move.action: move.q for move in answer.actions} == pytest.approx(scores, abs=1e-6)
        assert scores[answer.best] == scores[connect4.act(position, time=LONG)] == max(scores.values())


def test_an_answer_gives_the_depth_and_a_legal_line_only_if_it_was_timed(connect4):
    answer = connect4.query("44", depth=6, time=LONG).to_json()
    assert (answer["depth"], answer["proved"], answer["variation"][0]) == (6, False, answer["best"])
    assert len(answer["variation"]) > 3
    assert not connect4.query("44" + "".join(answer["variation"])).terminal
    assert answer["value"] == max(move["q"] for move in answer["actions"])
    assert connect4.query("44", 6).to_json().keys() == answer.keys() - {"depth", "variation", "proved", "nodes"}


def test_a_search_builds_on_the_last_until_the_table_changes(connect4):
    first = connect4.query("44", 8, LONG)
    assert connect4.query("44", 8, LONG).nodes < first.nodes / 10
    assert connect4.fork().query("44", 8, LONG) == first
    connect4.table.clear()
    assert connect4.query("44", 8, LONG).value == 0 != first.value


@pytest.mark.parametrize("time", [1e-9, "2ms", 0.3])
def test_when_time_is_up_the_best_move_so_far_is_played(connect4, time):
    assert connect4.act("start", time=time) in "1234567"
    assert connect4.act("17171", time=time) == "1"


def test_expectimax_deepens_until_time_is_up():
    agent = trained_agent(make_task("2048", tuples=SMALL_2048), 20)
    assert agent.query(TILES, 2, LONG).actions == agent.query(TILES, 2).actions
    answer = agent.query(TILES, time="2ms")
    assert (answer.variation, answer.proved) == ([answer.best], False)


def test_a_time_limit_stops_a_long_timed_search(connect4):
    with time_limit(0), pytest.raises(SearchStopped):
        connect4.query("start", time=LONG)
    assert connect4.query("start", 3, LONG).depth == 3


@pytest.mark.parametrize("time", [0, -1, float("nan"), float("inf"), 10**400, True, "soon", "2d", [1]])
def test_a_time_is_above_zero_and_at_most_a_day(connect4, time):
    with pytest.raises(InputError, match="like 50ms"):
        connect4.act("start", time=time)
