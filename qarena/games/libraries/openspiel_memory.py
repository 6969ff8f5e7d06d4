"""What play in an OpenSpiel game depends on beside its picture, its mover and its legal moves.

OpenSpiel offers no key for a position, and a picture may leave out a pass, a count of moves or the boards that must not
come again. A game that is not listed here remembers its whole history, which is always right but joins no positions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import xxhash

Memory = Callable[[Any, Any, int, Any], Any]
"""From the memory before a player's move, the state, the action and the next state, the memory after it. 0 is none."""

_ALL_IN_THE_PICTURE = {
    *(
        "2048",
        "amazons",
        "breakthrough",
        "catch",
        "clobber",
        "connect_four",
        "dots_and_boxes",
        "einstein_wurfelt_nicht",
    ),
    *("gomoku", "havannah", "hex", "hive", "mancala", "mnk", "nim", "nine_mens_morris", "othello", "pentago"),
    *("tic_tac_toe", "twixt", "ultimate_tic_tac_toe", "y"),
}
_WRAPPERS = ("cached_tree", "misere", "start_at", "zerosum")
_SAFETY_LIMITS = {"pig": "horizon", "backgammon": "max_player_turns"}
"""The parameter that cuts off a game of dice which nobody tries to win. By default it is too far away to matter."""
_FAR_LIMIT, _LAST_MOVES = 500, 100


def memory_of(pyspiel: Any, parameters: dict[str, Any]) -> tuple[Memory | None, bool]:
    """The memory of the game with these parameters, if it needs one, and whether ordinary games make use of it."""
    name = parameters["name"]
    if name in _WRAPPERS:
        return memory_of(pyspiel, parameters["game"])
    if name in _ALL_IN_THE_PICTURE:
        return None, False
    game = pyspiel.load_game(name, {key: value for key, value in parameters.items() if key != "name"})
    if name in _SAFETY_LIMITS and (limit := game.get_parameters()[_SAFETY_LIMITS[name]]) >= _FAR_LIMIT:
        return partial(_moves_from, limit - _LAST_MOVES), False
    return _MEMORIES.get(name, _LazyHistory), True


class _LazyHistory:
    """It is worked out only when a key is written, since a history is long and a network needs no keys."""

    def __init__(self, memory: object, before: Any, action: int, after: Any) -> None:
        self._state = after

    def __str__(self) -> str:
        return str(_digest(self._state.history_str()))


def _last_move(memory: int, before: Any, action: int, after: Any) -> int:
    """It says which dice are thrown again."""
    return action + 1


def _after_a_six(memory: int, before: Any, action: int, after: Any) -> int:
    """The same player then throws again. Chance's actions count from 0."""
    return int(before.history()[-1] == 5)


def _moves(memory: int, before: Any, action: int, after: Any) -> int:
    return memory + 1


def _moves_from(first: int, memory: int, before: Any, action: int, after: Any) -> int:
    if memory or after.move_number() < first:  # That number counts chance's moves too, and is quicker to find.
        return memory + bool(memory)
    moves = sum(step.player >= 0 for step in after.full_history())
    return moves if moves >= first else 0


def _moves_since_a_capture(memory: int, before: Any, action: int, after: Any) -> int:
    return memory + 1 if str(before).count(".") == str(after).count(".") else 0


def _boards_since_a_capture(memory: int, before: Any, action: int, after: Any) -> int:
    """The last two numbers of oware's observation are the scores. The order of the boards makes no difference."""
    scored = before.observation_tensor(0)[-2:] != after.observation_tensor(0)[-2:]
    return 0 if scored else memory ^ _digest(str(before))


def _digest(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode())


_MEMORIES: dict[str, Memory] = {
    **dict.fromkeys(("backgammon", "chinese_checkers", "cliff_walking", "pig", "quoridor"), _moves),
    "checkers": _moves_since_a_capture,
    "maedn": _after_a_six,
    "yacht": _last_move,
    "oware": _boards_since_a_capture,
}
