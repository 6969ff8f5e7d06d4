"""Several replicas of a network, whose rounds are merged as the store merges them."""

import math
from itertools import pairwise

import pytest

from qarena.learning.algorithm import Progress
from qarena.learning.network import schedule
from qarena.play.agent import Agent
from qarena.store.merging import merge_round
from tests.games.turn_games import Trio
from tests.learning.helpers import mean_error
from tests.learning.network.helpers import TRIO, network_task


def error_after(counts, seed):
    """Plays a round of 20 episodes on each of so many replicas, for each count."""
    task = network_task(TRIO, epsilon=1, temperature=9, replays=30)
    agent, learners = Agent(task), [task.algorithm.learner([seed, rank], 1) for rank in range(max(counts))]
    for rounds, count in enumerate(counts):
        for learner in learners[:count]:
            learner.train(20, math.inf, Progress(replicas=count, rounds=rounds))
        own = [[learner.table.cut().rows()] for learner in learners[:count]]
        merged = list(merge_round(task.schema, list(map(iter, own))))
        for learner, rows in zip(learners, own, strict=False):
            learner.table.apply_beside_play(merged, rows)
        for table in [agent.table, *(learner.table for learner in learners[count:])]:
            for piece in merged:
                table.apply(piece)
    return mean_error(agent, Trio())


def test_more_replicas_learn_more_in_as_many_rounds_also_when_their_number_changes():
    alone, many, changing = (
        error_after(counts, 0) + error_after(counts, 1)
        for counts in ([1] * 40, [16] * 40, [2] * 10 + [16] * 20 + [4] * 10)
    )
    assert many < 0.7 * alone
    assert changing < 0.8 * alone


@pytest.mark.parametrize("rounds", [0, 1, 30, 10**6])
@pytest.mark.parametrize("chance", [False, True])
def test_ageing_and_speed_rise_from_one_with_the_replicas_and_never_exceed_their_number(chance, rounds):
    ageing = [schedule.ageing(replicas, rounds, chance) for replicas in range(1, 1001)]
    speed = [schedule.reach(replicas, rounds) * schedule.boost(replicas, rounds, chance) for replicas in range(1, 1001)]
    for factors in (ageing, speed):
        assert factors[0] == 1
        assert all(one - 1e-9 <= following <= number for number, (one, following) in enumerate(pairwise(factors), 2))


def test_many_replicas_lengthen_their_steps_in_a_young_run_but_shorten_them_in_a_game_of_chance():
    assert schedule.boost(128, 200, chance=True) < 1 < schedule.boost(128, 200, chance=False)
