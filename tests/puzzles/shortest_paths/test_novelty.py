"""Ranking detours by how often their queue has been offered them."""

import pytest

from qarena.core.random import seeded
from qarena.play.agent import Agent
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.solver.attempt import Attempt
from qarena.puzzles.solver.best_first import ONE_QUEUE, SearchConfig
from qarena.puzzles.solver.tree import FORWARD
from tests.puzzles.shortest_paths.test_algorithm import task_of


@pytest.mark.parametrize("seed", range(2))
def test_a_search_that_shuns_stale_moves_tries_more_different_ones(seed):
    table = Agent(task_of(Level(1, "", tuple(generate(seed, 14, 20))))).table
    start = table.rules.parse("start")

    def different_moves(staleness):
        config = SearchConfig(FORWARD, ONE_QUEUE, per_detour=1, staleness=staleness)
        attempt = Attempt(table.rules.game.puzzle(start, 0), table, [start], config, 10**6, 1 << 24)
        while attempt.expanded < 1000 and not attempt.over:
            attempt.advance(100, seeded(attempt.expanded))
        return len(set(attempt._tree.nodes["move"][1 : attempt.expanded].tolist()))

    assert different_moves(3) > 1.2 * different_moves(0)
