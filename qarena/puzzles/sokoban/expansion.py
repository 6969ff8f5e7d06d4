"""The key, the bound and the options of a position under the true rules. The helpers take a `SearchProblem`."""

from typing import Any

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.contract import BOUND, CLOSED, CLUTTER, CONNECTIVITY, COST, MOVE, OBSTRUCTION, OUT_OF_PLAN, PROGRESS
from qarena.puzzles.sokoban import board, deadlocks
from qarena.puzzles.sokoban.board import BOX, NEVER, PLAYER, copy, fill, flood, offset, unsigned
from qarena.puzzles.sokoban.deadlock_tables import has_dead_pattern
from qarena.puzzles.sokoban.deadlocks import FROZEN, QUEUE, SPARE, STATE, STEPS, set_up
from qarena.puzzles.sokoban.matching import MOST_MATCHED, WITHOUT, fill_distances, find_detours, match, match_without
from qarena.puzzles.sokoban.obstacles import place_boxes
from qarena.puzzles.sokoban.plan import add_box, current_stage, progress
from qarena.puzzles.sokoban.regions import count_regions, crowding
from qarena.puzzles.sokoban.slides import CELL, LENGTH, PIECES, SIDE, find_slides, free_sides, reached_sides

MOST_MACROS = 4096


@helper
def locate(problem: Any, position: np.ndarray) -> int:
    """Sets up `STATE` and the player's `STEPS`, unless they are this position's. Returns the first cell reached."""
    grids, located, differences = problem.grids, problem.located, 0
    for index in range(len(position)):
        differences |= located[index] ^ position[index]
    if differences:
        copy(position, located)
        set_up(problem.empty, position[:-1], grids[STATE])
        grids[STATE, PLAYER] = position[-1]
        located[-1] = flood(grids[STATE], grids[STEPS], grids[QUEUE])
    return located[-1]


@helper
def key(problem: Any, position: np.ndarray) -> int:
    code = problem.outside_key ^ board.player_code(problem.salt, locate(problem, position))
    for index in range(len(position) - 1):
        code ^= board.box_code(problem.salt, position[index])
    return code


@helper
def _distance_table(problem: Any, position: np.ndarray, backward: bool) -> int:
    """Which table of distances holds from here on; -1 if a box is frozen off its goal."""
    walls, boxes, code, table = problem.grids[FROZEN], position[:-1], 1, 0 if backward else 1
    if backward:
        copy(problem.empty, walls)
    else:
        set_up(problem.empty, boxes, walls)
        deadlocks.keep_frozen(walls, boxes)
    for index in range(len(boxes)):
        if board.is_stray(walls, boxes[index]):
            return -1
        if walls[boxes[index]] & BOX:
            code ^= board.box_code(problem.salt, boxes[index])
    if len(boxes) > MOST_MATCHED:
        return table
    if code != 1:
        table = 2 + code % (len(problem.cached) - 2)
    if problem.cached[table] != code:
        problem.cached[table] = code
        targets = problem.targets[int(backward)]
        fill_distances(walls, targets, backward, problem.distances[table], problem.spare_obstacles, problem.slides)
    return table


