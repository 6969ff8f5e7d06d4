"""Sokoban by pushes: the player walks for free, and each push costs 1.

An action is `4 * the box's cell + direction`. Its name is the walk and the push in LURD, such as `drruL`.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import inline, kernel
from qarena.core.random import Random
from qarena.games.contract import Facts, game
from qarena.games.sokoban import board
from qarena.games.sokoban.board import BOX, LETTERS, NEVER, PLAYER, distance, is_free, offset, pushed, walks
from qarena.games.sokoban.level import MAX_SIDE
from qarena.games.sokoban.search_problem import SearchProblem, make_problem

LOST = -float(NEVER)
"""The value of a position that cannot be solved."""


@game
class Sokoban(NamedTuple):
    boards: np.ndarray
    """The levels' encoded boards, end to end."""
    bounds: np.ndarray
    """Where each begins, and where the last ends."""
    numbers: np.ndarray
    """The number that each has in its file."""

    def facts(self) -> Facts:
        # A pasted position may have more boxes than any level. Each push crosses its own edge between two cells.
        return Facts("sokoban", players=1, actions=2 * MAX_SIDE**2)

    def openings(self) -> int:
        return len(self.numbers)

    def opening(self, index: int) -> np.ndarray:
        """The start of a level, by its place among this game's levels."""
        return board.unpack(self.boards[self.bounds[index] : self.bounds[index + 1]])

    def sample(self) -> str:
        return "#####|#@$.#|#####"

    def puzzle(self, state: np.ndarray, variant: int) -> SearchProblem | None:
        return make_problem(state, variant)

    def start(self, random: Random) -> np.ndarray:
        return self.opening(random.below(self.openings()))

    def over(self, state: np.ndarray) -> bool:
        return _pushes(state, np.empty(0, np.int64)) == 0

    def legal(self, state: np.ndarray, actions: np.ndarray) -> int:
        return _pushes(state, actions)

    def play(self, state: np.ndarray, action: int) -> tuple[np.ndarray, float]:
        return pushed(state, action >> 2, action & 3), -1.0

    def key(self, state: np.ndarray) -> int:
        """Positions that differ only by a walk are one: the first cell that the player can reach stands for all."""
        return board.key_with_player(state, board.first_reached(state))

    def known_value(self, after: np.ndarray) -> tuple[bool, float]:
        pushes = distance(after)
        if pushes == 0:
            return True, 0.0
        return pushes == NEVER or _has_block(after) or self.over(after), LOST

    def heuristic_value(self, after: np.ndarray) -> float:
        return -float(distance(after))

    def move_heuristic(self, state: np.ndarray, action: int) -> float:
        """Bring a box nearer to a goal, and keep out of plain dead ends."""
        after = self.play(state, action)[0]
        plain, value = self.known_value(after)
        return value if plain else self.heuristic_value(after)

    def result(self, state: np.ndarray) -> str:
        return "solved" if distance(state) == 0 else "stuck"

    def name_action(self, state: np.ndarray, action: int) -> str:
        steps = walks(state)
        cell = (action >> 2) - offset(state, action & 3)
        letters = [LETTERS[action & 3].upper()]
        while cell != state[PLAYER]:
            direction = next(way for way in range(4) if steps[cell - offset(state, way)] == steps[cell] - 1)
            letters.append(LETTERS[direction])
            cell -= offset(state, direction)
        return "".join(reversed(letters))

    def parse(self, text: str) -> np.ndarray:
        """A board; `start` for the first level; or a level's number."""
        word = text.strip().lower()
        if word == "start":
            return self.opening(0)
        number = word.removeprefix("level").strip()
        if not (number.isdecimal() and len(number) < 10):
            return board.parse(text)
        places = np.flatnonzero(self.numbers == int(number))
        if not len(places):
            raise InputError(f"there is no level {number} among these {self.openings()}: give another, or XSB rows")
        return self.opening(int(places[0]))

    def show(self, state: np.ndarray) -> str:
        return "|".join(row.rstrip() for row in board.draw(state))

    def grid(self, state: np.ndarray) -> list[list[str]]:
        return [[symbol.strip() for symbol in row] for row in board.draw(state)]


@kernel
def _pushes(state: np.ndarray, actions: np.ndarray) -> int:
    """Counts the legal pushes, and writes as many as `actions` has room for."""
    if distance(state) == 0:
        return 0
    steps, count = walks(state), 0
    for cell in range(len(steps)):
        if state[cell] & BOX:
            for direction in range(4):
                step = offset(state, direction)
                if steps[cell - step] != NEVER and is_free(state, cell + step):
                    if count < len(actions):
                        actions[count] = 4 * cell + direction
                    count += 1
    return count


@kernel
def _has_block(state: np.ndarray) -> bool:
    """Whether a box off its goal is part of a 2x2 block of boxes and walls, in which nothing can ever move."""
    for cell in range(len(state) - 2):
        if board.is_stray(state, cell):
            for direction in range(4):
                if _fills_corner(state, cell, offset(state, direction), offset(state, direction + 1 & 3)):
                    return True
    return False


@inline
def _fills_corner(state: np.ndarray, cell: int, one: int, other: int) -> bool:
    return not (is_free(state, cell + one) or is_free(state, cell + other) or is_free(state, cell + one + other))
