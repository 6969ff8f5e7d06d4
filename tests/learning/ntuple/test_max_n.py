"""N-tuple tables for any turn order, with the tuples that are chosen by default, against value iteration."""

import pytest

from qarena.play.agent import Agent
from qarena.store.merging import merge_round
from tests.games.turn_games import DICE, TRIO, max_n
from tests.learning.helpers import largest_error, make_task, play, q_for, take_changes, trained_agent


@pytest.mark.parametrize("td_lambda", [0, 0.9])
@pytest.mark.parametrize("players", [2, 3, 8])
def test_every_players_value_of_every_move_is_learned(players, td_lambda):
    task = make_task(TRIO, td_lambda=td_lambda, **{"game.players": players, "game.sticks": 7})
    assert task.spec.recipe.algorithm == "ntuple"
    assert largest_error(trained_agent(task, 100_000)) < 0.002


def test_learning_from_the_moves_played_gives_the_values_of_exploring_play():
    """Of 3 sticks the best move takes all. Exploring takes 1 or 2 instead, since it passes over known values."""
    settings = {"game.players": 2, "game.sticks": 4, "epsilon": 1, "opening_share": 0, "coherence": "linear"}
    best, played = (
        trained_agent(make_task(TRIO, after_exploring=how, **settings), 20_000) for how in ("best", "played")
    )
    assert q_for(best, (4, 0), 1, 1) == pytest.approx(1 - 0.03, abs=0.01)
    assert q_for(played, (4, 0), 1, 1) == pytest.approx((1 + 0.4 - 0.07) / 2, abs=0.03)


@pytest.mark.slow
def test_taking_luck_out_of_the_returns_leaves_exact_values():
    assert largest_error(trained_agent(make_task(f"{DICE}WithCells", tanh=False), 100_000)) < 0.01
    assert largest_error(trained_agent(make_task(f"{DICE}WithCells", tanh=False, expected_outcomes=1), 100_000)) > 0.02


def test_a_game_longer_than_the_horizon_is_discounted_move_by_move():
    """Alone, taking one stick at a time costs nothing, and pays 1 with the last. Each move before that discounts it."""
    task = make_task(TRIO, discount=0.999, epsilon=0.02, tuples="[[0,1]]", **{"game.players": 1, "game.sticks": 150})
    assert trained_agent(task, 20_000).query("start").value == pytest.approx(0.999**149, abs=0.003)


def test_rounds_merged_from_three_workers_reach_the_same_values():
    task = make_task(TRIO, **{"game.sticks": 7})
    learners, agent = [task.algorithm.learner([seed], 1) for seed in range(3)], Agent(task)
    for _ in range(60):
        for learner in learners:
            play(learner, 500, workers=3)
        for merged in merge_round(task.schema, [iter([take_changes(one.table)]) for one in learners]):
            for table in (agent.table, *(learner.table for learner in learners)):
                table.apply(merged)
    assert largest_error(agent) < 0.002


def test_values_in_bulk_and_the_rows_that_a_query_fetches_are_each_players():
    task = make_task(TRIO, tuples="[[0,1],[2],[1,3]]", bins="[[0,[2,5]],[0,[4,8,9]]]")
    agent, fetched = trained_agent(task, 2000), Agent(task)
    for state in [state for state in max_n(task.rules.game) if state[0] > 1]:
        after, rows = task.rules.game.show(task.rules.play(state, 1)[0]), agent.keys_for([task.rules.game.show(state)])
        fetched.table.clear()
        fetched.table.weights[rows] = agent.table.weights[rows]
        for player in range(3):
            assert q_for(fetched, state, 1, player) == pytest.approx(agent.values([after], player)[0], abs=1e-5)
