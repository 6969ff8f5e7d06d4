"""The moves that the server makes for a page's board."""

import re

import pytest

from qarena.core.errors import InputError
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.web.board_game import BoardGame, Moment
from tests.games.turn_games import DICE, TRIO
from tests.learning.helpers import random_states


def played(game, position, *moves, seed=0):
    board = BoardGame(Rules(make(game)), [], seed)
    steps = board.begin(Moment(position=position))
    for move in moves:
        steps.append(board.move(steps[-1].moment, move))
    return steps


def test_chance_replies_to_a_move():
    assert len(re.findall("[24]", played("2048", "")[0].moment.position)) == 2
    moment = played("2048", "8,8,0,0/0,0,0,0/0,0,0,0/0,0,0,0", "left")[-1].moment
    first, *others = sorted(map(int, re.split("[,/]", moment.position)), reverse=True)
    assert (first, moment.score, sum(others) in (2, 4)) == (16, [16], True)
    with pytest.raises(InputError, match="'up' is not a legal move"):
        played("2048", "8,8,0,0/0,0,0,0/0,0,0,0/0,0,0,0", "up")


def test_turns_are_skipped_and_each_player_is_paid():
    steps = played(TRIO, "6,0", "3", "2", "1")
    assert [step.mover for step in steps] == [0, 2, 0, None]
    assert steps[-1].moment.score == [0.97, 0.4, -0.07]


def test_chance_can_give_another_turn():
    assert {played(DICE, "", "roll", seed=seed)[-1].mover for seed in range(20)} == {0, 1}


def test_an_environment_is_stepped_through_its_episode():
    steps = played("gym:CliffWalking-v1", "", "0", *"1" * 11, "2")
    assert [step.moment.position for step in steps[:3]] == ["36", "24", "25"]
    assert [(step.moment.score, step.mover) for step in steps[-2:]] == [([-12], 0), ([-13], None)]
    with pytest.raises(InputError, match="only be stepped from its start"):
        played("gym:CliffWalking-v1", "24", "1")


def test_a_list_of_actions_is_replayed():
    steps = played("openspiel:tic_tac_toe", "4,0", "8")
    assert [(step.moment.position, step.mover) for step in steps] == [("start", 0), ("4", 1), ("4,0", 0), ("4,0,8", 1)]
    assert steps[-1].cells == [(2, 2)]


@pytest.mark.parametrize(("game", "length"), [("tictactoe", 3), ("connect4", 4)])
def test_a_line_is_marked_exactly_when_the_move_wins(game, length):
    rules, wins = Rules(make(game)), 0
    for state in random_states(rules, 60, 30):
        for name, action in rules.moves(state).items():
            after, reward = rules.play(state, action)
            cells = rules.definition.drawing.winning_cells(rules.game.grid(after))
            assert (len(cells) >= length and rules.move_cells(state)[name] in cells) if reward else not cells
            wins += bool(reward)
    assert wins > 10


@pytest.mark.parametrize(
    ("grid", "fault"),
    [
        ("0 0 0 0 0 0 0\n" * 3 + "0 0 0 1 0 0 0", "this one has 4 rows"),
        ("......./" * 5 + "..X...", "row 6 has 6"),
        ("." * 40 + "X", "this one has 41 cells"),
    ],
)
def test_a_grid_of_the_wrong_size_is_called_that(grid, fault):
    with pytest.raises(InputError, match=f"6 rows of 7 cells, but {fault}"):
        played("connect4", grid)
