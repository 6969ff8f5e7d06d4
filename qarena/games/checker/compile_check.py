"""The last invariant: a game compiles, and its compiled methods give what they give in Python."""

import math
from copy import deepcopy
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.typeconv import Conversion

from qarena.core.jit.decorators import kernel
from qarena.core.random import Random, seeded
from qarena.games.checker.positions import InvariantError, Position, frozen, require
from qarena.games.checker.user_tracebacks import PLAIN_ADVICE, explain_compile_error
from qarena.games.contract import Game, State
from qarena.games.views import has_views

_STATES = {"start", "apply_symmetry", "play", "sample_outcome", "outcome", "resample"}
_WRAPPING = "compiled integers wrap at 64 bits, as signed() and mix() do"


def compiling(at: Position) -> None:
    game, facts, state = at.context.game, at.context.facts, at.state
    actions, rewards = np.zeros(facts.actions + 1, np.int64), np.array(list(facts.rewards.values()), np.float64)
    symmetry, cell = at.ply % facts.symmetries, at.ply % max(1, len(facts.cells))
    calls: dict[Any, tuple] = {_position: (game, state, actions, symmetry, cell, seeded(at.ply))}
    for move in at.some_moves(1):
        calls[_move] = game, state, move.action, rewards
        if not game.over(move.after):
            calls[_chance] = game, move.after, seeded(at.ply)
    if at.context.turns.names_mover:
        calls[_seat] = game, state, at.ply % facts.players
    if has_views(game) and at.moves:
        calls[_views] = game, state, at.context.turns.mover(game, state, at.ply), cell, seeded(at.ply)
    if at.ply == 0:
        kinds: dict[str, Any] = {}
        for caller, arguments in calls.items():
            kinds |= dict(zip(_METHODS_CALLED[caller], _compile(caller, arguments), strict=True))
        _check_types(kinds, numba.typeof(state))
    for caller, arguments in calls.items():
        in_python = caller.py_func(game, *deepcopy(arguments[1:]))
        for method, python, compiled in zip(_METHODS_CALLED[caller], in_python, caller(*arguments), strict=True):
            if not _alike(python, compiled):
                raise InvariantError(f"{method} gives {python!r} in Python and {compiled!r} when compiled: {_WRAPPING}")


def _compile(caller: Any, arguments: tuple) -> Any:
    """The types of what `caller` returns."""
    try:
        signature = tuple(map(numba.typeof, arguments))
    except ValueError:
        fault = "a game's fields must be numbers, booleans, arrays or tuples of those"
        raise InvariantError(fault + PLAIN_ADVICE) from None
    try:
        caller.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise InvariantError(explain_compile_error(error, arguments[0]) + PLAIN_ADVICE) from None
    return caller.overloads[signature].signature.return_type


def _alike(python: Any, compiled: Any) -> bool:
    if isinstance(python, tuple):
        return all(map(_alike, python, compiled))
    if isinstance(python, float | np.floating):
        return math.isclose(python, compiled, rel_tol=1e-5, abs_tol=1e-9)
    return frozen(python) == frozen(compiled)


def _check_types(kinds: dict[str, Any], in_python: Any) -> None:
    advice = "signed and unsigned integers make a float together, so use int() on what is read from an array"
    for method in sorted(kinds.keys() & _STATES):
        kind = kinds[method][0] if method in ("play", "outcome") else kinds[method]
        wanted = in_python if method == "start" else _general(kinds["start"])
        require(_fits(kind, wanted), f"compiled, {method} gives a state of {kind} in place of {wanted}: {advice}")
    for method in sorted(kinds.keys() & {"legal", "key", "cell", "outcomes", "current_player", "view", "view_cell"}):
        kind = kinds[method][0] if method == "legal" else kinds[method]
        require(_fits(kind, types.int64), f"compiled, {method} gives {kind} in place of int64: {advice}")


def _general(kind: Any) -> Any:
    """Widens the type of a constant, which Numba types by its value."""
    return types.Tuple(list(map(_general, kind))) if isinstance(kind, types.BaseTuple) else types.unliteral(kind)


def _fits(kind: Any, wanted: Any) -> bool:
    conversion = _position.typingctx.can_convert(_general(kind), wanted)  # type: ignore[attr-defined]
    return conversion is not None and conversion <= Conversion.safe


@kernel
def _position(game: Game, state: State, actions: np.ndarray, symmetry: int, cell: int, random: Random) -> tuple:
    legal, image = (game.legal(state, actions), actions), game.apply_symmetry(state, symmetry)
    return game.start(random), game.over(state), legal, game.key(state), image, game.cell(state, cell)


@kernel
def _move(game: Game, state: State, action: int, rewards: np.ndarray) -> tuple:
    after, reward = game.play(state, action)
    preference, shaped = game.move_heuristic(state, action), game.shaped_reward(state, action, reward, after, rewards)
    return (after, reward), game.known_value(after), game.heuristic_value(after), preference, shaped


@kernel
def _chance(game: Game, after: State, random: Random) -> tuple:
    return game.outcomes(after), game.outcome(after, 0), game.sample_outcome(after, random)


@kernel
def _seat(game: Game, state: State, player: int) -> tuple:
    over = game.over(state)
    return 0 if over else game.current_player(state), 1.0 * game.payoff(state, player) if over else 0.0


@kernel
def _views(game: Any, state: State, player: int, cell: int, random: Random) -> tuple:
    return game.player_view(state, player), game.view_cell(state, player, cell), game.resample(state, player, random)


_METHODS_CALLED = {
    _views: ("view", "view_cell", "resample"),
    _seat: ("current_player", "payoff"),
    _position: ("start", "over", "legal", "key", "apply_symmetry", "cell"),
    _move: ("play", "known_value", "heuristic_value", "move_heuristic", "shaped_reward"),
    _chance: ("outcomes", "outcome", "sample_outcome"),
}
