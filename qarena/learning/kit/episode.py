"""The episode that is being played, and the view of one move in it that `update` gets.

An episode is recorded as one trajectory, or as one for each player. `kernel.py` says when.
"""

from typing import NamedTuple, Self

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.learning.kit.columns import AlgorithmError

MOVE = np.dtype(
    [
        ("row", "i8"),
        ("state_row", "i8"),
        ("first", "i8"),  # The rows that there were to choose from are `EpisodeRecord.rows[first:end]`.
        ("end", "i8"),
        ("reward", "f8"),
        ("discount", "f8"),
        ("greedy", "?"),
    ],
    align=True,
)
CURSOR = np.dtype([(name, "i8") for name in ("open", "t", "limit", "opening", "seat", "mover", "rows")], align=True)
"""Where an episode stands. A kernel keeps this in an array, so that it can return for more room and then play on."""


@compiled
class Step(NamedTuple):
    """One move, and the position that it led to. docs/guides/your-own-algorithm.md describes the fields."""

    t: int
    row: int
    rows: np.ndarray
    state_row: int
    greedy: bool
    reward: float
    discount: float
    next_row: int
    next_rows: np.ndarray
    next_state_row: int
    next_greedy: bool
    last: bool
    trajectory: "Trajectory"

    def at(self, t: int) -> Self:
        """Move `t` of the same episode, from 0 up to the latest."""
        if not 0 <= t <= self.trajectory.latest:
            raise AlgorithmError("in step.at(t), t must be from 0 to step.t")
        return self.trajectory.step(t)  # type: ignore[return-value]


@compiled
class Trajectory(NamedTuple):
    moves: np.ndarray
    rows: np.ndarray
    latest: int
    """The latest move whose next position is known."""
    complete: bool

    def step(self, t: int) -> Step:
        move, following = self.moves[t], self.moves[t + 1]
        return Step(
            t,
            move["row"],
            self.rows[move["first"] : move["end"]],
            move["state_row"],
            move["greedy"],
            move["reward"],
            move["discount"],
            following["row"],
            self.rows[following["first"] : following["end"]],
            following["state_row"],
            following["greedy"],
            self.complete and t == self.latest,
            self,
        )


class EpisodeRecord(NamedTuple):
    cursor: np.ndarray
    moves: np.ndarray
    """A line of `MOVE`s for each trajectory."""
    rows: np.ndarray
    actions: np.ndarray
    values: np.ndarray
    values_to_overwrite: np.ndarray


def empty_record(trajectories: int, max_moves: int, actions: int) -> EpisodeRecord:
    moves, rows = np.zeros((trajectories, max_moves + 1), MOVE), np.zeros(4 * (actions + trajectories), np.int64)
    scratch = np.zeros(actions + 1, np.int64), np.zeros(actions), np.zeros(actions)
    return EpisodeRecord(np.zeros(1, CURSOR), moves, rows, *scratch)
