import math
from functools import cache

import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play import players
from qarena.play.agent import Agent
from qarena.play.choice import PlayOptions
from qarena.play.evaluation import evaluate, evaluate_player
from qarena.play.players import Player, baseline, by_table, perfect
from qarena.play.playouts import choose
from qarena.play.referee import Referee
from tests.play.conftest import trained

LINES = ["012", "345", "678", "036", "147", "258", "048", "246"]


def replies(board):
    if won(board):
        return {}
    mark = "X" if board.count(".") % 2 else "O"
    return {cell: board[:cell] + mark + board[cell + 1 :] for cell in range(9) if board[cell] == "."}


def won(board):
    return any("".join(board[int(cell)] for cell in line) in ("XXX", "OOO") for line in LINES)


@cache
def minimax(board):
    """For the player to move, by rules written apart from the product's."""
    if won(board):
        return -1
    return max((-minimax(after) for after in replies(board).values()), default=0)


def choices(rules, player, position):
    state = rules.parse(position)
    return {rules.game.name_action(state, choose(rules, player.chooser, state, seeded(seed))) for seed in range(60)}


def test_perfect_knows_the_value_of_every_move(tictactoe):
    player, boards, positions = perfect("perfect", tictactoe.rules), {"." * 9}, 0
    while boards:
        for board in boards:
            rated = dict(zip(*player.rate(tictactoe.rules.parse(board)), strict=True))
            assert rated == pytest.approx({cell: -minimax(after) for cell, after in replies(board).items()}, abs=1e-6)
        positions += len(boards)
        boards = {after for board in boards for after in replies(board).values()}
    assert positions == 5478


def test_perfect_varies_its_draws_and_takes_the_quickest_win(tictactoe):
    player = perfect("perfect", tictactoe.rules)
    assert choices(tictactoe.rules, player, "....X....") == set("0268")
    assert choices(tictactoe.rules, player, "XX.O....O") == {"2"}


def test_a_large_game_has_no_perfect_player(monkeypatch):
    monkeypatch.setattr(players, "MOST_SOLVED_POSITIONS", 1000)
    with pytest.raises(InputError, match="connect4 has no perfect player"):
        perfect("perfect", Rules(make("connect4")))


@pytest.mark.parametrize(
    ("position", "moves"), [("171717", "1"), ("17171", "1"), ("17", "12"), ("start", "1234567")], ids=str
)
def test_connect_fours_heuristic_wins_else_blocks_else_drops_near_its_own(position, moves):
    rules = Rules(make("connect4"))
    assert choices(rules, baseline(rules, "heuristic"), position) == set(moves)


def test_a_table_blocks_a_win_at_once_unless_it_is_bare(tictactoe):
    agent = Agent(tictactoe)
    assert choices(tictactoe.rules, by_table("", agent), "XX..O....") == {"2"}
    assert choices(tictactoe.rules, by_table("", agent, PlayOptions(bare=True)), "XX..O....") == set("235678")


def test_a_trained_table_cannot_be_beaten_in_either_seat(tictactoe):
    agent = trained(tictactoe, 50_000)

    @cache
    def worst(board, to_move):
        """The table's result when every tie and every reply goes against it."""
        if not replies(board):
            return minimax(board) * (1 if to_move else -1)
        rated = dict(zip(*agent.rate(tictactoe.rules.parse(board)), strict=True))
        cells = [cell for cell in rated if not to_move or rated[cell] == max(rated.values())]
        return min(worst(replies(board)[cell], not to_move) for cell in cells)

    assert (worst("." * 9, True), worst("." * 9, False)) == (0, 0)
    against = evaluate(agent, 100).details["against"]
    assert against["random"]["losses"] == against["heuristic"]["losses"] == 0
    assert against["random"]["wins"] > 80


def test_an_opening_longer_than_any_game_is_cut_to_leave_a_move(tictactoe):
    player = baseline(tictactoe.rules, "random", Agent(tictactoe))
    played = Referee(tictactoe.rules, 0, opening=12).rotated_game([player, player], (), 0).played
    assert (played.opening, len(played.actions)) == (8, 9)


def test_training_against_a_fixed_player_learns_that_players_weaknesses():
    def score_against_heuristic(opponent):
        task = Task(plan_task("tictactoe", settings={"opponent": opponent, "learning_rate": 0.05, "epsilon": 0.3}))
        return evaluate(trained(task, 30_000), 1000).score

    assert score_against_heuristic("heuristic") > score_against_heuristic("self") + 0.05


def test_a_pool_plays_the_table_as_it_was_at_the_last_checkpoints():
    """An empty table can be beaten and a trained one cannot, so the games grow longer once the pool has caught up."""
    task = Task(
        plan_task("tictactoe", settings={"opponent": "pool", "pool_size": 1, "learning_rate": 0.1, "epsilon": 0.05})
    )
    learner = task.algorithm.learner([1], threads=1)

    def moves_a_game(checkpoints, episodes=20_000):
        stats = learner.train(episodes, math.inf, Progress(checkpoints=checkpoints))
        return stats.moves / stats.episodes

    moves_a_game(0)
    against_the_empty_table = moves_a_game(0, 2000)
    for checkpoints in (1, 2, 3):
        moves_a_game(checkpoints)
    assert moves_a_game(4, 2000) > against_the_empty_table + 0.5


def test_a_game_that_is_repeated_counts_once_in_an_interval(tictactoe):
    lowest = Player("lowest", lambda state, random: tictactoe.rules.legal(state)[0])
    assert (
        evaluate_player(tictactoe.rules, lowest, 200, 0, [lowest]).headline == "scores 50% (9% to 91%) against lowest"
    )
