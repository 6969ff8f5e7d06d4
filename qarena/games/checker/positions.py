"""A position under check, and its moves. The game runs as Python, and each of its answers is validated."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qarena.games.contract import Facts, Game, State
from qarena.games.turns import Turns, turns_of

_SPARE_ACTIONS = 4096
VIEW_ADVICE = (
    "If players do not see the whole state, say what each knows in the method view(self, state, player), "
    "and let key tell all states apart"
)


class InvariantError(Exception):
    """An invariant does not hold, in the way that the message says."""


@dataclass
class CheckContext:
    """What a check remembers from one position to the next."""

    game: Game
    facts: Facts
    start: State
    keys: dict[tuple, tuple[Hashable, State]] = field(default_factory=dict)
    frequencies_checked: bool = False
    resample_checked: bool = False
    deals_checked: bool = False

    @cached_property
    def turns(self) -> Turns:
        return turns_of(self.game, self.facts)


@dataclass(frozen=True)
class PlayedMove:
    action: int
    after: State
    reward: float


@dataclass
class Position:
    context: CheckContext
    state: State
    ply: int = 0
    rewards: tuple[float, ...] = ()
    """What `play` has paid each player so far."""
    own_moves: Mapping[int, tuple[State, int]] = field(default_factory=dict)
    """The latest position and action of each player who has moved."""

    @cached_property
    def moves(self) -> list[PlayedMove]:
        return moves_of(self.context, self.state)

    def some_moves(self, count: int = 4) -> list[PlayedMove]:
        """A few of the moves, for invariants that are too slow to check on all of them."""
        first = self.ply % max(1, len(self.moves))
        return (self.moves[first:] + self.moves[:first])[:count]

    def name(self, move: PlayedMove) -> str:
        return self.context.game.name_action(self.state, move.action)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise InvariantError(otherwise)


def frozen(value: Any) -> Hashable:
    """A copy that compares by content."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return tuple(map(frozen, value)) if isinstance(value, tuple) else value


def actions_of(context: CheckContext, state: State) -> list[int]:
    most = context.facts.actions
    buffer = np.full(most + _SPARE_ACTIONS, np.iinfo(np.int64).min)
    unwritten, count = buffer[0], context.game.legal(state, buffer)
    require(is_integer(count) and count >= 0, f"legal must return how many actions it wrote, not {count!r}")
    require(count <= most, f"legal gives {count} actions, but Facts.actions allows only {most}")
    require((buffer[most + 1 :] == unwritten).all(), f"legal writes beyond actions[{most}]: raise Facts.actions")
    require(unwritten not in buffer[:count], f"legal returns {count}, but has not written that many actions")
    return buffer[:count].tolist()


def moves_of(context: CheckContext, state: State) -> list[PlayedMove]:
    moves = []
    for action in actions_of(context, state):
        played = context.game.play(state, action)
        paired = isinstance(played, tuple) and len(played) == 2 and is_number(played[1])
        require(paired, f"play must return the afterstate and a finite reward, not {played!r}")
        moves.append(PlayedMove(action, *played))
    return moves


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer | np.bool_)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and math.isfinite(value)
