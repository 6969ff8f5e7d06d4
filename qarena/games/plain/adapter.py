"""The one compiled game that stands for every plain one, so that no learner or search is written twice.

Its methods call the author's through `PlainState`. So all plain games share one set of compiled kernels.
"""

import inspect
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import typeof_impl

from qarena.core.jit.decorators import inline
from qarena.core.random import Random
from qarena.games.contract import Facts, Game, game
from qarena.games.definition import GameDefinition
from qarena.games.notation import REFUSALS
from qarena.games.plain.methods import RulesError
from qarena.games.plain.states import PlainRules, PlainState
from qarena.games.plain.views import PlainViews


class _Own(NamedTuple):
    """Which of these methods the author has written. For the others, kernels need not leave compiled code."""

    current_player: bool
    payoff: bool
    outcomes: bool
    outcome: bool
    sample_outcome: bool
    apply_symmetry: bool
    cell: bool
    known_value: bool
    heuristic_value: bool
    move_heuristic: bool
    advice: bool
    shaped_reward: bool


_draw_from_outcomes: Any = inline(Game.sample_outcome)


@game
class PlainGame(NamedTuple):
    rules: PlainRules
    own: _Own
    views: PlainViews

    def facts(self) -> Facts:
        return self.rules.facts

    def start(self, random: Random) -> PlainState:
        state, random.counter[0] = self.rules.start(random.counter[0])
        return state

    def over(self, state: PlainState) -> bool:
        return state.over()

    def legal(self, state: PlainState, actions: np.ndarray) -> int:
        listed = state.legal()
        for i in range(len(listed)):
            actions[i] = listed[i]
        return len(listed)

    def play(self, state: PlainState, action: int) -> tuple[PlainState, float]:
        return state.play(action)

    def key(self, state: PlainState) -> int:
        return state.key()

    def current_player(self, state: PlainState) -> int:
        return state.current_player() if self.own.current_player else 0

    def payoff(self, state: PlainState, player: int) -> float:
        return state.payoff(player) if self.own.payoff else 0.0

    def outcomes(self, after: PlainState) -> int:
        return after.outcomes() if self.own.outcomes else 1

    def outcome(self, after: PlainState, number: int) -> tuple[PlainState, float]:
        return after.outcome(number) if self.own.outcome else (after, 1.0)

    def sample_outcome(self, after: PlainState, random: Random) -> PlainState:
        if not self.own.sample_outcome:
            return _draw_from_outcomes(self, after, random)
        state, random.counter[0] = after.sample_outcome(random.counter[0])
        return state

    def apply_symmetry(self, state: PlainState, symmetry: int) -> PlainState:
        return state.apply_symmetry(symmetry) if self.own.apply_symmetry else state

    def cell(self, state: PlainState, number: int) -> int:
        return state.cell(number) if self.own.cell else 0

    def view(self, state: PlainState, player: int) -> int:
        return self.views.key(state, player)

    def view_cell(self, state: PlainState, player: int, number: int) -> int:
        return self.views.cell(state, player, number)

    def resample(self, state: PlainState, player: int, random: Random) -> PlainState:
        drawn, random.counter[0] = self.views.resample(state, player, random.counter[0])
        return drawn

    def known_value(self, after: PlainState) -> tuple[bool, float]:
        return after.known_value() if self.own.known_value else (after.over(), 0.0)

    def heuristic_value(self, after: PlainState) -> float:
        return after.heuristic_value() if self.own.heuristic_value else 0.0

    def move_heuristic(self, state: PlainState, action: int) -> float:
        return state.move_heuristic(action) if self.own.move_heuristic else state.play(action)[1]

    def advice(self, after: PlainState) -> float:
        return after.advice() if self.own.advice else 0.0

    def shaped_reward(
        self, state: PlainState, action: int, reward: float, following: PlainState, rewards: np.ndarray
    ) -> tuple[float, bool]:
        return state.shaped_reward(action, reward, following, rewards) if self.own.shaped_reward else (reward, False)

    def parse(self, text: str) -> PlainState:
        try:
            return self.rules.state(self.rules.ask("parse", text))
        except RulesError as error:
            raise error.__cause__ if isinstance(error.__cause__, REFUSALS) else error from None

    def show(self, state: PlainState) -> str:
        return state.ask("show")

    def show_view(self, state: PlainState, player: int) -> str:
        return self.views.show(state, player)

    def view_grid(self, state: PlainState, player: int) -> list[list[str]]:
        return state.ask("view_grid", player)

    def result(self, state: PlainState) -> str:
        return state.ask("result")

    def grid(self, state: PlainState) -> list[list[str]]:
        return state.ask("grid")

    def name_action(self, state: PlainState, action: int) -> str:
        move = state.moves()[action]
        return state.ask("name_action", move) if "name_action" in self.rules.methods else str(move)

    def append_move(self, position: str, state: PlainState, action: int) -> str | None:
        return self.rules.ask("append_move", position, state.value, state.moves()[action])


def adapt(rules: PlainRules, definition: GameDefinition) -> PlainGame:
    """In Python the result has a class of its own, with the contract's defaults for what the author has left out.

    That is how `defines` sees what the game has. Compiled code takes it for a `PlainGame` like any other.
    """
    cls = type(rules.game)
    attributes = {"__module__": cls.__module__, "__slots__": (), "_numba_type_": _TYPE, "_definition": definition}
    for name, default in inspect.getmembers(Game, inspect.isfunction):
        if not name.startswith("_") and name not in (*rules.methods, "over", "key", "name_action", "show_view"):
            attributes[name] = default
    own = _Own(*(name in rules.methods for name in _Own._fields))
    return type(cls.__name__, (PlainGame,), attributes)(rules, own, PlainViews(rules))


_OWN_TYPE = types.NamedUniTuple(types.boolean, len(_Own._fields), _Own)
_TYPE = types.NamedTuple([PlainRules._numba_type_, _OWN_TYPE, PlainViews._numba_type_], PlainGame)
typeof_impl.register(PlainGame)(lambda value, context: _TYPE)
