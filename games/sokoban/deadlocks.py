"""Sound tests for positions that can no longer be solved, and for pushes that need not be tried yet."""

import numpy as np

from qarena.core.jit import inline, kernel
from qarena.core.random import mix
from qarena.games.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, is_free, is_stray, offset, walks

_CORRAL_NODES = 64


@inline
def _is_dead(state: np.ndarray, cell: int) -> bool:
    return state[cell] >> 3 == NEVER


@kernel
def only_frozen(state: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The state with just the boxes that can never usefully move: those left when movable ones are lifted in turn."""
    frozen, lifted = state.copy(), True
    while lifted:
        lifted = False
        for box in boxes:
            if frozen[box] & BOX and (_can_shift(frozen, box, 1) or _can_shift(frozen, box, offset(state, 3))):
                frozen[box] ^= BOX
                lifted = True
    return frozen


@inline
def _can_shift(state: np.ndarray, box: int, step: int) -> bool:
    if not (is_free(state, box - step) and is_free(state, box + step)):
        return False
    return not (_is_dead(state, box - step) and _is_dead(state, box + step))


@kernel
def urgent_cells(state: np.ndarray, steps: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Marks the boxes whose pushes are enough to try.

    A corral is floor that the player cannot reach. If one must be opened some day, every first push of its fence goes
    into it, and all of those pushes can be made now, then nothing is lost by making one at once (a "PI-corral").
    """
    best, fewest = np.ones(len(state), np.bool_), NEVER
    tried = np.zeros(len(state), np.bool_)
    for box in boxes:
        for direction in range(4):
            seed = box + offset(state, direction)
            if is_free(state, seed) and steps[seed] == NEVER and not tried[seed]:
                pushes, inside = _close_corral(state, steps, seed, tried)
                if pushes < fewest:
                    best, fewest = inside, pushes
    return best


@inline
def _close_corral(state: np.ndarray, steps: np.ndarray, seed: int, tried: np.ndarray) -> tuple[int, np.ndarray]:
    """Grows a corral by whatever stands in the way of its fence. Returns the pushes into it, or NEVER, and its cells."""
    inside, queue = np.zeros(len(state), np.bool_), np.empty(len(state), np.int32)
    inside[seed], queue[0] = True, seed
    head, count, pushes, unfinished = 0, 1, 0, False
    while head < count:
        cell = queue[head]
        head += 1
        tried[cell] = True
        unfinished |= is_stray(state, cell) or state[cell] & (BOX | GOAL) == GOAL
        for direction in range(4):
            needed = ahead = cell + offset(state, direction)
            if state[cell] & BOX:
                behind = cell - offset(state, direction)
                if (state[ahead] | state[behind]) & WALL or _is_dead(state, ahead) or inside[behind]:
                    continue
                if steps[behind] == NEVER:
                    needed = ahead if state[ahead] & BOX and inside[ahead] else behind
                elif steps[ahead] != NEVER:
                    return NEVER, inside
                else:
                    pushes += is_free(state, ahead)
            if not (state[needed] & WALL or inside[needed]):
                inside[needed], queue[count] = True, needed
                count += 1
    return pushes if unfinished else NEVER, inside


@kernel
def is_walled_in(empty: np.ndarray, position: np.ndarray, verdicts: np.ndarray) -> bool:
    """Whether some boxes fence off floor in a way that no pushes can undo.

    It plays an easier game, in which a box vanishes once it can be pushed onto floor that the player reaches. What is
    left are fences. `verdicts` remembers them, since the same few come up again and again: a key with its lowest bit
    set to the answer.
    """
    found = np.empty((_CORRAL_NODES, len(position)), np.int16)
    keys, pending = np.empty(_CORRAL_NODES, np.int64), np.empty(_CORRAL_NODES, np.int64)
    found[0] = position
    keys[0], strays = _strip(_with_boxes(empty, found[0]), found[0])
    if not strays:
        return False
    slot = keys[0] >> 1 & len(verdicts) - 1
    if verdicts[slot] >> 1 == keys[0] >> 1:
        return verdicts[slot] & 1 == 1
    verdicts[slot] = keys[0] & ~1
    count, top, pending[0] = 1, 1, 0
    while top:
        top -= 1
        current = found[pending[top]]
        state = _with_boxes(empty, current)
        steps = walks(state)
        urgent = urgent_cells(state, steps, current[:-1][current[:-1] != 0])
        for index in range(len(current) - 1):
            box = current[index]
            for direction in range(4 if box and urgent[box] else 0):
                step = offset(state, direction)
                if steps[box - step] == NEVER or not is_free(state, box + step) or _is_dead(state, box + step):
                    continue
                if count == _CORRAL_NODES:
                    return False
                after = found[count]
                after[:] = current
                after[index], after[-1] = box + step, box
                keys[count], strays = _strip(_with_boxes(empty, after), after)
                if not strays:
                    return False
                if not (keys[:count] == keys[count]).any():
                    pending[top], top, count = count, top + 1, count + 1
    verdicts[slot] |= 1
    return True


@inline
def _with_boxes(empty: np.ndarray, position: np.ndarray) -> np.ndarray:
    state = empty.copy()
    for index in range(len(position) - 1):
        state[position[index]] |= BOX
    state[PLAYER] = position[-1]
    return state


@kernel
def _strip(state: np.ndarray, position: np.ndarray) -> tuple[int, int]:
    """Sets to 0 the boxes that vanish. Returns a key for what is left, and how many of those boxes are off goals."""
    reached, queue = np.zeros(len(state), np.bool_), np.empty(len(state), np.int32)
    first = queue[0] = state[PLAYER]
    reached[first], head, count = True, 0, 1
    while head < count:
        while head < count:
            cell = queue[head]
            head, first = head + 1, min(first, cell)
            for direction in range(4):
                near = cell + offset(state, direction)
                if not reached[near] and is_free(state, near):
                    reached[near], queue[count] = True, near
                    count += 1
        for index in range(len(position) - 1):
            box = position[index]
            for direction in range(2 if box else 0):
                one, other = box + offset(state, direction), box - offset(state, direction)
                if reached[one] and reached[other] and not (_is_dead(state, one) and _is_dead(state, other)):
                    reached[box], queue[count], position[index] = True, box, 0
                    count += 1
                    break
    key, strays = mix(-first), 0
    for box in position[:-1]:
        if box:
            key, strays = key ^ mix(box), strays + is_stray(state, box)
    return key, strays
