"""What a puzzle's algorithms and tables offer beyond those of any game: proofs, and a search for whole solutions."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from qarena.games.contract import State
from qarena.learning.algorithm import Algorithm
from qarena.play.value_units import Unit
from qarena.search.analysis import Analysis
from qarena.search.limits import Limits
from qarena.tables.value_table import ValueTable

Basis = Literal["proved", "solution", "estimate"]
"""What a value rests on: a proof, a solution that may not be the shortest, or neither."""


class Proof(NamedTuple):
    """What a table has proved about a position."""

    actions: list[int] | None
    """The shortest solution that is known, if there is one."""
    final: bool
    """Whether there is no shorter solution or, without `actions`, no solution at all."""


@dataclass
class PuzzleAnalysis(Analysis):
    basis: Basis = "estimate"


class PuzzleSearch(Protocol):
    def improve(self, state: State, analysis: Analysis, limits: Limits) -> PuzzleAnalysis:
        """Looks for a whole solution, and adds what it finds to the table's own `analysis`."""


class PuzzleValues(ValueTable):
    unit = Unit("minus the pushes still needed")

    @abstractmethod
    def search(self) -> PuzzleSearch:
        """A new search for one thread. It takes the place of a look-ahead."""

    def proof(self, state: State) -> Proof:
        return Proof(None, final=False)

    def basis(self, state: State) -> Basis:
        """What the value of the table's best move rests on."""
        return "estimate"

    def position_keys(self, state: State) -> Sequence[int]:
        """The rows that `basis` reads beside those of the moves."""
        return []


class SolvingAlgorithm(Algorithm):
    """It stores whole solutions, so its workers share the levels out among themselves."""

    divisible = True
