from functools import cache

import pytest

from qarena.learning.algorithm import Progress
from qarena.learning.recipe import Schedule
from tests.learning.helpers import make_task, play, trained_agent

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@cache
def minimax():
    """The value of each move of each open tic-tac-toe position."""
    table = {}

    def value(board, mark):
        if any(board[a] == board[b] == board[c] != "." for a, b, c in LINES):
            return -1
        if "." in board and board not in table:
            afters = {str(at): board[:at] + mark + board[at + 1 :] for at in range(9) if board[at] == "."}
            table[board] = {move: -value(after, "O" if mark == "X" else "X") for move, after in afters.items()}
        return max(table[board].values()) if "." in board else 0

    value("." * 9, "X")
    return table


def test_the_default_recipe_learns_every_value_of_tictactoe():
    agent = trained_agent(make_task("tictactoe"), 60_000)
    assert len(minimax()) == 4520
    for board, values in minimax().items():
        assert {move.action: round(move.q) for move in agent.query(board).actions} == values


def test_a_table_settles_only_once_values_stop_moving():
    learner = make_task("tictactoe", patience=20_000).algorithm.learner([0], 1)
    play(learner, 20_000)
    assert not learner.settled
    play(learner, 100_000)
    assert learner.settled


def test_the_first_moves_count_every_episode():
    agent = trained_agent(make_task("tictactoe", "classic"), 3000)
    assert sum(move.visits for move in agent.query("start").actions) == 3000


@pytest.mark.parametrize("seed", range(4))
def test_a_running_mean_starts_from_the_initial_value(seed):
    """After one game, each of X's moves lies halfway between 0.5 and its next. A draw is paid as a win here."""
    agent = trained_agent(make_task("tictactoe", "classic", epsilon=0, draw=1), 1, seed)
    plies, moves = len(agent.table), agent.query("start").actions
    payoff, halvings = plies % 2, plies // 2
    assert [move.q for move in moves if move.visits] == [0.5 + (payoff - 0.5) / 2**halvings]
    assert [move.q for move in moves if not move.visits] == [0.5] * 8


def test_a_full_table_adds_no_rows_and_counts_those_it_refuses():
    learner = make_task("tictactoe", "classic", max_rows=50).algorithm.learner([0], 1)
    stats = play(learner, 500)
    assert len(learner.table) == 50
    assert stats.counts["refused"] > 0


def test_exploration_follows_the_episodes_of_the_whole_run():
    def rows_after(episodes):
        settings = {"epsilon": 1, "epsilon_decay": 0.5, "epsilon_floor": 0, "initial": 0}
        learner = make_task("tictactoe", "classic", **settings).algorithm.learner([0], 1)
        learner.train(900, float("inf"), Progress(episodes))
        return len(learner.table)

    assert rows_after(0) > 2 * rows_after(10**6)


@pytest.mark.parametrize(("episode", "value"), [(0, 0.8), (9, 0.8), (10, 0.4), (25, 0.2), (10**9, 0.15)])
def test_a_schedule_falls_in_steps_to_its_floor(episode, value):
    assert Schedule(0.8, 0.5, 10, 0.15).at(episode) == value


def test_one_seed_gives_one_table():
    first, again, other = (trained_agent(make_task("tictactoe"), 300, seed).table.rows() for seed in (1, 1, 2))
    assert first == again != other
