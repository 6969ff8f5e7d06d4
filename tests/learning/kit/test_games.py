"""One algorithm, unchanged, on games of every kind."""

import numpy as np
import pytest

from qarena.learning.algorithm import Progress
from qarena.learning.kit import algorithm
from tests.games.helpers import NIM
from tests.games.turn_games import DICE, TRIO, max_n
from tests.learning.helpers import make_task, play, trained_agent
from tests.learning.kit.helpers import CLIFF, q_values

EXHAUSTIVE = {"algorithm": "q_learning", "epsilon": 1, "learning_rate": 1}


def values_to_each(table, game, state, action):
    return [table.q_for(game, state, action, state, 0.0, player) for player in range(game.facts().players)]


def test_q_learning_finds_each_of_three_players_values(uncompiled):
    task = make_task(TRIO, **EXHAUSTIVE, **{"game.sticks": 5})
    play(learner := task.algorithm.learner([0], 1), 500)
    game, table, keys = task.rules.game, learner._values.q_function(), learner._values.keys
    for state, moves in max_n(game).items():
        for action, values in moves.items():
            assert values_to_each(table, game, state, action) == pytest.approx(values)
            assert (
                len(set(learner.table.lookup(np.array(keys((state, action, state)), np.uint64)).columns["visits"])) == 1
            )


@pytest.mark.slow
def test_q_learning_finds_the_values_where_chance_decides_the_turn_and_the_end():
    task = make_task(DICE, **EXHAUSTIVE, halving_visits=5)
    agent, game = trained_agent(task, 1_000_000), task.rules.game
    for state, moves in max_n(game).items():
        for action, values in moves.items():
            assert values_to_each(agent.value_table.q_function(), game, state, action) == pytest.approx(
                values, abs=0.06
            )
        assert agent.rate(state, depth=3)[1] == pytest.approx([q[state[2]] for q in moves.values()], abs=0.06)


@pytest.mark.slow
def test_q_learning_finds_the_minimax_values():
    task = make_task(NIM, **EXHAUSTIVE)
    play(learner := task.algorithm.learner([0], 1), 300_000)
    for state in (0x7531, 0x7530, 0x0321, 0x0021):
        for action, value in q_values(learner, task.rules.game, state).items():
            after = task.rules.game.play(state, action)[0]
            assert value == (-1 if (after ^ after >> 4 ^ after >> 8 ^ after >> 12) & 15 else 1)


@pytest.mark.slow
def test_against_a_fixed_opponent_the_values_are_those_of_playing_that_opponent():
    """From heaps of 2 and 1, taking the single stick leaves 2, which a random player takes whole in half the games."""
    task = make_task(NIM, **EXHAUSTIVE, halving_visits=1, opponent="random")
    stats = play(learner := task.algorithm.learner([0], 1), 300_000)
    assert q_values(learner, task.rules.game, 0x0120) == pytest.approx({17: 1, 18: -1, 33: 0}, abs=0.06)
    assert stats.counts["rival_moves"] == pytest.approx(stats.moves / 2, rel=0.01)


@pytest.mark.slow
def test_a_pool_of_earlier_tables_can_be_the_opponent():
    task = make_task(NIM, algorithm="q_learning", opponent="pool", learning_rate=0.5)
    learner = task.algorithm.learner([0], 1)
    for checkpoints in range(10):
        stats = learner.train(20_000, float("inf"), Progress(checkpoints=checkpoints))
    assert stats.counts["rival_moves"] > 0
    values = q_values(learner, task.rules.game, 0x0120)
    assert max(values, key=values.get) == 17


@pytest.mark.slow
def test_an_episode_goes_on_unchanged_when_the_table_and_its_record_must_grow(monkeypatch):
    task, calls = make_task(CLIFF, algorithm="sarsa", epsilon=1), []
    train, tight, roomy = algorithm.train, task.algorithm.learner([0], 1), task.algorithm.learner([0], 1)
    roomy._record = roomy._record._replace(rows=np.zeros(10**5, np.int64))
    roomy.table.make_room(10**6 // 2)
    monkeypatch.setattr(algorithm, "train", lambda *arguments: calls.append(1) or train(*arguments))
    stats = play(roomy, 1)
    assert len(calls) == 1
    assert play(tight, 1) == stats
    assert len(calls) > 4
    assert tight.table.rows() == roomy.table.rows()


def test_a_full_table_refuses_new_rows_and_goes_on_learning_the_old():
    learner = make_task(CLIFF, algorithm="sarsa", max_rows=10, max_moves=100).algorithm.learner([0], 1)
    play(learner, 5)
    before, stats = learner.table.rows(), play(learner, 5)
    assert len(learner.table) == 10
    assert stats.counts["refused"] > 0
    assert learner.table.rows() != before


def test_the_algorithm_sees_the_schedules_of_the_whole_run():
    settings = {"learning_rate": 0.8, "learning_rate_decay": 0.5, "epsilon": 1, "epsilon_decay": 0.1}
    learner = make_task(CLIFF, algorithm="sarsa", max_moves=20, **settings).algorithm.learner([0], 1)
    means = learner.train(1, 60, Progress(episodes=2000)).means
    assert (means["learning_rate"], means["epsilon"]) == pytest.approx((0.2, 0.01))
