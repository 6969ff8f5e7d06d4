import json

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.games.connect4.game import ConnectFour
from qarena.games.rules import Rules
from tests.games.helpers import random_positions

GAME = ConnectFour()
RULES = Rules(GAME)


@kernel
def successors(game, states, afters, actions):
    count = 0
    for mine, discs in states:
        for i in range(game.legal((mine, discs), actions)):
            after = game.play((mine, discs), actions[i])[0]
            afters[count, 0], afters[count, 1], afters[count, 2] = after[0], after[1], game.key(after)
            count += 1
    return count


def test_each_of_the_first_plies_has_the_known_number_of_positions():
    states, counts = np.zeros((1, 2), np.int64), []
    for _ in range(8):
        afters = np.empty((7 * len(states), 3), np.int64)
        afters = afters[: successors(GAME, states, afters, RULES.action_buffer())]
        states = afters[np.unique(afters[:, 2], return_index=True)[1], :2].copy()
        counts.append(len(states))
    assert counts == [7, 49, 238, 1120, 4263, 16422, 54859, 184275]


@pytest.mark.parametrize(
    ("moves", "result"),
    [
        ("211131416572345677654327654322345677654321", "second"),
        ("75765464544", "first"),
        ("7171717", "first"),
        ("6271271", None),
        ("211112121", None),
    ],
)
def test_lines_reach_the_border_and_do_not_wrap_round_it(moves, result):
    state = RULES.parse(moves)
    assert (None if RULES.legal(state) else GAME.result(state)) == result
    assert RULES.play(RULES.parse(moves[:-1]), int(moves[-1]) - 1) == (state, result is not None)


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ("1111111", "move 7 .* column is full"),
        ("71717171", "move 8 .* already over"),
        ("408", "move 2 .* no such column"),
        ("4 4 10 3", "move 4 .* no such column"),
        ("4x", "move 2 .* no such column"),
    ],
)
def test_an_impossible_move_is_named(moves, message):
    with pytest.raises(InputError, match=message):
        RULES.parse(moves)


@pytest.mark.parametrize("pasted", ["4 4 5 3", "4,4,5,3", "[4, 4, 5, 3]", '"4453"', " 4453\r\n", "4\n4\n5\n3"])
def test_move_lists_are_read_as_people_write_them(pasted):
    assert RULES.parse(pasted) == RULES.parse("4453")


@pytest.mark.parametrize(
    "line",
    ["4453 2", "4453,1", "4453\t-18", "4453 12", '"4453",0.5', "4453;win;3", "4 4 5 3,2", "[4,4,5,3] 1", "4453 0 -2 3"],
)
def test_a_further_field_is_a_label(line):
    assert RULES.parse(line) == RULES.parse("4453")


@pytest.mark.parametrize(
    "line", ["4 2", "4,1", "44 53", "44 53 21", "4453 2 1", "4453 4453", "4 4 5 3,2 1", "1,4453,2", "1,4453,win"]
)
def test_a_field_that_could_be_moves_or_a_label_is_refused(line):
    with pytest.raises(InputError, match=r"could be the moves .* and a label"):
        RULES.parse(line)


@pytest.mark.parametrize(("line", "moves"), [("[4, 2]", "42"), ("4 -2", "4"), ("4 4 2", "442")])
def test_a_short_line_is_read_where_it_can_mean_only_one_thing(line, moves):
    assert RULES.parse(line) == RULES.parse(moves)


def test_any_position_is_read_from_its_drawn_grid():
    for seed in range(10):
        for state in random_positions(RULES, seed):
            grid = GAME.grid(state)
            numbers = [[".XO".index(mark or ".") for mark in row] for row in grid]
            drawings = [
                "\n".join("".join(mark.lower() or "." for mark in row) for row in grid),
                "\n".join("|" + "|".join(mark or " " for mark in row) + "|" for row in grid) + "\n 1 2 3 4 5 6 7",
                json.dumps(grid),
                json.dumps(numbers),
                repr(np.array(numbers, np.float32)),
                "".join(str(number) for row in numbers for number in row),
            ]
            assert [RULES.parse(drawing) for drawing in drawings] == [state] * 6


@pytest.mark.parametrize(
    ("bottom", "message"),
    [
        ("X....../.O.....", "empty cell below"),
        ("......./XX.....", "X starts"),
        ("X....../O......", "no order of moves"),
        ("OOOO.../XXXX...", "no order of moves"),
    ],
)
def test_a_grid_that_cannot_arise_is_refused(bottom, message):
    with pytest.raises(InputError, match=message):
        RULES.parse("......./" * 4 + bottom)


def test_the_moves_as_typed_are_followed():
    assert RULES.append_move("4453", RULES.parse("4453"), 0) == "44531"
    assert RULES.append_move("start", RULES.parse("-"), 3) == "4"
