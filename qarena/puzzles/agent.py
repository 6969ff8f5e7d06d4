"""The agent of a puzzle. It searches for whole solutions, and says what each value rests on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from qarena.games.contract import State
from qarena.play.agent import Agent
from qarena.play.answers import Answer
from qarena.play.value_units import Unit
from qarena.puzzles.values import Basis, PuzzleAnalysis, PuzzleValues
from qarena.search.analysis import Analysis
from qarena.search.limits import Limits

_REMARKS = {
    "proved": "Proved: no solution is shorter.",
    "solution": "The value is that of a known solution. There may be a shorter one.",
    "estimate": "The values are estimates. A greater depth or time searches for a solution.",
}
_MOVES_AHEAD = 300


@dataclass(frozen=True)
class PuzzleAnswer(Answer):
    basis: Basis | None = None
    dead: bool | None = None
    """Whether it is proved that there is no solution."""
    solves: bool = False
    """Whether `variation` is the table's own play, without search, and ends in a solution."""

    def played_out(self, query: Callable[[str], Answer]) -> Self:
        answer: Answer = self
        moves: dict[str, str] = {}
        while answer.best and not (answer.lost or answer.position in moves) and len(moves) < _MOVES_AHEAD:
            moves[answer.position] = answer.best
            answer = query(next(str(move.after) for move in answer.actions if move.action == answer.best))
        return replace(self, variation=list(moves.values()), solves=True) if answer.result == "solved" else self

    def remark(self, labels: Sequence[str] | None = None) -> str:
        if self.solves:
            return f"The agent solves it: {', '.join(labels or self.variation or ())}"
        if self.basis is None:
            return super().remark(labels)
        if self.dead:
            return "Proved: this position cannot be solved."
        solution = labels or self.variation if self.basis != "estimate" else None
        return _REMARKS[self.basis] + (f" Solution: {' '.join(solution)}" if solution else "")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | ({"basis": self.basis, "dead": self.dead} if self.basis else {})


class PuzzleAgent(Agent):
    """With a table from an algorithm for any game, it answers as any agent does."""

    answer_type = PuzzleAnswer

    @cached_property
    def unit(self) -> Unit:
        return self.value_table.unit if isinstance(self.value_table, PuzzleValues) else super().unit

    def analyse(self, state: State, limits: Limits, only_best: bool = False) -> Analysis:
        """Random playouts solve no puzzle, so they do not stand in for a table that has estimates of its own."""
        return (self.consult if isinstance(self.value_table, PuzzleValues) else super().analyse)(
            state, limits, only_best
        )

    def consult(self, state: State, limits: Limits, only_best: bool = False) -> Analysis:
        if limits.depth == 1 or not isinstance(self.value_table, PuzzleValues):
            return super().consult(state, limits, only_best)
        if not hasattr(self._local, "solver"):
            self._local.solver = self.value_table.search()
        analysis = super().consult(state, Limits(1, None))
        return self._local.solver.improve(state, analysis, limits) if analysis.actions else analysis

    def keys_for(self, positions: Sequence[str]) -> np.ndarray:
        keys = super().keys_for(positions)
        if not isinstance(table := self.value_table, PuzzleValues):
            return keys
        own = [key for position in positions for key in table.position_keys(self.rules.parse(position))]
        return np.union1d(keys, np.array(own, np.uint64))

    def _has_learned(self, state: State, own: Analysis) -> bool:
        """A solution is learned whole, also where no search has counted a visit."""
        solved = isinstance(self.value_table, PuzzleValues) and self.value_table.basis(state) != "estimate"
        return solved or super()._has_learned(state, own)

    def _answer(self, position: str, state: State, analysis: Analysis, with_line: bool) -> Answer:
        if not (analysis.actions and isinstance(self.value_table, PuzzleValues)):
            return super()._answer(position, state, analysis, with_line)
        best, searched = analysis.best(), isinstance(analysis, PuzzleAnalysis)
        basis = analysis.basis if isinstance(analysis, PuzzleAnalysis) else self.value_table.basis(state)
        after = self.rules.play(state, analysis.actions[best])[0]
        dead = analysis.scores[best] <= self.rules.definition.dead_end_value
        if dead or (not self.rules.legal(after) and self.rules.game.result(after) == "solved"):
            basis = "proved"
        answer = super()._answer(position, state, replace(analysis, proved=basis == "proved"), with_line or searched)
        return replace(cast(PuzzleAnswer, answer), basis=basis, dead=dead)
