"""Tries a user's algorithm before a run starts, as Python and then compiled, and points at the line that fails."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple, NoReturn

import numba
import numpy as np
from numba.core import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from qarena.core.errors import InputError, unknown
from qarena.core.jit.decorators import kernel
from qarena.core.random import Random, seeded
from qarena.games.checker.user_tracebacks import explain_compile_error, explain_crash
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.learning.episodes import EpisodePlan
from qarena.learning.kit.columns import LARGEST, AlgorithmError, Storage
from qarena.learning.kit.declaration import Declaration
from qarena.learning.kit.episode import EpisodeRecord, Step, Trajectory, empty_record
from qarena.learning.kit.kernel import PLAYED, play, require_place
from qarena.learning.kit.recipe import KitRecipe
from qarena.learning.kit.table import KitValues, schema_of
from qarena.tables.exact import ExactTable

_EPISODES, _MAX_MOVES, _ACTIONS, _MAX_ROWS = 12, 6, 3, 500
_SIGNATURES = {"choose": ("self", "rows", "values"), "update": ("self", "step")}
_ELSEWHERE = {"discount": "use step.discount, which is 0 at the end of a game and negative where the turn passes"}


class _TrialGame(NamedTuple):
    """A countdown, in which positions recur, the number of moves varies, and some episodes are truncated."""

    def start(self, random: Random) -> int:
        return 5

    def over(self, state: int) -> bool:
        return state == 0

    def legal(self, state: int, actions: np.ndarray) -> int:
        actions[:_ACTIONS] = 1, 0, 2
        return min(state, _ACTIONS)

    def play(self, state: int, action: int) -> tuple[int, float]:
        return state - action, action - 1.0

    def sample_outcome(self, after: int, random: Random) -> int:
        return after

    def key(self, state: int) -> int:
        return state


class _StrictStorage(Storage):
    def find(self, row: int) -> int:
        if not isinstance(row, Integral) or abs(int(row)) < 2**16:
            what = "several rows" if isinstance(row, np.ndarray) else f"{row}"
            raise AlgorithmError(f"a column takes one row, such as step.row or rows[i], and not {what}")
        return super().find(row)


def _without_len(memory: Any) -> Any:
    """A memory is a tuple, whose length and truth would say nothing about what it holds."""

    def refuse(self: Any) -> NoReturn:
        raise AlgorithmError("ask a memory for its size(), and not for len() or whether it is true")

    kind = type(memory)
    return memory if kind is np.ndarray else type(kind.__name__, (kind,), {"__len__": refuse})(*memory)


def check(declaration: Declaration, rules: Rules, recipe: KitRecipe) -> None:
    for name, wanted in _SIGNATURES.items():
        if len(inspect.signature(getattr(declaration.cls, name)).parameters) != len(wanted):
            declaration.refuse(name, f"write it as {name}({', '.join(wanted)})")
    values = KitValues(rules, recipe.model_copy(update={"max_rows": _MAX_ROWS}), ExactTable(schema_of(recipe.columns)))
    values.table.make_room(0, len(values.table.slots.records))
    storage, random = values.storage(), seeded(0)
    record = empty_record(1, _MAX_MOVES, _ACTIONS)._replace(rows=np.zeros(64, np.int64))
    plan = EpisodePlan(_EPISODES, 0, 1, recipe.learning_rates, recipe.epsilons, 0.5, 2, _MAX_MOVES, recipe.discount)
    memory = declaration.new_memory(recipe, max(_ACTIONS, rules.facts.actions), random)
    strict_memory = {name: _without_len(one) for name, one in memory.items()}
    strict = declaration.instance(recipe, values.bound_columns(_StrictStorage(*storage)) | strict_memory, random)
    table, game = values.q_function()._replace(turns=Turns(2, True)), _TrialGame()
    _try_choosing(declaration, strict)
    with _explained(declaration):
        play(game, strict, table, plan, None, record, 0, np.zeros(1, PLAYED))  # type: ignore[arg-type]
    for name, array in memory.items():
        if isinstance(array, np.ndarray) and array.dtype == float and (abs(array[np.isfinite(array)]) >= LARGEST).any():
            declaration.refuse(name, f"floats would round the rows that are kept in {name}: write Array(size, int)")
    _compile(declaration, declaration.instance(recipe, values.bound_columns(storage) | memory, random), record)


def explain_failure(declaration: Declaration, algorithm: Any, record: EpisodeRecord, error: Exception) -> NoReturn:
    """Compiled code keeps no line numbers, so the move that failed is repeated in Python to find the line."""
    t = int(record.cursor[0]["t"])
    with _explained(declaration):
        for line in record.moves if t else ():
            last = t == record.cursor[0]["limit"] or line[t - 1]["discount"] == 0
            algorithm.update(Trajectory(line, record.rows, t - 1, last).step(t - 1))
    declaration.refuse(None, str(error))


def _try_choosing(declaration: Declaration, algorithm: Any) -> None:
    for count in (1, _ACTIONS) * 20:
        with _explained(declaration):
            place = algorithm.choose(2**40 + np.arange(count), np.zeros(count))
        try:
            require_place(place if isinstance(place, Integral) else -1, count)  # type: ignore[arg-type]
        except AlgorithmError as error:
            declaration.refuse("choose", str(error))


def _compile(declaration: Declaration, algorithm: Any, record: EpisodeRecord) -> None:
    step = Trajectory(record.moves[0], record.rows, 0, False).step(0)
    fields = step._replace(greedy=True, next_greedy=True)
    signature = tuple(map(numba.typeof, (algorithm, fields, record.rows, record.values)))
    caller: Any = _call_methods
    try:
        caller.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise InputError(explain_compile_error(error, algorithm)) from None
    if not isinstance(kind := caller.overloads[signature].signature.return_type, types.Integer):
        declaration.refuse("choose", f"choose must return an integer on every path, and compiled it gives {kind}")


@kernel
def _call_methods(algorithm: Any, step: Step, rows: np.ndarray, values: np.ndarray) -> int:
    algorithm.update(step)
    return algorithm.choose(rows, values)


@contextmanager
def _explained(declaration: Declaration) -> Iterator[None]:
    """Floats overflow and divide by zero without an error, as compiled ones do."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        files = {inspect.getsourcefile(base) for base in declaration.cls.__mro__[:-2]}
        frames = [frame.filename for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        if not frames:
            declaration.refuse("choose", str(error))
        if isinstance(error, AttributeError):
            error.args = (_attribute_advice(error),)
        raise InputError(explain_crash(error, frames[-1]).replace(f"{AlgorithmError.__name__}: ", "")) from None


def _attribute_advice(error: AttributeError) -> str:
    if not isinstance(error.obj, tuple) or error.name is None:
        return str(error) if error.name else "an algorithm cannot assign to self: keep it in a column or an Array"
    offered = [name for name in dir(error.obj) if not name.startswith("_") and not hasattr(tuple, name)]
    return _ELSEWHERE.get(error.name) or str(unknown("name", error.name, offered))
