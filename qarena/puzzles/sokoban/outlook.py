"""How the boxes of a position stand to the goals, in a few small numbers that do not depend on the level's size.

It rests on tables of the pushes that take a lone box to each goal, while some other boxes stand as walls. A table has
five rows for a cell: one for each side that the player may be on, and the least of those.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.core.random import mix
from qarena.puzzles.sokoban.board import BOX, GOAL, NEVER, WALL, copy, fill, flood, is_free, is_stray, offset
from qarena.puzzles.sokoban.deadlocks import keep_frozen
from qarena.puzzles.sokoban.matching import match
from qarena.puzzles.sokoban.obstacles import fix_obstacles, place_boxes
from qarena.puzzles.sokoban.slides import CELL, LENGTH, SIDES, find_slides, free_sides, reached_sides

MOST_BOXES, MOST_TABLE, TABLES = 40, 1 << 17, 64
"""A level with more boxes, or with larger tables, is judged by each box's nearest goal alone."""
ROWS_PER_CELL, _ANY_SIDE = 5, 4
STEPS, QUEUE, _WALLS, _ROWS, _MARKS = range(5)
GRIDS = 5
BOUND, PACKED, STRAYS, CORRALS, SHUT_GOALS, READY, MOVABLE, BEST_SLIDE, OPEN_GOALS, FIRST_BOX = range(10)
"""The places in an outlook.

BOUND       the cheapest matching of boxes to goals, with the frozen boxes as walls; `NEVER` at a dead end
PACKED      the same, if every box on a goal stays there
STRAYS      the boxes off the goals
CORRALS     the cells of floor that the player cannot reach; SHUT_GOALS counts the goals among them
READY       the strays that can be taken to a goal now, and leave a matching for the rest
MOVABLE     the strays that can be pushed without being lost
BEST_SLIDE  the least `PACKED` after a ready box is taken to a goal, with the pushes for that
OPEN_GOALS  the goals to which some stray can be taken now
FIRST_BOX   from here on, a profile of each box: [ its best slide: 3 bits | room to move: 2 | on a goal: 1 ]
            The slide is 0 if it can be taken to no goal, 1 if that leaves no matching, and else 2 + the `graded` cost.
"""
ON_GOAL = 1


class Workspace(NamedTuple):
    state: np.ndarray
    boxes: np.ndarray
    goals: np.ndarray
    grids: np.ndarray
    obstacles: np.ndarray
    """The level's walls as fixed obstacles, and the boxes of the last survey."""
    spare_obstacles: np.ndarray
    slides: np.ndarray
    pulls: np.ndarray
    matching: np.ndarray
    tables: np.ndarray
    """A cache of tables. It is empty if the level is too large for them."""
    tags: np.ndarray
    """For which board and which standing boxes each table was made."""
    salt: int