@helper
def _bound(distances: np.ndarray, boxes: np.ndarray, matching: np.ndarray) -> int:
    if len(boxes) <= MOST_MATCHED:
        return match(distances, boxes, matching)
    total = 0
    for index in range(len(boxes)):
        if distances[boxes[index], 0] == NEVER:
            return NEVER
        total += distances[boxes[index], 0]
    return min(total, NEVER // 2)


@helper
def checked_bound(problem: Any, position: np.ndarray, backward: bool) -> tuple[int, int]:
    """The table of distances, and the bound, which is NEVER at a dead end."""
    if has_dead_pattern(problem.empty, problem.deadlock_tables, position, backward):
        return -1, NEVER
    table = _distance_table(problem, position, backward)
    bound = NEVER if table < 0 else _bound(problem.distances[table], position[:-1], problem.matchings[int(backward)])
    if bound >= NEVER or backward:
        return table, bound
    first = locate(problem, position)
    dead = deadlocks.is_corral_deadlock(problem.empty, position[:-1], first, problem.corral_search, problem.grids)
    return table, NEVER if dead else bound


@helper
def options(problem: Any, position: np.ndarray, backward: bool, macros: bool, options: np.ndarray) -> int:
    grids, boxes, own = problem.grids, position[:-1], options[0]
    table, own[BOUND] = checked_bound(problem, position, backward)
    if own[BOUND] >= NEVER:
        return 0
    state, plan, hotspots = grids[STATE], problem.plans[int(backward)], problem.hotspots[int(backward)]
    locate(problem, position)
    copy(problem.empty, state)
    copy(plan.starts, plan.scores)
    fill(problem.obstruction, 0)
    state[PLAYER], own[CLUTTER], own[OBSTRUCTION] = position[-1], 0, 0
    for index in range(len(boxes)):
        own[CLUTTER] += crowding(state, boxes[index])
        state[boxes[index]] |= BOX
        add_box(plan, boxes[index], 1)
        own[OBSTRUCTION] += problem.obstruction[boxes[index]]
        if len(hotspots):
            _add(hotspots[boxes[index]], problem.obstruction)
    own[PROGRESS], own[CONNECTIVITY] = progress(plan, 0), count_regions(state, grids)
    stage, own[OUT_OF_PLAN], own[CLOSED] = current_stage(plan), 0, 1
    for index in range(len(boxes)):
        own[OUT_OF_PLAN] += plan.misplaced[stage, boxes[index]]
    if macros:
        place_boxes(state, boxes, problem.obstacles)
    if len(boxes) <= MOST_MATCHED:
        find_detours(problem.distances[table], boxes, problem.matchings[int(backward)], problem.detours)
    corral, count = 0 if backward else deadlocks.find_pi_corral(state, grids[STEPS], boxes, grids), 1
    for index in range(len(boxes)):
        box = boxes[index]
        if deadlocks.borders_corral(grids, corral, box):
            state[box] ^= BOX
            add_box(plan, box, -1)
            first, far = count, macros and count < MOST_MACROS
            count = _add_slides(problem, boxes, index, table, backward, far, options, count)
            _add_advice(problem, boxes, box, stage, backward, own, options[first:count])
            state[box] ^= BOX
            add_box(plan, box, 1)
    return count


@helper
def _add(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] += source[index]


@helper
def _add_advice(
    problem: Any, boxes: np.ndarray, box: int, stage: int, backward: bool, own: np.ndarray, options: np.ndarray
) -> None:
    """Fills in the last three columns for the options of one box, which has been lifted out of the state."""
    state, hotspots, obstruction = problem.grids[STATE], problem.hotspots[int(backward)], problem.obstruction
    misplaced = problem.plans[int(backward)].misplaced[stage]
    shuts = len(hotspots) > 0 and reached_sides(state, problem.grids[STEPS], box) != free_sides(state, box)
    for row in range(len(options)):
        option = options[row]
        cell = (option[MOVE] >> 2) % len(state)
        with_itself = hotspots[box, cell] if len(hotspots) else 0
        option[OBSTRUCTION] = own[OBSTRUCTION] - obstruction[box] + obstruction[cell] - with_itself
        option[OUT_OF_PLAN] = own[OUT_OF_PLAN] - misplaced[box] + misplaced[cell]
        opens = shuts and option[COST] == 1 and _gives_access(problem, boxes, box, cell, option[MOVE] & 3, backward)
        option[CLOSED] = not opens


@helper
def _gives_access(problem: Any, boxes: np.ndarray, box: int, cell: int, side: int, backward: bool) -> bool:
    """Whether taking the lifted `box` to `cell` lets the player move another box from a side that was out of reach."""
    state, before, after = problem.grids[STATE], problem.grids[STEPS], problem.grids[SPARE]
    player, state[PLAYER] = state[PLAYER], cell + offset(state, side)
    state[cell] ^= BOX
    flood(state, after, problem.grids[QUEUE])
    found = False
    for way in range(4 * len(boxes)):
        other, step = boxes[way >> 2], offset(state, way & 3)
        if other != box and after[other - step] != NEVER and before[other - step] == NEVER:
            ahead = other - 2 * step if backward else other + step
            found |= board.is_free(state, ahead) and (backward or state[ahead] >> 3 != NEVER)
    state[cell] ^= BOX
    state[PLAYER] = player
    return found


@helper
def _add_slides(
    problem: Any,
    boxes: np.ndarray,
    index: int,
    table: int,
    backward: bool,
    macros: bool,
    options: np.ndarray,
    count: int,
) -> int:
    """Adds the options of one box, which has been lifted out of the state, and returns the new count."""
    state, slides, box, own = problem.grids[STATE], problem.slides, boxes[index], options[0]
    sides = reached_sides(state, problem.grids[STEPS], box)
    rows = find_slides(state, box, sides, backward, macros, problem.obstacles, slides)
    if rows == 1:
        return count
    distances, matching = problem.distances[table], problem.matchings[int(backward)]
    others = matching[WITHOUT]
    if len(boxes) <= MOST_MATCHED:
        match_without(own[BOUND], matching, problem.detours, index)
    else:
        others[0] = own[BOUND] - distances[box, 0]
    clutter = own[CLUTTER] - crowding(state, box)
    regions = own[CONNECTIVITY] - slides[0, PIECES]
    for row in range(1, rows):
        cell, length, bound = slides[row, CELL], slides[row, LENGTH], np.int32(NEVER)
        if length > 1 and max(count, length) >= MOST_MACROS:  # Single pushes come first, so all are kept.
            break
        for target in range(distances.shape[1]):
            bound = min(bound, np.int32(distances[unsigned(cell), target] + others[target]))
        if bound < NEVER:
            option = options[count]
            option[MOVE] = (index * len(state) + cell) << 2 | slides[row, SIDE]
            option[COST], option[BOUND] = length, bound
            option[PROGRESS] = progress(problem.plans[int(backward)], cell)
            option[CONNECTIVITY] = regions + slides[row, PIECES]
            option[CLUTTER] = clutter + crowding(state, cell)
            count += 1
    return count
