"""How several workers share one level."""

import math
from collections import Counter

import numpy as np
import pytest

from qarena.core.random import seeded
from qarena.learning.algorithm import Progress
from qarena.play.agent import Agent
from qarena.puzzles.contract import UNREACHABLE
from qarena.puzzles.shortest_paths.learner import is_dealt_to
from qarena.puzzles.sokoban.catalog import STARTER
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.solver.attempt import Attempt
from qarena.puzzles.solver.best_first import BY_FEATURES, SearchConfig
from qarena.puzzles.solver.strategies import SOLVING
from qarena.puzzles.solver.tree import BACKWARD, FORWARD
from tests.puzzles.shortest_paths.test_algorithm import finished, task_of
from tests.puzzles.sokoban.reference import Board, random_level

CROWDED = Level(1, "", tuple(generate(4, 12, 14)))


@pytest.mark.parametrize("way", [FORWARD, BACKWARD])
def test_a_weak_search_solves_a_level_once_another_has_shown_the_way(way):
    table = Agent(task_of(CROWDED)).table
    start = table.rules.parse("start")

    def searching(config):
        return Attempt(table.rules.game.puzzle(start, 0), table, [start], config, 20_000, 1 << 22)

    def ended(attempt):
        while not attempt.over:
            attempt.advance(500, seeded(attempt.expanded))
        return attempt

    weak = SearchConfig(way, BY_FEATURES, per_cost=1, focus=20, leads=2)
    assert not ended(searching(weak)).solutions()
    follower = searching(weak)
    follower.advance(2000, seeded(0))  # The lead comes while it is under way.
    strong = ended(searching(SOLVING[-1].config._replace(ways=way)))
    table.merge_column("visits", dict.fromkeys(strong.new_leads(), 1))
    assert not strong.new_leads()
    table.merge_column("proven", ended(follower).solutions())
    assert table.rules.game.result(list(table.solution(start))[-1][1]) == "solved"


def test_leads_to_every_position_change_no_verdict():
    table, verdicts = Agent(task_of(STARTER)).table, Counter()
    eager = SOLVING[-1]._replace(config=SOLVING[-1].config._replace(leads=1))
    for seed in range(40):
        board = Board(random_level(seed, 5, 5, 3).rows)
        left = board.pushes_left()
        table.clear()
        table.merge_column("visits", {table.key(table.rules.parse(board.show(one))): 1 for one in left})
        start, fewest = table.rules.parse(board.show(board.start)), left[board.start]
        if fewest != 0 and (attempt := finished(table, [start], eager, at_once=1)):
            verdicts[fewest is None] += 1
            assert (attempt.estimates().get(table.key(start)) == UNREACHABLE) == (fewest is None)
            assert fewest is None or attempt.solutions()[table.key(start)] >= fewest
    assert min(verdicts[True], verdicts[False]) >= 3


def test_a_learner_leaves_its_leads_in_the_table():
    learner = task_of(Level(1, "", tuple(generate(0, 24, 70)))).algorithm.learner([1], 1)
    table, last_of_third_round = learner.table, 3 * len(SOLVING) - 1
    table.merge_column("attempts", {table.key(table.rules.parse("start")): last_of_third_round})
    learner.train(1, math.inf, Progress())
    rows = table.rows().columns
    assert np.count_nonzero((rows["visits"] > 0) & (rows["proven"] == UNREACHABLE)) > 5


@pytest.mark.parametrize("levels", [1, 3, 100])
@pytest.mark.parametrize("workers", [1, 2, 3, 8, 12, 32])
def test_every_attempt_is_made_and_every_worker_gets_every_strategy(workers, levels):
    numbers = range(len(SOLVING) * 32)
    hands = [
        [number for number in numbers if is_dealt_to(Progress(worker=worker, workers=workers), 2, number, levels)]
        for worker in range(workers)
    ]
    makers = Counter(number for hand in hands for number in hand)
    assert len(makers) == len(numbers)
    assert max(makers.values()) == math.ceil(workers / (len(SOLVING) * levels))
    assert all(len({number % len(SOLVING) for number in hand}) == len(SOLVING) for hand in hands)