@helper
def survey(work: Workspace, outlook: np.ndarray) -> None:
    """Fills the outlook of `work.state`, and the player's `STEPS`. At a dead end it fills only `BOUND`."""
    state, boxes, walls, steps = work.state, work.boxes, work.grids[_WALLS], work.grids[STEPS]
    fill(outlook, 0)
    copy(state, walls)
    keep_frozen(walls, boxes)
    for index in range(len(boxes)):
        box = boxes[index]
        outlook[STRAYS] += is_stray(state, box)
        outlook[FIRST_BOX + index] = state[box] & GOAL != 0
        outlook[BOUND] += NEVER if is_stray(walls, box) else state[box] >> 3
        if state[box] >> 3 == NEVER or is_stray(walls, box):
            outlook[BOUND] = NEVER
            return
    outlook[BOUND] = outlook[PACKED] = min(outlook[BOUND], NEVER // 2)
    flood(state, steps, work.grids[QUEUE])
    if len(work.tables):
        rows = work.grids[_ROWS, : len(boxes)]
        for index in range(len(boxes)):
            rows[index] = _row(boxes[index], reached_sides(state, steps, boxes[index]))
        outlook[BOUND] = _matched(work, rows)
        if outlook[BOUND] == NEVER:
            return
        for index in range(len(boxes)):
            walls[boxes[index]] = state[boxes[index]] & ~(BOX * is_stray(state, boxes[index]))
        outlook[PACKED] = _matched(work, rows)
        _survey_slides(work, rows, outlook)
    _survey_corrals(work, outlook)


@helper
def _row(cell: int, sides: int) -> int:
    """The row of a table for a box with the player on any one of these sides, since all of them are connected."""
    side = 0
    while side < _ANY_SIDE and not sides >> side & 1:
        side += 1
    return ROWS_PER_CELL * cell + side


@helper
def _matched(work: Workspace, rows: np.ndarray) -> int:
    """The cheapest matching of the boxes at `rows`, while those in the grid `_WALLS` stand still on their goals."""
    walls, goals, pulls, tag = work.grids[_WALLS], work.goals, work.pulls, work.salt
    for column in range(len(goals)):
        if walls[goals[column]] & BOX:
            tag ^= mix(goals[column])
    slot = tag & TABLES - 1
    table = work.tables[slot]
    if work.tags[slot] != tag:
        fix_obstacles(walls, WALL | BOX, work.spare_obstacles)
    for column in range(len(goals) if work.tags[slot] != tag else 0):
        goal = goals[column]
        for row in range(len(table)):
            table[row, column] = NEVER
        sides = free_sides(walls, goal) if is_free(walls, goal) else 0
        for row in range(find_slides(walls, goal, sides, True, True, work.spare_obstacles, pulls)):
            for side in range(ROWS_PER_CELL):
                if row == 0 or side == _ANY_SIDE or pulls[row, SIDES] >> side & 1:
                    at = ROWS_PER_CELL * pulls[row, CELL] + side
                    table[at, column] = min(table[at, column], pulls[row, LENGTH])
    work.tags[slot] = tag
    return match(table, rows, work.matching)


@helper
def _survey_slides(work: Workspace, rows: np.ndarray, outlook: np.ndarray) -> None:
    """Looks at where each box can be taken while the others stand still."""
    state, boxes, walls, marks, slides = work.state, work.boxes, work.grids[_WALLS], work.grids[_MARKS], work.slides
    outlook[BEST_SLIDE] = NEVER
    place_boxes(state, boxes, work.obstacles)
    for column in range(len(work.goals)):
        marks[work.goals[column]] = -1
    for index in range(len(boxes)):
        box, own_row, standing = boxes[index], rows[index], walls[boxes[index]]
        stray, sides = is_stray(state, box), reached_sides(state, work.grids[STEPS], box)
        state[box] ^= BOX
        walls[box] &= ~BOX
        room, best = 0, 2 * NEVER
        for row in range(1, find_slides(state, box, sides, False, True, work.obstacles, slides)):
            cell = slides[row, CELL]
            room += state[cell] >> 3 != NEVER
            if state[cell] & GOAL and cell != box and marks[cell] != index:
                outlook[OPEN_GOALS] += stray & (marks[cell] < 0)
                marks[cell], rows[index] = index, ROWS_PER_CELL * cell
                walls[cell] |= BOX
                best = min(best, slides[row, LENGTH] + _matched(work, rows))
                walls[cell] &= ~BOX
        state[box] ^= BOX
        walls[box], rows[index] = standing, own_row
        slide = 0 if best == 2 * NEVER else 1 if best >= NEVER else 2 + graded(best - outlook[BOUND])
        outlook[FIRST_BOX + index] |= slide << 3 | (min(room, 2) + (room > 5)) << 1
        outlook[READY] += stray & (best < NEVER)
        outlook[MOVABLE] += stray & (room > 0)
        if stray:
            outlook[BEST_SLIDE] = min(outlook[BEST_SLIDE], best)


@helper
def _survey_corrals(work: Workspace, outlook: np.ndarray) -> None:
    """It floods the floor behind the boxes, so that the cells outside the level's wall do not count."""
    state, steps, stack, top = work.state, work.grids[STEPS], work.grids[QUEUE], len(work.boxes)
    copy(work.boxes, stack)
    while top:
        top -= 1
        cell = stack[top]
        for direction in range(4):
            near = cell + offset(state, direction)
            if steps[near] == NEVER and not state[near] & (WALL | BOX):
                outlook[CORRALS] += 1
                outlook[SHUT_GOALS] += state[near] & GOAL != 0
                steps[near], stack[top] = NEVER + 1, near
                top += 1
    for cell in range(len(steps) if outlook[CORRALS] else 0):
        steps[cell] = min(steps[cell], NEVER)


@helper
def has_room(profile: int) -> bool:
    return profile >> 1 & 3 > 0


@helper
def is_ready(profile: int) -> bool:
    return profile >> 3 > 1


@helper
def graded(extra: int) -> int:
    """From 0 to 5 for a number of extra pushes: none, up to 2, 4 or 8, more, and no way at all."""
    return (extra > 0) + (extra > 2) + (extra > 4) + (extra > 8) + (extra > NEVER // 2)
