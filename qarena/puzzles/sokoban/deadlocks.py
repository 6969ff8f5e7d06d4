"""Freeze deadlocks, corral deadlocks and PI-corral pruning. None of them loses a solution.

`grids` is scratch space with a row for each of the uses named here. A box on cell 0 is one that has been taken away.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.core.random import mix
from qarena.puzzles.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, copy, fill, flood, is_free, is_stray, offset

STATE, STEPS, QUEUE, FROZEN, _CORRALS, _TRIAL, SPARE = range(7)
GRIDS = 7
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
    positions = np.zeros((CORRAL_POSITIONS, boxes + 1), np.uint16)
    return CorralSearch(positions, keys, pending, np.zeros(cached_results, np.int64))


@helper
def set_up(empty: np.ndarray, position: np.ndarray, state: np.ndarray) -> None:
    copy(empty, state)
    for index in range(len(position) - 1):
        state[position[index]] |= BOX
    state[PLAYER] = position[-1]


@helper
def _is_dead(state: np.ndarray, cell: int) -> bool:
    return state[cell] >> 3 == NEVER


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
def find_pi_corral(state: np.ndarray, boxes: np.ndarray, grids: np.ndarray) -> int:
    """The corral whose pushes are enough to try, for `borders_corral`; 0 if all must be. It needs the player's `STEPS`.

    A corral is floor that the player cannot reach. If one must be opened some day, every first push of its barrier goes
    into it, and all of those pushes can be made now, then nothing is lost by making one at once (a "PI-corral").
    """
    best, fewest, count = 0, NEVER, 0  # Each corral has one bit in the marks of its cells.
    fill(grids[_CORRALS], 0)
    for way in range(4 * len(boxes)):
        box = boxes[way >> 2]
        seed = box + offset(state, way & 3)
        if box and is_free(state, seed) and grids[STEPS, seed] == NEVER and not grids[_CORRALS, seed] and count < 31:
            pushes = _close_corral(state, seed, 1 << count, grids)
            if pushes < fewest:
                best, fewest = 1 << count, pushes
            count += 1
    return best


@helper
def borders_corral(grids: np.ndarray, corral: int, box: int) -> bool:
    return grids[_CORRALS, box] & corral == corral


@helper
def _close_corral(state: np.ndarray, seed: int, corral: int, grids: np.ndarray) -> int:
    """Grows a corral by whatever stands in the way of its barrier. Returns the number of pushes into it, or NEVER."""
    steps, queue, inside = grids[STEPS], grids[QUEUE], grids[_CORRALS]
    inside[seed] |= corral
    queue[0], head, count, pushes, unfinished = seed, 0, 1, 0, False
    while head < count:
        cell = queue[head]
        head += 1
        unfinished |= is_stray(state, cell) | (state[cell] & (BOX | GOAL) == GOAL)
        for direction in range(4):
            step = offset(state, direction)
            needed, ahead, behind = cell + step, cell + step, cell - step
            if state[cell] & BOX:
                if (state[ahead] | state[behind]) & WALL or _is_dead(state, ahead) or inside[behind] & corral:
                    continue
                if steps[behind] == NEVER:
                    needed = ahead if state[ahead] & BOX and inside[ahead] & corral else behind
                elif steps[ahead] != NEVER:
                    return NEVER
                else:
                    pushes += is_free(state, ahead)
            if not (state[needed] & WALL or inside[needed] & corral):
                inside[needed] |= corral
                queue[count] = needed
                count += 1
    return pushes if unfinished else NEVER


@helper
def is_corral_deadlock(empty: np.ndarray, position: np.ndarray, search: CorralSearch, grids: np.ndarray) -> bool:
    """Whether some boxes close off floor in a way that no pushes can undo.

    It plays an easier game, in which a box vanishes once it can be pushed onto floor that the player reaches. Only the
    barriers of corrals are left.
    """
    found, keys, pending, cache = search
    copy(position, found[0])
    keys[0] = _remove_free_boxes(empty, found[0], grids)
    if keys[0] == 0:
        return False
    slot = keys[0] >> 1 & len(cache) - 1
    if cache[slot] >> 1 == keys[0] >> 1:
        return cache[slot] & 1 == 1
    cache[slot] = keys[0] & ~1
    state, count, top, pending[0] = grids[FROZEN], 1, 1, 0
    while top:
        top -= 1
        current = found[pending[top]]
        set_up(empty, current, state)
        flood(state, grids[STEPS], grids[QUEUE])
        corral = find_pi_corral(state, current[:-1], grids)
        for way in range(4 * len(current) - 4):
            box, step = current[way >> 2], offset(state, way & 3)
            if not (box and borders_corral(grids, corral, box) and grids[STEPS, box - step] != NEVER):
                continue
            if _is_dead(state, box + step) or not is_free(state, box + step):
                continue
            if count == len(found):
                return False
            copy(current, found[count])
            found[count, way >> 2], found[count, -1] = box + step, box
            keys[count], duplicate = _remove_free_boxes(empty, found[count], grids), 0
            if keys[count] == 0:
                return False
            while keys[duplicate] != keys[count]:
                duplicate += 1
            if duplicate == count:
                pending[top], top, count = count, top + 1, count + 1
    cache[slot] |= 1
    return True


@helper
def _remove_free_boxes(empty: np.ndarray, position: np.ndarray, grids: np.ndarray) -> int:
    """Takes away the boxes that vanish. Returns a key for what is left, or 0 if all of it is on goals."""
    state, queue, reached = grids[_TRIAL], grids[QUEUE], BOX | WALL  # No cell has this mark by itself.
    set_up(empty, position, state)
    first, head, count = state[PLAYER], 0, 1
    queue[0] = first
    state[first] |= reached
    while head < count:
        while head < count:
            cell = queue[head]
            head, first = head + 1, min(first, cell)
            for direction in range(4):
                near = cell + offset(state, direction)
                if is_free(state, near):
                    state[near] |= reached
                    queue[count] = near
                    count += 1
        for way in range(2 * len(position) - 2):
            box, step = position[way >> 1], offset(state, way & 1)
            one, other = box + step, box - step
            passable = box and state[one] & state[other] & reached == reached
            if passable and not _is_dead(state, one) & _is_dead(state, other):
                state[box] |= reached
                queue[count], position[way >> 1] = box, 0
                count += 1
    key, strays = mix(-first), False
    for index in range(len(position) - 1):
        if position[index]:
            key, strays = key ^ mix(position[index]), strays | is_stray(state, position[index])
    return key if strays else 0
