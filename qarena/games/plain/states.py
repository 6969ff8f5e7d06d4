"""A plain game's states as kernels hold them. Each remembers what the rules have said of it, while there is room.

Compiled code checks no bounds, so every answer that it could take for an index is checked here.
"""

import math
import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.objects import PythonObject
from qarena.core.random import Random
from qarena.games.contract import Facts
from qarena.games.plain.keys import action_of, packed_size, stable_key
from qarena.games.plain.methods import RulesError, explain, find_methods

_SAMPLE_EVERY = 256
"""One new state in so many is measured, and stands for the others."""
_OVERHEAD_BYTES, _BYTES_PER_PACKED_BYTE, _OPAQUE_BYTES = 800, 12, 50_000
_BYTES_PER_MOVE = 100
_INTEGERS, _SETS = (int, np.integer, np.bool_), (set, frozenset)


class LibraryGame:
    """A plain game of qarena's own. Its moves are small integers, and its cells come at once and need no check."""

    def cell_array(self, state: Any) -> np.ndarray:
        raise NotImplementedError

    def view_cell_array(self, state: Any, player: int) -> np.ndarray:
        raise NotImplementedError

    def roll_out(self, state: Any, seed: int, most_moves: int, returns: np.ndarray) -> int:
        """Plays on at random, adds what that pays to `returns`, and gives the number of moves. 0 means it cannot."""
        return 0


class PlainRules(PythonObject):
    """An instance of the author's class, with the states that it has lately been asked about."""

    def __init__(self, game: Any, cache_bytes: int) -> None:
        self.game, self.methods, self._cache_bytes = game, find_methods(game), cache_bytes
        self.facts: Facts = game.facts()
        self.cell_sizes = np.array(self.facts.cells, np.uint64)
        self.cell_array = game.cell_array if isinstance(game, LibraryGame) else None
        self._states: dict[Any, PlainState] = {}
        self.used_bytes = self._next_sample = 0

    def start(self, counter: int) -> "tuple[PlainState, int]":
        return self.draw("start", counter)

    def draw(self, method: str, counter: int, *arguments: Any) -> "tuple[PlainState, int]":
        """Calls a method that takes random numbers. A `Random` crosses from a kernel, and back, as its counter."""
        counters = [int(counter)]
        return self.state(self.ask(method, *arguments, Random(cast(np.ndarray, counters)))), counters[0]

    def ask(self, method: str, *arguments: Any) -> Any:
        try:
            return self.methods[method](*arguments)
        except InputError:
            raise
        except Exception as error:
            raise self.error(explain(error, type(self.game)), *arguments[: method != "start"]) from error

    def error(self, reason: str, *value: Any) -> RulesError:
        """`value` is the state in question, if there is one."""
        try:
            place = "".join(f" in the position {self.methods['show'](one)}" for one in value)
        except Exception:
            place = f" in the state {reprlib.repr(value[0])}"
        return RulesError(f"the rules of {self.facts.name} failed{place}: {reason}")

    def state(self, value: Any) -> "PlainState":
        if len(self._states) >= self._next_sample:
            self._make_room(value)
        state = PlainState(self, value)
        try:
            identity = (value.shape, value.tobytes()) if type(value) is np.ndarray else value
            return self._states.setdefault(identity, state)
        except (TypeError, ValueError):  # It has no hash, or holds an array, which `==` does not compare as a whole.
            # The author's own key may leave out what `show` needs, so then no state stands in for another.
            return self._states.setdefault((PlainState, id(state) if "key" in self.methods else state.key()), state)

    def key_of(self, value: Any) -> int:
        try:
            return stable_key(self.ask("key", value) if "key" in self.methods else value)
        except (TypeError, RecursionError) as error:
            advice = "add the method key(self, state), which gives numbers, text or tuples that identify the position"
            raise self.error(f"no key can be made of a state ({error}): {advice}", value) from error

    def _make_room(self, sample: Any) -> None:
        """Forgets everything when the cache is full. A state that is still held elsewhere goes on working."""
        try:
            size = _OVERHEAD_BYTES + _BYTES_PER_PACKED_BYTE * packed_size(sample)
        except (TypeError, RecursionError):
            size = _OPAQUE_BYTES
        self.used_bytes += _SAMPLE_EVERY * size
        if self.used_bytes > self._cache_bytes:
            forgotten, self._states, self.used_bytes = self._states, {}, _SAMPLE_EVERY * size
            for state in list(forgotten.values()):
                state.unlink()
        self._next_sample = len(self._states) + _SAMPLE_EVERY


