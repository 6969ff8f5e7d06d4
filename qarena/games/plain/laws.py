"""The invariants of rules that stay in Python. They take the place of the check that a game compiles."""

import dis
from collections.abc import Callable, Mapping
from typing import Any

from qarena.games.checker.positions import Position, require
from qarena.games.contract import Game
from qarena.games.plain.adapter import PlainGame
from qarena.games.plain.methods import RulesError
from qarena.games.plain.states import PlainState
from qarena.games.stepping import SteppedGame

Laws = Mapping[str, Callable[[Position], None]]

_WITHOUT_LOOK_AHEAD = ("legal moves", "repeatability", "notation")


def laws_for(game: Game, laws: Laws) -> Laws:
    """Those of `laws` that apply to this game."""
    if isinstance(game, SteppedGame):
        return {name: law for name, law in laws.items() if name in _WITHOUT_LOOK_AHEAD}
    if isinstance(game, PlainGame) and "compiling" in laws:
        return {"plain states": plain_states} | {name: law for name, law in laws.items() if name != "compiling"}
    return laws


def plain_states(at: Position) -> None:
    """Asks the author's methods directly, since the other invariants see only their remembered answers."""
    state: PlainState = at.state
    rules = state.rules
    if at.ply == 0 and "key" in rules.methods:
        require(
            not _calls_hash(rules.methods["key"]), "key calls hash(), which differs between processes: leave it out"
        )
    key = rules.key_of(state.value)
    for move in list(state.moves().values())[at.ply % 3 :: 3] or state.moves().values():
        first, second = (_next_value(state, move) for _ in range(2))
        require(rules.key_of(state.value) == key, "play changes the state that it is given: work on a copy")
        require(
            rules.key_of(first) == rules.key_of(second),
            "play gives another state when asked again: draw random numbers only in start and sample_outcome",
        )
        require(
            rules.key_of(first) == rules.state(first).key(),
            "two states are equal but have different keys: "
            "make __eq__ compare all that matters to play, and let key(self, state) return just that",
        )
    if rules.facts.chance and "over" not in rules.methods and "outcomes" in rules.methods:
        for played in at.some_moves(1):
            require(
                not (played.after.over() and _goes_on(played.after)),
                f"after {at.name(played)} there is no legal move until chance has acted, so the game counts as over: "
                "add the method over(self, state)",
            )


def _next_value(state: PlainState, move: Any) -> Any:
    answer = state.ask("play", move)
    require(isinstance(answer, tuple | list) and len(answer) == 2, "play must return the next state and a reward")
    return answer[0]


def _goes_on(after: PlainState) -> bool:
    """Rules need not answer for chance once the game is really over."""
    try:
        return any(not after.outcome(number)[0].over() for number in range(after.outcomes()))
    except RulesError:
        return False


def _calls_hash(method: Any) -> bool:
    instructions = dis.get_instructions(method) if hasattr(method, "__code__") else ()
    return any((one.opname, one.argval) == ("LOAD_GLOBAL", "hash") for one in instructions)
