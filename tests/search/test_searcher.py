"""Search against plain recursion, which prunes nothing and remembers nothing."""

import threading

import pytest

from qarena.core.errors import InputError
from qarena.search.interruption import SearchStopped, stop_when, time_limit
from tests.learning.helpers import SMALL_2048, SMALL_CONNECT4, make_task, random_states, trained_agent


def plain_values(agent, state, depth):
    if depth == 1:
        return agent.rate(state)[1]
    rules, values = agent.rules, []
    for action in agent.rules.legal(state):
        after, value = rules.play(state, action)
        for number in range(rules.game.outcomes(after)):
            following, chance = rules.game.outcome(after, number)
            value += (
                chance * (-1 if rules.turns.zero_sum else 1) * max(plain_values(agent, following, depth - 1), default=0)
            )
        values.append(value)
    return values


@pytest.fixture(scope="module")
def connect4():
    return trained_agent(make_task("connect4", tuples=SMALL_CONNECT4), 1000)


@pytest.mark.parametrize("depth", [2, 3, 4])
def test_alpha_beta_gives_the_minimax_value_of_every_move(connect4, depth):
    for state in random_states(connect4.rules, 25, 36, seed=depth):
        assert connect4.rate(state, depth)[1] == pytest.approx(plain_values(connect4, state, depth), abs=1e-6)


def test_a_deep_search_for_the_best_move_alone_finds_it(connect4):
    for state in random_states(connect4.rules, 40, 30):
        position = connect4.rules.game.show(state)
        answer = connect4.query(position, depth=7)
        assert {move.action: move.q for move in answer.actions}[connect4.act(position, depth=7)] == answer.value


@pytest.mark.parametrize("depth", [1, 2, 9])
def test_a_win_now_comes_before_a_win_later_and_a_loss_is_put_off(connect4, depth):
    assert connect4.act("445566", depth) in "37"
    assert connect4.act("17171", depth) == "1"


@pytest.mark.parametrize(("depth", "count"), [(2, 20), (3, 2)])
def test_expectimax_weighs_every_new_tile(depth, count):
    agent = trained_agent(make_task("2048", tuples=SMALL_2048), 100)
    for state in random_states(agent.rules, count, 150):
        assert agent.rate(state, depth)[1] == pytest.approx(plain_values(agent, state, depth), rel=1e-6)


def test_a_search_sees_a_table_that_has_changed():
    agent = trained_agent(make_task("connect4", tuples=SMALL_CONNECT4), 200)
    before = agent.query("44", 4).value
    agent.table.clear()
    assert agent.query("44", 4).value == 0 != before


@pytest.mark.parametrize("depth", [0, -1, 65, 2.0, True, "3"])
def test_a_depth_must_be_a_small_whole_number(connect4, depth):
    with pytest.raises(InputError, match="from 1 to 64"):
        connect4.act("start", depth)


def test_a_time_limit_stops_alpha_beta_and_spoils_no_later_search(connect4):
    expected = connect4.query("44", 8)
    with time_limit(0), pytest.raises(SearchStopped):
        connect4.query("44", 40)
    assert connect4.query("44", 8) == expected


def test_an_event_stops_a_search(connect4):
    (event := threading.Event()).set()
    with stop_when(event), pytest.raises(SearchStopped):
        connect4.query("44", 40)


def test_a_time_limit_stops_expectimax():
    agent = trained_agent(make_task("2048", tuples=SMALL_2048), 1)
    with time_limit(0), pytest.raises(SearchStopped):
        agent.query("2,0,0,0/0,4,0,0/0,0,0,0/0,0,2,0", 30)


def test_a_search_that_starts_again_on_another_thread_gives_the_same_values(connect4, monkeypatch):
    expected = connect4.query("44", 5)
    for nodes in (0, 7, 100):
        monkeypatch.setattr("qarena.search.interruption._QUICK_NODES", nodes)
        with time_limit(600):
            assert connect4.query("44", 5) == expected
