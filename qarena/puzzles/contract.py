"""What the solver needs of a one-player game without chance, beyond the contract. Every move costs 1.

A `Puzzle` is one level made ready for search. Its positions are short uint16 arrays of one length. It can be played
`backward`, from the goal towards the start, and it may offer macro moves: several moves as one option.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from qarena.games.contract import Game, State

UNREACHABLE = 1 << 20
"""The distance to the goal from a position that has no solution, or for which none is known."""

MOVE, COST, BOUND, PROGRESS, CONNECTIVITY, CLUTTER, OBSTRUCTION, OUT_OF_PLAN, CLOSED = range(9)
"""The columns of `Puzzle.options`. From BOUND on they describe the position that the option leads to.

MOVE          what `advance` and `unroll` take; below 2**32
COST          how many of the game's moves it stands for
BOUND         an admissible bound on the moves still needed. Proofs rest on it; the others only steer
PROGRESS      how many parts of the task are done, from 0 to less than three times the length of a position
CONNECTIVITY  into how many regions the player's room is cut, from 1
CLUTTER       a finer measure of the same, of either sign
OBSTRUCTION   how much the parts of the task stand in each other's way, from 0
OUT_OF_PLAN   how badly the parts that the plan has not placed yet stand for its next steps, from 0
CLOSED        0 if the option lets the player get at a move that was out of reach, and otherwise 1
"""
COLUMNS = 9


class Puzzle(Protocol):
    """Kernels call `key`, `is_dead`, `options` and `advance`, which make no arrays. The rest is ordinary Python."""

    def pack(self, state: State) -> np.ndarray:
        """The position for a state of this level."""

    def unpack(self, position: np.ndarray) -> State: ...

    def goals(self) -> np.ndarray:
        """Every solved position, a row for each."""

    def expansion_cost(self, macros: bool) -> int:
        """Roughly the microseconds that `options` takes on a slow machine. Budgets count these, and not a clock."""

    def key(self, position: np.ndarray) -> int:
        """The game's own key."""

    def is_dead(self, position: np.ndarray, backward: bool) -> bool:
        """Whether `options` would find a dead end here. It is much quicker."""

    def most_options(self) -> int: ...

    def options(self, position: np.ndarray, backward: bool, macros: bool, options: np.ndarray) -> int:
        """Writes a row for the position itself, then one for each option, and counts the rows: 0 at a sure dead end.

        Moves may be left out as long as a shortest solution remains.
        """

    def advance(self, position: np.ndarray, move: int) -> None:
        """Changes `position` in place."""

    def unroll(self, position: np.ndarray, move: int, backward: bool) -> list[int]:
        """The moves that lead from `position` to each place on an option's way. The last is the option's own."""

    def planning_cost(self) -> float:
        """Roughly how many microseconds the next three take together. It is infinite for a level too large for them."""

    def relaxed(self, backward: bool) -> "Puzzle":
        """An easier puzzle, to be played in this one way only."""

    def following(self, line: Sequence[np.ndarray], backward: bool) -> "Puzzle":
        """This puzzle with a plan: play in the other way makes progress by retracing a line of `relaxed(backward)`."""

    def surveyed(self) -> "Puzzle":
        """This puzzle with OBSTRUCTION and CLOSED filled in, which are otherwise the same in all rows."""

    def with_deadlock_tables(self, effort: int, earlier: "Puzzle | None" = None) -> "Puzzle":
        """This puzzle with tables that find more dead ends. Making them takes at most about `effort` microseconds.

        If `earlier` has the same start, the dead ends that it found and its tables are used again, unless that effort
        makes better tables.
        """


class PuzzleGame(Game, Protocol):
    numbers: np.ndarray
    """The number that each level has in its file."""

    def openings(self) -> int: ...

    def opening(self, index: int) -> State:
        """The start of one of the game's levels."""

    def tiny_level(self) -> str:
        """A tiny position that can be solved, on which a learner compiles its kernels."""

    def puzzle(self, state: State, variant: int) -> Puzzle | None:
        """None if there is evidently no solution. Variants steer in different ways, but agree on what can be solved."""
