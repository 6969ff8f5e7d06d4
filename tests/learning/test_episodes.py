from itertools import count

import pytest

from qarena.core.random import seeded
from qarena.learning.algorithm import Progress
from qarena.learning.episodes import EpisodeScheduler
from qarena.search.policy import HEURISTIC, RANDOM
from tests.learning.helpers import make_task


def scheduler_of(**settings):
    """Its frozen tables are just the numbers 1, 2, 3 and so on."""
    task, copies = make_task("tictactoe", **settings), count(1)

    def freeze():
        number = next(copies)
        return lambda: number

    return EpisodeScheduler(task.rules, task.spec.recipe, freeze)


def test_a_schedule_counts_the_episodes_that_other_workers_and_threads_play_meanwhile():
    scheduler = scheduler_of(epsilon=1, epsilon_decay=0.5, epsilon_interval=100)
    scheduler.follow(Progress(episodes=100, workers=4))
    scheduler.played(25)
    plan = scheduler.plan(50, threads=5)
    assert [plan.epsilon(episode) for episode in (0, 4, 5)] == [0.25, 0.25, 0.125]
    scheduler.follow(Progress(episodes=300, workers=4))
    assert scheduler.plan(50).epsilon(0) == 0.125


@pytest.mark.parametrize(("opponent", "kind"), [("random", RANDOM), ("heuristic", HEURISTIC)])
def test_a_fixed_opponent_is_the_one_that_was_asked_for(opponent, kind):
    assert scheduler_of(opponent=opponent).opponent(seeded(0)).kind == kind


def test_the_pool_holds_one_table_for_each_of_the_latest_checkpoints():
    scheduler, random = scheduler_of(opponent="pool", pool_size=3), seeded(0)
    for checkpoints in (0, 0, 1, 2, 2, 3, 3):
        scheduler.follow(Progress(checkpoints=checkpoints))
    assert {scheduler.opponent(random).values for _ in range(50)} == {2, 3, 4}
