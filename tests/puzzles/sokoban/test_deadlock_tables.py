"""Tables of dead patterns, against breadth-first search under the second implementation of the rules."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from qarena.core.jit.decorators import kernel
from qarena.games.registry import make
from qarena.puzzles.sokoban.board import WIDTH
from qarena.puzzles.sokoban.deadlock_tables import has_dead_pattern, make_tables, no_tables
from qarena.puzzles.sokoban.generator import generate
from tests.puzzles.sokoban.reference import Board

PLENTY = 1 << 30
ONE_WAY = ("########", "#      #", "# $$   #", "#@    ##", "###  ###", "#..    #", "########")


@kernel
def is_dead(empty, tables, position, backward):
    return has_dead_pattern(empty, tables, position, backward)


def judge_of(rows, most_bits=PLENTY):
    game = make("sokoban")
    start = game.parse("|".join(rows))
    puzzle = game.puzzle(start, 0)
    tables = make_tables(puzzle.empty, puzzle.targets, most_bits, no_tables())

    def judge(boxes, player, backward):
        cells = [(row + 1) * start[WIDTH] + column + 1 for row, column in (*boxes, player)]
        return is_dead(puzzle.empty, tables, np.array(cells, np.uint16), backward)

    return judge, tables


@pytest.mark.parametrize(("boxes", "most_bits", "size"), [(2, PLENTY, 2), (3, PLENTY, 3), (4, PLENTY, 3), (3, 5000, 2)])
def test_no_solvable_position_is_dead_and_a_table_of_all_the_boxes_is_exact(boxes, most_bits, size):
    verdicts, sizes = Counter(), set()
    for seed in range(12):
        board = Board(rows := generate(seed, 7, boxes))
        (judge, tables), left = judge_of(rows, most_bits), board.pushes_left()
        sizes.add(tables.size)
        for before in list(left)[:1500]:
            for after in board.successors(before):
                [player] = before[0] - after[0]
                dead, solvable = judge(after[0], player, False), left[after] is not None
                assert not (solvable and (dead or judge(after[0], player, True))), board.show(after)
                assert dead or solvable or tables.size < boxes, board.show(after)
                verdicts[dead] += 1
    assert size in sizes
    assert min(verdicts[True], verdicts[False]) > 50


def test_backward_a_pattern_is_dead_if_no_pushes_lead_to_it():
    board, (judge, tables) = Board(ONE_WAY), judge_of(ONE_WAY)
    reachable, verdicts = board.pushes_left(), Counter()
    usable = [(row - 1, column - 1) for row, column in np.argwhere(tables.box_numbers.reshape(-1, 10) >= 0).tolist()]
    for boxes, (down, right) in product(combinations(usable, 2), [(0, 1), (0, -1), (1, 0), (-1, 0)]):
        player = boxes[0][0] + down, boxes[0][1] + right
        if player not in board.walls | {*boxes}:
            dead = judge(boxes, player, True)
            assert dead == (board.position(frozenset(boxes), player) not in reachable), (boxes, player)
            verdicts[dead] += 1
    assert min(verdicts[True], verdicts[False]) > 10


def test_without_room_for_a_table_nothing_is_dead():
    judge, tables = judge_of(ONE_WAY, most_bits=100)
    assert tables.size == 0
    assert not judge([(1, 1), (1, 2)], (1, 3), False)
