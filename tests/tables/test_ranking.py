import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.learning.settings import plan_task
from qarena.play.agent import Agent
from tests.learning.helpers import SMALL_2048, make_task


def random_agent(**settings):
    agent = Agent(make_task("2048", tuples=SMALL_2048, **settings))
    agent.table.weights[:-1] = np.random.default_rng(0).normal(size=len(agent.table.weights) - 1)
    return agent


def board(exponents):
    return ",".join(str(1 << exponent if exponent else 0) for exponent in exponents)


@pytest.mark.parametrize(("first", "count"), [(8, 4), (4, 1), (5, 12)])
def test_a_board_reads_the_rows_of_the_board_with_its_ranks(first, count):
    agent, random = random_agent(rank_from=first, ranks=count), np.random.default_rng(1)
    boards = [(random.permutation(16)[random.integers(0, 7, 16)]).tolist() for _ in range(100)]
    network = agent.value_table.plain_network()
    for exponents, value in zip(boards, agent.values(list(map(board, boards))), strict=True):
        large = sorted({exponent for exponent in exponents if exponent >= first})
        ranks = [
            first + min(large.index(exponent), count - 1) if exponent in large else exponent for exponent in exponents
        ]
        rows = network.codes[range(16), ranks].sum(axis=0)
        state = agent.rules.parse(board(exponents))
        assert agent.value_table.keys((state, 0, state)) == rows.tolist()
        assert value == pytest.approx(agent.table.weights[rows].sum(), abs=1e-4)


def test_the_order_of_large_tiles_counts_and_their_size_does_not():
    boards = ([14, 11, 9, 3], [10, 9, 8, 3], [11, 14, 9, 3])
    late, early, out_of_order = random_agent().values([board(row + [0] * 12) for row in boards])
    assert late == early != out_of_order


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("2048", {"rank_from": 3}, "from 4 to 15"),
        ("2048", {"rank_from": 16}, "from 4 to 15"),
        ("2048", {"ranks": 0}, "ranks = 0"),
        ("connect4", {"rank_from": 1}, "games of one"),
        ("connect4", {"horizon": 10}, "games of one"),
    ],
)
def test_settings_that_do_not_suit_the_game_are_refused(game, settings, message):
    with pytest.raises(InputError, match=message):
        plan_task(game, settings=settings)
