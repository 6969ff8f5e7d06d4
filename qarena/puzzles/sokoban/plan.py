"""A packing plan in the form in which a search reads it: what counts as progress, and which boxes are in its way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.sokoban.board import BOX, PLAYER, walks
from qarena.puzzles.sokoban.slides import CELL, free_sides, slide_scratch, slides_of

_NEEDED = 1 << 16
_NEAR = 4


class Stage(NamedTuple):
    """Once boxes stand on all of `needed`, each box on one of `wanted` is a step of progress beyond `done`."""

    needed: list[int]
    wanted: list[int]
    done: int


class Plan(NamedTuple):
    """Stages as sums. A stage's score is its start plus the weight of each box's cell.

    It is negative while a needed box is missing, and otherwise the progress. A position has that of its best stage.
    """

    starts: np.ndarray
    weights: np.ndarray
    misplaced: np.ndarray
    """For each stage and cell, how bad a box is there."""
    scores: np.ndarray
    """Scratch space for one position's scores."""


def make_plan(cells: int, stages: Sequence[Stage]) -> Plan:
    weights = np.zeros((cells, len(stages)), np.int32)
    for column, stage in zip(weights.T, stages, strict=True):
        column[stage.needed], column[stage.wanted] = _NEEDED, 1
    starts = np.array([stage.done - _NEEDED * len(stage.needed) for stage in stages], np.int32)
    return Plan(starts, weights, np.zeros((len(stages), cells), np.uint8), starts.copy())


def misplaced_cells(empty: np.ndarray, stages: Sequence[Stage], backward: bool) -> np.ndarray:
    """A spare box is misplaced near a cell that is to be filled next, and where the last stages could not take it."""
    obstacles, slides = slide_scratch(len(empty))
    misplaced, in_reach = np.zeros((len(stages), len(empty)), np.uint8), np.zeros(len(empty), np.bool_)
    for number, stage in reversed(list(enumerate(stages))):
        following = stages[min(number + 1, len(stages) - 1)]
        next_cells = stage.wanted or sorted({*following.needed, *following.wanted} - {*stage.needed})
        state, nearness = empty.copy(), np.zeros(len(empty), np.int32)
        state[stage.needed] |= BOX
        for cell in next_cells:
            state[PLAYER] = cell
            nearness[:-2] = np.maximum(nearness[:-2], _NEAR - walks(state))
            if number >= len(stages) * 2 // 3:
                state[cell] ^= BOX
                count = slides_of(state, cell, int(free_sides(state, cell)), not backward, obstacles, slides)
                state[cell] ^= BOX
                in_reach[slides[:count, CELL]] = True
        misplaced[number] = nearness + _NEAR * ~in_reach
        misplaced[number, stage.needed + next_cells] = 0
    return misplaced


@helper
def add_box(plan: Plan, cell: int, sign: int) -> None:
    for stage in range(len(plan.scores)):
        plan.scores[stage] += sign * plan.weights[cell, stage]


@helper
def current_stage(plan: Plan) -> int:
    best = 0
    for stage in range(len(plan.scores)):
        best = stage if plan.scores[stage] >= plan.scores[best] else best
    return best


@helper
def progress(plan: Plan, extra: int) -> int:
    """The progress with one more box on the cell `extra`, or with none if that is 0."""
    best = 0
    for stage in range(len(plan.scores)):
        best = max(best, plan.scores[stage] + plan.weights[extra, stage])
    return best
