from collections import Counter
from functools import cache
from itertools import product

import pytest

from qarena.core.errors import InputError
from qarena.games.rules import Rules
from qarena.games.tictactoe.game import TicTacToe

GAME = TicTacToe()
RULES = Rules(GAME)


@cache
def moves(state):
    return {action: RULES.play(state, action) for action in RULES.legal(state)}


@cache
def endings(state):
    return sum((endings(after) for after, _ in moves(state).values()), Counter()) or Counter([GAME.result(state)])


@cache
def positions(state=(0, 0)):
    return frozenset([state]).union(*(positions(after) for after, _ in moves(state).values()))


@cache
def minimax(state):
    return max((reward - minimax(after) for after, reward in moves(state).values()), default=0)


def test_the_whole_game_has_the_known_counts():
    assert len(positions()) == len({GAME.key(state) for state in positions()}) == 5478
    assert sum(GAME.over(state) for state in positions()) == 958
    assert len({min(GAME.key(GAME.apply_symmetry(state, n)) for n in range(8)) for state in positions()}) == 765
    assert endings((0, 0)) == {"first": 131_184, "second": 77_904, "draw": 46_080}


def test_a_win_on_the_last_cell_is_no_draw():
    assert GAME.result(RULES.parse("XOXOXOOXX")) == "first"
    assert RULES.play(RULES.parse("XOXOXOOX."), 8)[1] == 1


def test_occupied_cells_take_no_part_in_a_value():
    values = {action: reward - minimax(after) for action, (after, reward) in moves(RULES.parse("X..O.....")).items()}
    assert values == {1: 1, 2: 1, 4: 1, 5: 0, 6: 0, 7: 0, 8: 0}


def test_exactly_the_boards_that_can_arise_are_read():
    read = {}
    for text in map("".join, product("XO.", repeat=9)):
        try:
            read[text] = GAME.parse(text)
        except InputError as error:
            assert "cannot arise" in str(error)
    assert read == {GAME.show(state): state for state in positions()}
    assert not {"XX.......", "XXXOOO..."} & read.keys()


@pytest.mark.parametrize(
    "pasted",
    [
        "x..o.....",
        " X..O..... \n",
        "X--O-----",
        "X__/O__/___",
        "X..\r\nO..\r\n...\r\n",
        "X . .\nO . .\n. . .",
        "X |   |  \n--+---+--\nO |   |  \n--+---+--\n  |   |  ",
        "+---+---+---+\n| X |   |   |\n+---+---+---+\n| O |   |   |\n+---+---+---+\n|   |   |   |\n+---+---+---+",
        " X |   |   \n-----------\n O |   |   \n-----------\n   |   |   ",
        "┌───┬───┬───┐\n│ X │   │   │\n├───┼───┼───┤\n│ O │   │   │\n├───┼───┼───┤\n│   │   │   │\n└───┴───┴───┘",
        '["X", "", "", "O", "", "", "", "", ""]',
        '[["X", null, null], ["O", null, null], [null, null, null]]',
        "[['X', ' ', ' '], ['O', ' ', ' '], [' ', ' ', ' ']]",
        "[1, 0, 0, 2, 0, 0, 0, 0, 0]",
        "[1, 0, 0, -1, 0, 0, 0, 0, 0]",
        '"X..O....."',
    ],
)
def test_boards_are_read_as_people_paste_them(pasted):
    assert GAME.show(RULES.parse(pasted)) == "X..O....."


@pytest.mark.parametrize("text", ["X..O....", "X..O......", "X..Z.....", "4", "X" * 100_001, None, 4])
def test_anything_else_is_refused_in_a_short_message(text):
    with pytest.raises(InputError) as refusal:
        RULES.parse(text)
    assert len(str(refusal.value)) < 200


@pytest.mark.parametrize(
    "pasted",
    [
        "[[ 0.  0.  0.]\n [-1.  0.  1.]\n [ 0.  0.  1.]]\n",
        "tensor([-0., -0., -0., -1., -0.,  1., -0., -0.,  1.])",
        "0.0,0.0,0.0\n-1.0,0.0,1.0\n0.0,0.0,1.0",
        "0 0 0\n-1 0 1\n0 0 1",
        ",,\nO,,X\n,,X",
    ],
)
def test_boards_of_floats_and_of_blank_cells_are_read(pasted):
    assert GAME.show(GAME.parse(pasted)) == "...O.X..X"


def test_a_fraction_is_no_mark():
    with pytest.raises(InputError, match="not a tic-tac-toe position"):
        GAME.parse("[0. 0. 0. -1. 0. 1.5 0. 0. 1.]")
