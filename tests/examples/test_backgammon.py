"""The rules of `examples/backgammon.py`, and its moves as a person makes them."""

from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from qarena.cli.boards import draw_answer
from qarena.cli.interactive_game import read_move
from qarena.core.errors import InputError
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.answers import ActionValue, Answer
from qarena.web.board_game import BoardGame, Moment
from tests.examples.backgammon_reference import Reference
from tests.learning.helpers import random_states

pytestmark = pytest.mark.slow

BACKGAMMON = f"{Path(__file__).parents[2]}/examples/backgammon.py:Backgammon"
OPENING = "24x2,13x5,8x3,6x5"


@pytest.fixture(scope="module")
def rules():
    return Rules(make(BACKGAMMON))


@pytest.fixture(scope="module")
def states(rules):
    return [state for state in random_states(rules, 400, 200) if rules.legal(state)]


def as_array(rules, state):
    cells = [rules.game.cell(state, number) for number in range(28)]
    dice = [int(die) for die in f"{state[4]:02o}"[:2]]
    points = [cell - 15 for cell in cells[:24]]
    return np.array([-cells[26], *points, cells[24], cells[25], -cells[27], *dice, 0, 0], np.int8)


def test_every_position_has_the_turns_of_a_second_implementation(rules, states):
    reference, actions = Reference(), np.empty(4000, np.int64)
    assert len(states) > 100
    for state in states:
        array = as_array(rules, state)
        expected = [reference.play(array, int(action)) for action in actions[: reference.legal(array, actions)]]
        found = [rules.play(state, action) for action in rules.moves(state).values()]
        assert sorted((as_array(rules, after).tolist(), reward) for after, reward in found) == sorted(
            (after.tolist(), reward) for after, reward in expected
        ), rules.game.show(state)
        assert rules.parse(rules.game.show(state)) == state


@pytest.mark.parametrize(
    ("position", "moves"),
    [
        ("24x1/12x2/X65", ["24/18"]),  # Either die can be played, but not both.
        ("25x1,6x5/6x2,5x2/X65", ["pass"]),
        ("25x2/6x2/X65", ["bar/20"]),
        ("3x1,2x1/6x1/X64", ["3/off 2/off"]),
        ("7x1,1x3/6x1/X66", ["7/1 1/off 1/off 1/off"]),
        ("7x1,1x3/6x1/X6x2", ["7/1 1/off"]),
    ],
)
def test_the_awkward_rules(rules, position, moves):
    assert list(rules.moves(rules.parse(position))) == moves


@pytest.mark.parametrize("position", ["6x16/6x1/X65", "6x1/19x1/X65", "6x1/6x1/X70", "6x1/6x1/X654", "6x1/X65", ""])
def test_a_position_that_cannot_be_is_refused(rules, position):
    with pytest.raises(InputError):
        rules.parse(position)


def test_the_parts_of_a_turn_lead_to_exactly_the_legal_turns(rules, states):
    def ends(position):
        parts = rules.definition.drawing.parts(position)
        return set().union(*map(ends, set(parts.values()))) if parts else {position}

    for state in [state for state in states if len(rules.legal(state)) < 12][:40]:
        if "pass" not in rules.moves(state):
            legal = {rules.game.show(rules.play(state, action)[0]) for action in rules.legal(state)}
            assert ends(rules.game.show(state)) == legal


def test_a_turn_is_typed_in_any_order_or_as_one_run(rules):
    state = rules.parse(f"{OPENING}/{OPENING}/X65")
    moves = rules.moves(state)
    assert read_move(rules, state, "13/8, 24/18") == moves["24/18 13/8"]
    assert read_move(rules, state, "24/13") == moves["24/18 18/13"]
    assert [read_move(rules, state, typed) for typed in ("24/18", "24/19 13/7", "/")] == [None] * 3


def test_a_terminal_shows_the_whole_board_with_the_best_of_many_turns(rules):
    state, console = rules.parse(position := f"{OPENING}/{OPENING}/X44"), Console(width=80, record=True)
    moves = [ActionValue(name, 0.0, None, 0, "") for name in rules.moves(state)]
    console.print(draw_answer(rules, Answer(position, False, rules.game.grid(state), moves), most=16))
    said = console.export_text()
    assert ("22 23 24  |" in said, f"and {len(moves) - 16} more" in said) == (True, True)


def test_a_turn_is_clicked_checker_by_checker(rules):
    board = BoardGame(rules, [], 0)
    [step] = board.begin(Moment(position=f"{OPENING}/{OPENING}/O65"))
    assert step.mover == 1
    for cell in [(11, 0), (1, 5), (1, 4)]:  # These are O's points 13, 7 and 8.
        step = board.click(step.moment, cell, step.picked)
    assert step.picked == ["13", "7", "8"]
    with pytest.raises(InputError, match="no move goes"):
        board.click(step.moment, (1, 11), step.picked)
    step = board.click(step.moment, (1, 10), step.picked)
    assert (step.label, step.mover) == ("13/7 8/3", 0)
