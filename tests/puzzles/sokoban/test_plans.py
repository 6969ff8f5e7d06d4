"""Packing plans, and the features by which a search is steered."""

import random

import numpy as np
import pytest

from qarena.core.jit.decorators import kernel
from qarena.core.random import seeded
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.puzzles.contract import BOUND, CLUTTER, COLUMNS, CONNECTIVITY, MOVE, OBSTRUCTION, PROGRESS
from qarena.puzzles.shortest_paths.table import PathsTable
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.packing import parking_stages
from qarena.puzzles.solver.attempt import Attempt
from qarena.puzzles.solver.best_first import BY_FEATURES, SearchConfig
from qarena.puzzles.solver.tree import BACKWARD

pytestmark = pytest.mark.slow

CORRIDOR = "###########|#...      #|##### $ $ #|    # $  @#|    #     #|    #######"
DOOR = "#########|#   #   #|# $   . #|#@$ # . #|#   #   #|#########"


def puzzle_of(position):
    rules = Rules(make("sokoban"))
    start = rules.parse(position)
    return rules, start, rules.game.puzzle(start, 0)


def relaxed_line(rules, start, puzzle):
    config = SearchConfig(BACKWARD, BY_FEATURES, per_detour=1, macros=8)
    attempt = Attempt(puzzle.relaxed(True), PathsTable(rules), [start], config, 100_000, 1 << 22)
    attempt.advance(100_000, seeded(0))
    return attempt.best_line()


@kernel
def expand(puzzle, position, backward, rows):
    dead = puzzle.is_dead(position, backward)
    return dead, puzzle.options(position, backward, True, rows)


def rows_of(puzzle, position, backward=False):
    rows = np.zeros((puzzle.most_options() + 1, COLUMNS), np.int64)
    dead, count = expand(puzzle, position, backward, rows)
    assert dead == (count == 0)
    return rows[:count]


def cell(start, row, column):
    return (row + 1) * start[-2] + column + 1


def test_a_corridor_is_filled_from_its_end():
    rules, start, puzzle = puzzle_of(CORRIDOR)
    stages = parking_stages(puzzle.empty, relaxed_line(rules, start, puzzle), True)
    assert [stage.wanted for stage in stages if stage.wanted] == [[cell(start, 1, column)] for column in (1, 2, 3)]


def test_a_plan_counts_a_parked_box_as_progress():
    _, start, puzzle = puzzle_of(DOOR)
    first, second, parking, player = (cell(start, *at) for at in ((2, 6), (3, 6), (2, 5), (1, 1)))
    gone = len(start) + puzzle.targets[1]
    layouts = [[first, second], [parking, second], [parking, gone[0]], [gone[1], gone[0]]]
    planned = puzzle.following([np.array([*boxes, player], np.uint16) for boxes in layouts], True)
    home, other_home = puzzle.targets[1]
    boxes = [(home, other_home), (first, other_home), (parking, other_home), (parking, second), (first, second)]
    assert [rows_of(planned, np.array([*two, player], np.uint16))[0, PROGRESS] for two in boxes] == [0, 0, 1, 2, 3]


def test_a_box_in_the_only_door_is_a_hotspot_for_those_behind_it():
    _, start, puzzle = puzzle_of(DOOR)
    hotspots = puzzle.surveyed().hotspots[0]
    behind, door, beyond = cell(start, 3, 2), cell(start, 2, 4), cell(start, 2, 5)
    assert (hotspots[door, behind], hotspots[behind, door], hotspots[behind, beyond + start[-2]]) == (1, 1, 0)


@pytest.mark.parametrize("backward", [False, True])
def test_an_option_has_the_features_of_the_position_that_it_leads_to(backward):
    checked = obstructed = dead = 0
    for seed in range(4):
        rules, start, puzzle = puzzle_of("|".join(generate(seed, 8, 3)))
        puzzle, draw = puzzle.following(relaxed_line(rules, start, puzzle), True).surveyed(), random.Random(seed)
        position = puzzle.goals()[0] if backward else puzzle.pack(start)
        for _ in range(3):
            options, live = rows_of(puzzle, position, backward)[1:], [position]
            for option in draw.sample(list(options), min(len(options), 4)):
                child = position.copy()
                puzzle.advance(child, int(option[MOVE]))
                rows = rows_of(puzzle, child, backward)
                dead += len(rows) == 0
                if len(rows):
                    columns = [PROGRESS, CONNECTIVITY, CLUTTER, OBSTRUCTION]
                    assert option[columns].tolist() == rows[0, columns].tolist()
                    assert option[BOUND] <= rows[0, BOUND]
                    checked, obstructed = checked + 1, obstructed + (option[OBSTRUCTION] > 0)
                    live.append(child)
            position = live[-1]
    assert checked > 15
    assert obstructed > 0
    assert backward or dead > 0
