"""What each player of a plain game knows. As in `states.py`, every answer that could be an index is checked."""

import reprlib

import numpy as np

from qarena.core.jit.objects import PythonObject
from qarena.games.plain.keys import stable_key
from qarena.games.plain.states import LibraryGame, PlainRules, PlainState


class PlainViews(PythonObject):
    def __init__(self, rules: PlainRules) -> None:
        self._rules = rules
        self._latest: tuple[PlainState | None, int, np.ndarray] = None, 0, np.empty(0, np.int64)

    def key(self, state: PlainState, player: int) -> int:
        if "view" not in self._rules.methods:
            return state.key()
        try:
            return stable_key(state.ask("view", player))
        except (TypeError, RecursionError) as error:
            raise self._rules.error(f"view must return numbers, text or tuples ({error})", state.value) from error

    def show(self, state: PlainState, player: int) -> str:
        if "show_view" in self._rules.methods:
            return state.ask("show_view", player)
        return str(state.ask("view", player)) if "view" in self._rules.methods else state.ask("show")

    def cell(self, state: PlainState, player: int, number: int) -> int:
        return int(self.cells(state, player)[number])

    def cells(self, state: PlainState, player: int) -> np.ndarray:
        """The latest are kept, since they are asked for once for each move."""
        known, viewer, cells = self._latest
        if known is not state or viewer != player:
            if isinstance(game := self._rules.game, LibraryGame):
                cells = game.view_cell_array(state.value, player)
            else:
                cells = np.array([self._ask(state, player, at) for at in range(len(self._rules.facts.cells))], np.int64)
            self._latest = state, player, cells
        return cells

    def resample(self, state: PlainState, player: int, counter: int) -> tuple[PlainState, int]:
        return self._rules.draw("resample", counter, state.value, player)

    def _ask(self, state: PlainState, player: int, number: int) -> int:
        value, limit = state.ask("view_cell", player, number), self._rules.facts.cells[number]
        if isinstance(value, int | np.integer | np.bool_) and 0 <= value < limit:
            return int(value)
        law = f"view_cell must return an integer from 0 to {limit - 1}"
        raise self._rules.error(f"{law}, not {reprlib.repr(value)}", state.value)