class PlainState(PythonObject):
    """The methods are those of the contract, without their first argument."""

    __slots__ = ("_actions", "_cells", "_key", "_mover", "_moves", "_outcomes", "_over", "_played", "rules", "value")

    def __init__(self, rules: PlainRules, value: Any) -> None:
        self.rules, self.value = rules, value
        self._key: int | None = None
        self._over: bool | None = None
        self._mover: int | None = None
        self._moves: dict[int, Any] | None = None
        self._actions: np.ndarray | None = None
        self._cells: np.ndarray | None = None
        self._played: dict[int, tuple[PlainState, float]] | None = None
        self._outcomes: list[tuple[PlainState, float] | None] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlainState) and self.key() == other.key()

    def __hash__(self) -> int:
        return self.key()

    def __repr__(self) -> str:
        return repr(self.value)

    def unlink(self) -> None:
        """Lets go of the states that follow this one."""
        self._played = self._outcomes = None

    def ask(self, method: str, *arguments: Any) -> Any:
        return self.rules.ask(method, self.value, *arguments)

    def key(self) -> int:
        if self._key is None:
            self._key = self.rules.key_of(self.value)
        return self._key

    def over(self) -> bool:
        if self._over is None:
            rules = self.rules
            self._over = bool(rules.ask("over", self.value)) if "over" in rules.methods else not self.moves()
        return self._over

    def moves(self) -> dict[int, Any]:
        """The legal moves by their actions."""
        if self._moves is None:
            self._moves = {} if "over" in self.rules.methods and self.over() else self._list_moves()
        return self._moves

    def legal(self) -> np.ndarray:
        if self._actions is None:
            self._actions = np.fromiter(self.moves(), np.int64)
            if not len(self._actions) and not self.over():
                self._actions = None
                raise self._error("there is no legal move, but over is False; a player who must wait needs a pass")
        return self._actions

    def play(self, action: int) -> "tuple[PlainState, float]":
        if (played := self._played) is None:
            played = self._played = {}
        if (known := played.get(action)) is None:
            answer = self.rules.ask("play", self.value, self.moves()[action])
            known = played[action] = self._state_and_number(answer, "play must return the next state and a reward")
        return known

    def current_player(self) -> int:
        if self._mover is None:
            self._mover = self._index(
                self.rules.ask("current_player", self.value), self.rules.facts.players, "current_player"
            )
        return self._mover

    def payoff(self, player: int) -> float:
        return self._number("payoff", player)

    def outcomes(self) -> int:
        return len(self._listed_outcomes())

    def outcome(self, number: int) -> "tuple[PlainState, float]":
        outcomes = self._listed_outcomes()
        if (known := outcomes[number]) is None:
            answer = self.ask("outcome", number)
            known = outcomes[number] = self._state_and_number(answer, "outcome must return a state and a probability")
        return known

    def sample_outcome(self, counter: int) -> "tuple[PlainState, int]":
        return self.rules.draw("sample_outcome", counter, self.value)

    def roll_out(self, seed: int, most_moves: int, returns: np.ndarray) -> int:
        game = self.rules.game
        return game.roll_out(self.value, seed, most_moves, returns) if isinstance(game, LibraryGame) else 0

    def apply_symmetry(self, symmetry: int) -> "PlainState":
        return self.rules.state(self.ask("apply_symmetry", symmetry))

    def cell(self, number: int) -> int:
        return self._index(self.rules.ask("cell", self.value, number), self.rules.facts.cells[number], "cell")

    def cells(self) -> np.ndarray:
        if self._cells is None:
            rules = self.rules
            self._cells = rules.cell_array(self.value) if rules.cell_array else self._ask_each_cell()
            rules.used_bytes += self._cells.nbytes
        return self._cells

    def known_value(self) -> tuple[bool, float]:
        return self._pair(self.ask("known_value"), bool, _finite, "known_value must return a boolean and a value")

    def heuristic_value(self) -> float:
        return self._number("heuristic_value")

    def move_heuristic(self, action: int) -> float:
        return self._number("move_heuristic", self.moves()[action])

    def advice(self) -> float:
        return self._number("advice")

    def shaped_reward(
        self, action: int, reward: float, following: "PlainState", rewards: np.ndarray
    ) -> tuple[float, bool]:
        answer = self.ask("shaped_reward", self.moves()[action], reward, following.value, rewards.copy())
        return self._pair(answer, _finite, bool, "shaped_reward must return a reward and a boolean")

    def _ask_each_cell(self) -> np.ndarray:
        """It checks all cells together, and asks again only to find the one at fault."""
        sizes, method = self.rules.cell_sizes, self.rules.methods["cell"]
        with suppress(Exception):
            cells = np.array([method(self.value, number) for number in range(len(sizes))])
            if cells.dtype == np.int64 and cells.shape == sizes.shape and (cells.view(np.uint64) < sizes).all():
                return cells
        return np.array([self.cell(number) for number in range(len(sizes))], np.int64)

    def _list_moves(self) -> dict[int, Any]:
        listed = self.rules.ask("legal", self.value)
        if self.rules.cell_array:
            return dict(zip(listed, listed, strict=True))
        try:
            moves = {action_of(move): move for move in listed}
        except TypeError as error:
            raise self._error(
                f"legal must return a list of moves, such as numbers, text or tuples ({error})"
            ) from error
        except Exception as error:  # A generator runs only now.
            raise self._error(explain(error, type(self.rules.game))) from error
        if len(moves) > self.rules.facts.actions:
            raise self._error(f"legal gives {len(moves)} moves, but Facts.actions is {self.rules.facts.actions}")
        self.rules.used_bytes += _BYTES_PER_MOVE * len(moves)
        # The order of a set differs between processes, and a seed must give the same games in each.
        return dict(sorted(moves.items())) if isinstance(listed, _SETS) else moves

    def _listed_outcomes(self) -> "list[tuple[PlainState, float] | None]":
        if (outcomes := self._outcomes) is None:
            outcomes = self._outcomes = [None] * self._index(self.ask("outcomes"), 2**24, "outcomes")
        return outcomes

    def _state_and_number(self, answer: Any, law: str) -> "tuple[PlainState, float]":
        try:
            value, number = answer
            if math.isfinite(number):
                return self.rules.state(value), float(number)
        except (TypeError, ValueError):
            pass
        raise self._error(f"{law}, not {reprlib.repr(answer)}")

    def _pair(self, answer: Any, first: Callable[[Any], Any], second: Callable[[Any], Any], law: str) -> Any:
        try:
            one, other = answer
            return first(one), second(other)
        except (TypeError, ValueError):
            raise self._error(f"{law}, not {reprlib.repr(answer)}") from None

    def _number(self, method: str, *arguments: Any) -> float:
        answer = self.ask(method, *arguments)
        try:
            return _finite(answer)
        except (TypeError, ValueError):
            raise self._error(f"{method} must return a finite number, not {reprlib.repr(answer)}") from None

    def _index(self, answer: Any, limit: int, method: str) -> int:
        if isinstance(answer, _INTEGERS) and 0 <= answer < limit:
            return int(answer)
        raise self._error(f"{method} must return an integer from 0 to {limit - 1}, not {reprlib.repr(answer)}")

    def _error(self, reason: str) -> RulesError:
        return self.rules.error(reason, self.value)


def _finite(number: Any) -> float:
    if not math.isfinite(number):
        raise ValueError(number)
    return float(number)
