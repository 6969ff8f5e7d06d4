"""Freeze deadlocks, corral deadlocks and PI-corral pruning. None of them loses a solution.

`grids` is scratch space with a row for each of the uses named here. A box on cell 0 is one that has been taken away.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.bits import lowest_one
from qarena.core.jit.decorators import helper
from qarena.core.random import mix
from qarena.puzzles.sokoban.board import BOX, GOAL, NEVER, WALL, copy, fill, is_free, is_stray, offset, spread, unsigned
from qarena.puzzles.sokoban.slides import free_sides, reached_sides

STATE, STEPS, QUEUE, FROZEN, SPARE, _CORRALS, _OPEN, _REACH, _TRIAL, _TRIAL_REACH, GRIDS = range(11)
CORRAL_POSITIONS = 256
_CACHED_RESULTS = 1 << 17


class CorralSearch(NamedTuple):
    """The scratch space of `is_corral_deadlock`."""

    positions: np.ndarray
    keys: np.ndarray
    pending: np.ndarray
    cache: np.ndarray
    """The same few corrals come up again and again. Each is cached as its key, with the answer in the lowest bit."""


def make_corral_search(boxes: int, cached_results: int = _CACHED_RESULTS) -> CorralSearch:
    keys, pending = np.zeros((2, CORRAL_POSITIONS), np.int64)
    positions = np.zeros((CORRAL_POSITIONS, boxes), np.uint16)
    return CorralSearch(positions, keys, pending, np.zeros(cached_results, np.int64))


@helper
def set_up(empty: np.ndarray, boxes: np.ndarray, state: np.ndarray) -> None:
    """A box that lies beyond the board is left out."""
    copy(empty, state)
    for index in range(len(boxes)):
        state[unsigned(boxes[index] * (boxes[index] < len(state)))] |= BOX


@helper
def _is_dead(state: np.ndarray, cell: int) -> bool:
    return state[unsigned(cell)] >> 3 == NEVER


@helper
def keep_frozen(state: np.ndarray, boxes: np.ndarray) -> None:
    """Lifts movable boxes out of `state` in turn. Those that are left can never usefully move."""
    lifted = True
    while lifted:
        lifted = False
        for index in range(len(boxes)):
            box = boxes[index]
            if state[box] & BOX and (_can_shift(state, box, 1) or _can_shift(state, box, offset(state, 3))):
                state[box] ^= BOX
                lifted = True


@helper
def _can_shift(state: np.ndarray, box: int, step: int) -> bool:
    free = is_free(state, box - step) & is_free(state, box + step)
    return free and not _is_dead(state, box - step) & _is_dead(state, box + step)


@helper
def find_pi_corral(state: np.ndarray, steps: np.ndarray, boxes: np.ndarray, grids: np.ndarray) -> int:
    """The corral whose pushes are enough to try, for `borders_corral`; 0 if all must be.

    A corral is floor that the player cannot reach. If one must be opened some day, every first push of its barrier goes
    into it, and all of those pushes can be made now, then nothing is lost by making one at once (a "PI-corral").
    """
    best, fewest, count = 0, NEVER, 0  # Each corral has one bit in the marks of its cells.
    fill(grids[_CORRALS], 0)
    for index in range(len(boxes)):
        box = boxes[index]
        sides = free_sides(state, box) & ~reached_sides(state, steps, box) if box else 0
        while sides:
            seed, sides = box + offset(state, lowest_one(sides)), sides & sides - 1
            if not grids[_CORRALS, seed] and count < 31:
                pushes = _close_corral(state, steps, seed, 1 << count, grids)
                if pushes < fewest:
                    best, fewest = 1 << count, pushes
                count += 1
    return best


@helper
def borders_corral(grids: np.ndarray, corral: int, box: int) -> bool:
    return grids[_CORRALS, box] & corral == corral


@helper
def _close_corral(state: np.ndarray, steps: np.ndarray, seed: int, corral: int, grids: np.ndarray) -> int:
    """Grows a corral by whatever stands in the way of its barrier. Returns the number of pushes into it, or NEVER."""
    queue, inside = grids[QUEUE], grids[_CORRALS]
    inside[seed] |= corral
    queue[0], head, count, pushes, unfinished = seed, 0, 1, 0, False
    while head < count:
        cell = queue[unsigned(head)]
        head += 1
        unfinished |= is_stray(state, cell) | (state[cell] & (BOX | GOAL) == GOAL)
        if not state[cell] & BOX:
            for direction in range(4):
                near = unsigned(cell + offset(state, direction))
                new = (state[near] & WALL == 0) & (inside[near] & corral == 0)
                inside[near] |= corral
                queue[unsigned(count)] = near
                count += new
            continue
        for direction in range(4):
            ahead, behind = unsigned(cell + offset(state, direction)), unsigned(cell - offset(state, direction))
            if (state[ahead] | state[behind]) & WALL or _is_dead(state, ahead) or inside[behind] & corral:
                continue
            needed = ahead
            if steps[behind] == NEVER:
                needed = ahead if state[ahead] & BOX and inside[ahead] & corral else behind
            elif steps[ahead] != NEVER:
                return NEVER
            else:
                pushes += is_free(state, ahead)
            if not inside[needed] & corral:
                inside[needed] |= corral
                queue[count] = needed
                count += 1
    return pushes if unfinished else NEVER


@helper
def is_corral_deadlock(
    empty: np.ndarray, boxes: np.ndarray, first: int, search: CorralSearch, grids: np.ndarray
) -> bool:
    """Whether some boxes close off floor in a way that no pushes can undo.

    It needs their `STATE`, the player's `STEPS` and the `first` cell of those. It plays an easier game, in which a box
    vanishes once it can be pushed onto floor that the player reaches. Only the barriers of corrals are left, and the
    player's floor only grows, so no walk starts anew.
    """
    found, keys, _, cache = search
    copy(grids[STATE], grids[_TRIAL])
    copy(grids[STEPS], grids[_OPEN])
    copy(boxes, found[0])
    keys[0], first = _remove_free_boxes(grids[_TRIAL], grids[_OPEN], found[0, : len(boxes)], first, grids[QUEUE])
    if keys[0] == 0:
        return False
    slot = keys[0] >> 1 & len(cache) - 1
    if cache[slot] >> 1 != keys[0] >> 1:
        left = 0
        for index in range(len(boxes)):
            found[0, left] = found[0, index]
            left += found[0, left] != 0
        cache[slot] = keys[0] & ~1 | _stays_closed(empty, left, first, search, grids)
    return cache[slot] & 1 == 1


@helper
def _stays_closed(empty: np.ndarray, boxes: int, first_open: int, search: CorralSearch, grids: np.ndarray) -> bool:
    """A depth-first search from the first of the `positions`, which has so many `boxes`, and the walks `_OPEN`."""
    found, keys, pending, _ = search
    state, steps, queue, count, top, pending[0] = grids[FROZEN], grids[_REACH], grids[QUEUE], 1, 1, 0
    trial, trial_steps = grids[_TRIAL], grids[_TRIAL_REACH]
    while top:
        top -= 1
        current, doors = found[pending[top], :boxes], 0
        set_up(empty, current, state)
        copy(grids[_OPEN], steps)
        for index in range(boxes):
            if is_free(state, found[0, index]) and reached_sides(state, grids[_OPEN], found[0, index]):
                queue[doors], steps[found[0, index]], doors = found[0, index], 0, doors + 1
        first = min(first_open, spread(state, steps, queue, doors))
        corral = find_pi_corral(state, steps, current, grids)
        for way in range(4 * boxes):
            box, step = current[way >> 2], offset(state, way & 3)
            if not (box and borders_corral(grids, corral, box) and steps[box - step] != NEVER):
                continue
            if _is_dead(state, box + step) or not is_free(state, box + step):
                continue
            if count == len(found):
                return False
            child, duplicate = found[count, :boxes], 0
            copy(current, child)
            copy(state, trial)
            copy(steps, trial_steps)
            child[way >> 2], queue[0], trial_steps[box] = box + step, box, 0
            trial[box] ^= BOX
            trial[box + step] ^= BOX
            nearest = min(first, spread(trial, trial_steps, queue, 1))
            keys[count] = _remove_free_boxes(trial, trial_steps, child, nearest, queue)[0]
            if keys[count] == 0:
                return False
            while keys[duplicate] != keys[count]:
                duplicate += 1
            if duplicate == count:
                pending[top], top, count = count, top + 1, count + 1
    return True


@helper
def _remove_free_boxes(
    state: np.ndarray, steps: np.ndarray, boxes: np.ndarray, first: int, queue: np.ndarray
) -> tuple[int, int]:
    """Takes away the boxes that vanish, and lets the player's `steps` and their `first` cell follow.

    Returns a key for what is left, or 0 if all of it is on goals, and that cell.
    """
    count, down = 1, offset(state, 3)
    while count:
        count = 0
        for index in range(len(boxes)):
            box = boxes[index]
            if box and _can_pass(state, steps, box, 1) | _can_pass(state, steps, box, down):
                state[box] ^= BOX
                queue[count], steps[box], boxes[index], count = box, 0, 0, count + 1
        first = min(first, spread(state, steps, queue, count))
    key, strays = mix(-first), False
    for index in range(len(boxes)):
        box = boxes[index]
        key, strays = key ^ mix(box) * (box != 0), strays | (box != 0) & is_stray(state, box)
    return key if strays else 0, first


@helper
def _can_pass(state: np.ndarray, steps: np.ndarray, box: int, step: int) -> bool:
    reached = steps[unsigned(box - step)] | steps[unsigned(box + step)] < NEVER
    return reached & (not _is_dead(state, box - step) & _is_dead(state, box + step))
