"""One level made ready for search, as games/puzzle.py describes it.

A position is the boxes' cells, then the player's. A move is `(box * cells + its new cell) * 4 + the player's side`.
A macro move takes one box any distance. Progress is the number of boxes packed in a workable order, and connectivity
is the number of regions into which the boxes cut the floor.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.puzzles.sokoban import board, deadlocks, expansion, relaxation
from qarena.puzzles.sokoban.board import BOX, GOAL, NEVER, PLAYER, WALL, WIDTH, offset, walks
from qarena.puzzles.sokoban.deadlock_tables import DeadlockTables, make_tables, no_tables
from qarena.puzzles.sokoban.deadlocks import GRIDS, CorralSearch
from qarena.puzzles.sokoban.hotspots import find_hotspots
from qarena.puzzles.sokoban.matching import MOST_MATCHED, detour_scratch, matching_scratch
from qarena.puzzles.sokoban.obstacles import walls_of
from qarena.puzzles.sokoban.packing import ordered_stages, parking_stages
from qarena.puzzles.sokoban.plan import Plan, make_plan, misplaced_cells
from qarena.puzzles.sokoban.slides import CELL, PREVIOUS, SIDE, reached_sides, slide_scratch, slides_of

_CACHE_BYTES = 8 << 20
_MOST_PLANNED_CELLS = 2500
_TABLE_BITS_A_MICROSECOND = 35
_MOST_PACKING_WORK = 20_000_000
"""Boxes squared times cells. A larger level gets no packing order, which would take seconds to find."""


@compiled
class SearchProblem(NamedTuple):
    bare: np.ndarray
    """The state without the boxes that the player can get at."""
    empty: np.ndarray
    """The same, with walls wherever the player can never go."""
    salt: int
    outside_key: int
    """What the boxes outside the floor add to every key."""
    targets: np.ndarray
    """The goals; and for backward play, the cells where boxes start."""
    plans: tuple[Plan, Plan]
    """For each way, in which order the targets are to be filled."""
    hotspots: np.ndarray
    """For each way and pair of cells, for how many of two boxes on them the other is a hotspot. It may be empty."""
    vanishing: int
    """1 + the way in which boxes vanish on their targets, as relaxation.py describes; 0 under the true rules."""
    nearest: np.ndarray
    """For each way and cell, the moves of a lone box to the nearest target. Only the relaxation has it."""
    distances: np.ndarray
    """Tables by cell and target: one for backward play, then a cache of those in which frozen boxes are walls."""
    cached: np.ndarray
    """For which frozen boxes each table was made; 0 if it has not been."""
    corral_search: CorralSearch
    deadlock_tables: DeadlockTables
    obstacles: np.ndarray
    """The walls as fixed obstacles, and the boxes of the position that was expanded last."""
    located: np.ndarray
    """The position whose state and walks are in `grids`, and the first cell of those walks."""
    matchings: np.ndarray
    """For each way, the last matching."""
    # The rest is scratch space.
    grids: np.ndarray
    obstruction: np.ndarray
    detours: np.ndarray
    spare_obstacles: np.ndarray
    slides: np.ndarray

    def pack(self, state: np.ndarray) -> np.ndarray:
        return np.append(np.flatnonzero(_on_floor(state, self.empty, BOX)), state[PLAYER]).astype(np.uint16)

    def goals(self) -> np.ndarray:
        """The player may end in any region."""
        state = self.empty.copy()
        state[self.targets[0]] |= BOX
        unseen = state[:WIDTH] & (WALL | BOX) == 0
        positions = []
        while unseen.any():
            state[PLAYER] = unseen.argmax()
            unseen &= walks(state) == NEVER
            positions.append(self.pack(state))
        return np.array(positions)

    def most_options(self) -> int:
        return 4 * self.targets.shape[1] + expansion.MOST_MACROS

    def expansion_cost(self, macros: bool) -> int:
        boxes, cells = self.targets.shape[1], len(self.empty)
        return 2 + cells // 50 + min(boxes, MOST_MATCHED) ** 2 // 25 + (boxes * cells // 250 if macros else boxes // 4)

    def key(self, position: np.ndarray) -> int:
        return relaxation.key(self, position) if self.vanishing else expansion.key(self, position)

    def is_dead(self, position: np.ndarray, backward: bool) -> bool:
        return not self.vanishing and expansion.checked_bound(self, position, backward)[1] >= NEVER

    def options(self, position: np.ndarray, backward: bool, macros: bool, options: np.ndarray) -> int:
        if self.vanishing:
            return relaxation.options(self, position, backward, options)
        return expansion.options(self, position, backward, macros, options)

    def advance(self, position: np.ndarray, move: int) -> None:
        box, cell = divmod(move >> 2, len(self.empty))
        position[-1] = cell + offset(self.empty, move & 3)
        if box >= len(position) - 1:  # The box vanishes.
            box, cell = box - (len(position) - 1), cell + len(self.empty)
        position[box] = cell

    def unroll(self, position: np.ndarray, move: int, backward: bool) -> list[int]:
        index, place = divmod(move, 4 * len(self.empty))
        state, box, slides = self.unpack(position), int(position[index]), self.slides
        count = slides_of(
            state, box, int(reached_sides(state, walks(state), box)), backward, self.spare_obstacles, slides
        )
        row = 1 + np.flatnonzero(slides[1:count, CELL] << 2 | slides[1:count, SIDE] == place)[0]
        moves = []
        while row:
            moves.append(move - place + int(slides[row, CELL] << 2 | slides[row, SIDE]))
            row = slides[row, PREVIOUS]
        return moves[::-1]

    def unpack(self, position: np.ndarray) -> np.ndarray:
        state = self.bare.copy()
        state[position[:-1]] |= BOX
        state[PLAYER] = position[-1]
        return state

    def planning_cost(self) -> float:
        boxes, cells = self.targets.shape[1], len(self.empty)
        return cells * (cells // 10 + 3 * boxes) if boxes <= MOST_MATCHED and cells <= _MOST_PLANNED_CELLS else math.inf

    def relaxed(self, backward: bool) -> "SearchProblem":
        return self._replace(vanishing=1 + backward, nearest=relaxation.nearest_targets(self.empty, self.targets))

    def following(self, line: Sequence[np.ndarray], backward: bool) -> "SearchProblem":
        stages = parking_stages(self.empty, line, backward)
        plan = make_plan(len(self.empty), stages)._replace(misplaced=misplaced_cells(self.empty, stages, not backward))
        return self._replace(plans=(plan, self.plans[1]) if backward else (self.plans[0], plan))

    def surveyed(self) -> "SearchProblem":
        return self._replace(hotspots=find_hotspots(self.empty, self.targets))

    def with_deadlock_tables(self, effort: int, earlier: Any = None) -> "SearchProblem":
        same = earlier and np.array_equal(earlier.empty, self.empty) and np.array_equal(earlier.targets, self.targets)
        bits, known = effort * _TABLE_BITS_A_MICROSECOND, earlier if same else self
        tables = make_tables(self.empty, self.targets, bits, known.deadlock_tables)
        return self._replace(deadlock_tables=tables, corral_search=known.corral_search)


def make_problem(state: np.ndarray, ordering: int) -> SearchProblem | None:
    """None if a box or a goal that the player can never get at stands in the way of a solution.

    With `ordering` 0 targets count as progress in any order; with 1 or 2, in a loose or a strict packing order.
    """
    empty = state.copy()
    empty[:WIDTH] &= ~BOX
    outside = walks(empty) == NEVER
    if np.isin(state[:WIDTH][outside] & (BOX | GOAL), (BOX, GOAL)).any():
        return None
    empty[:WIDTH][outside] = WALL
    targets = np.array([np.flatnonzero(_on_floor(state, empty, flag)) for flag in (GOAL, BOX)], np.uint16)
    cells, boxes = len(state), targets.shape[1]
    ordering *= boxes**2 * cells <= _MOST_PACKING_WORK
    forward, backward = (make_plan(cells, ordered_stages(empty, targets, way, ordering)) for way in (False, True))
    steering = (forward, backward), np.zeros((2, 0, 0), np.uint8), 0, np.zeros((2, 0), np.int32)
    if boxes <= MOST_MATCHED:
        distances = np.zeros((3 + min(512, _CACHE_BYTES // (4 * cells * boxes)), cells, boxes), np.int32)
    else:
        distances = np.array([0 * state, state >> 3])[:, :, None].copy()
    bare, salt = state.copy(), board.salt(state)
    bare[targets[1]] ^= BOX
    code = board.key_with_player(bare, 0) ^ board.player_code(salt, 0)
    tables = targets, *steering, distances, np.zeros(len(distances), np.int64), deadlocks.make_corral_search(boxes)
    scratch = np.zeros((GRIDS, cells), np.int32), np.zeros(cells, np.uint8), detour_scratch(boxes)
    latest = walls_of(empty), np.zeros(boxes + 2, np.uint16), np.array([matching_scratch(boxes)] * 2)
    return SearchProblem(bare, empty, salt, code, *tables, no_tables(), *latest, *scratch, *slide_scratch(cells))


def _on_floor(state: np.ndarray, empty: np.ndarray, flag: int) -> np.ndarray:
    return (state[:WIDTH] & flag != 0) & (empty[:WIDTH] & WALL == 0)
