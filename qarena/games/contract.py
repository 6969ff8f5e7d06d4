"""What a game is.

A game is an immutable `NamedTuple` under `@game`, with pure methods. Its fields are its options. A state is a signed
64-bit integer, a tuple of them, or an array that no method changes. An action is an integer. The rules are compiled
by Numba; the methods that handle text stay ordinary Python. A game may inherit methods, so that its rules, heuristics,
features and notation can be classes of their own.

Each player maximises its own rewards plus its `payoff`. In a game for two without `payoff`, what one gains the other
loses. Two players alternate (a pass is a move) unless `current_player` says otherwise. `turns.py` defines the values.

A state is always the whole truth. A game with hidden cards says with `view` what each player knows of it.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled
from qarena.core.random import Random

State = Any
G = TypeVar("G")
MAX_PLAYERS = 8
SEATS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_REQUIRED = ("facts", "start", "over", "legal", "play", "key", "parse", "show")


@dataclass(frozen=True)
class Facts:
    name: str
    players: int
    """From 1 to 8."""
    actions: int
    """The most legal moves that any position has."""
    version: int = 1
    """Raise it when rules or keys change: a table learned under another version is refused."""
    chance: bool = False
    symmetries: int = 1
    """How many images `apply_symmetry` gives, the position itself included."""
    cells: tuple[int, ...] = ()
    """For n-tuple tables: how many values each cell can take."""
    tuples: tuple[tuple[int, ...], ...] = ()
    """The groups of cells that an n-tuple table looks at, unless its recipe lists others. Left empty, they are
    chosen from `cells` and `shape`."""
    cell_images: tuple[tuple[int, ...], ...] = ()
    """For each symmetry but the identity, where each cell goes. A tuple and its images share their weights."""
    rewards: Mapping[str, float] = field(default_factory=dict)
    """The settings of `shaped_reward`, in the order in which it reads them, with their defaults."""
    shape: tuple[int, int] | None = None
    """The rows and columns of the grid that the first cells form, row by row. The other cells are global."""
    returns: tuple[float, float] | None = None
    """The least and the most that a whole game can pay one player. Left out, it is taken from random games."""
    pays_at_end: bool | None = None
    """Whether only the last move pays anything. Left out, it is taken from random games."""
    constant_sum: float | None = None
    """With `payoff`: what the returns of two players always add up to. Left out, it is taken from random games."""

    def __post_init__(self) -> None:
        if self.returns is not None and not (np.shape(self.returns) == (2,) and self.returns[0] <= self.returns[1]):
            raise InputError(f"the returns of {self.name} are the least and the most that it pays, such as (-1, 1)")


class Game(Protocol):
    """The methods down to `show` are required. `@game` supplies the others, with the defaults that stand here."""

    def facts(self) -> Facts: ...

    def start(self, random: Random) -> State: ...

    def over(self, state: State) -> bool:
        """True exactly when there is no legal move."""

    def legal(self, state: State, actions: np.ndarray) -> int:
        """Writes the legal actions into `actions`, and returns how many there are."""

    def play(self, state: State, action: int) -> tuple[State, float]:
        """The afterstate (the position after the move, before chance) and the mover's reward."""

    def key(self, state: State) -> int:
        """A signed 64-bit integer, equal for equal positions only. Fold a wider state with `mix`."""

    def parse(self, text: str) -> State:
        """Raises `InputError` for text that is not a position which can arise."""

    def show(self, state: State) -> str:
        """One line that `parse` reads back."""

    def current_player(self, state: State) -> int:
        """Who moves, from 0, once chance has acted. A game for more than two needs it.

        It must not fail on an afterstate either, where `known_value` and `heuristic_value` are for the player it names.
        Without it two players alternate, and this default is not asked. Other code asks `Rules.turns.mover`.
        """
        return 0

    def payoff(self, state: State, player: int) -> float:
        """What a finished game pays `player`, beside the rewards of `play`. Payoffs need not add up to 0."""
        return 0.0

    def result(self, state: State) -> str:
        """How a finished game ended: the winner's seat (`first` to `eighth`) or `draw`; `over`, `solved` or `stuck`."""
        players = self.facts().players
        if players == 1 or not defines(type(self), "payoff"):
            return "over"
        payoffs = [self.payoff(state, player) for player in range(players)]
        return SEATS[payoffs.index(max(payoffs))] if payoffs.count(max(payoffs)) == 1 else "draw"

    def name_action(self, state: State, action: int) -> str:
        return str(action)

    def append_move(self, position: str, state: State, action: int) -> str | None:
        """For a notation that lists the moves: `position` with one more. None leaves it to `show`."""
        return None

    def grid(self, state: State) -> list[list[str]]:
        """The board as rows of labels, top row first, with "" for an empty cell. Terminals and pages draw it."""
        return [[self.show(state)]]

    def sample_outcome(self, after: State, random: Random) -> State:
        """Chance's move: one of the `outcomes`, drawn by its probability. Games may supply a faster way."""
        count = self.outcomes(after)
        if count == 1:
            return self.outcome(after, 0)[0]
        left = random.uniform()
        for number in range(count - 1):
            state, probability = self.outcome(after, number)
            left -= probability
            if left < 0:
                return state
        return self.outcome(after, count - 1)[0]

    def outcomes(self, after: State) -> int:
        """How many things chance can do next."""
        return 1

    def outcome(self, after: State, number: int) -> tuple[State, float]:
        """One of them, and its probability."""
        return after, 1.0

    def apply_symmetry(self, state: State, symmetry: int) -> State:
        """The position turned or mirrored; symmetry 0 leaves it as it is. Images have equal values."""
        return state

    def cell(self, state: State, number: int) -> int:
        """What one of `Facts.cells` holds."""
        return 0

    def view(self, state: State, player: int) -> int:
        """All that `player` knows, as a signed 64-bit integer. A game that has this method hides the rest.

        It must tell apart all that the player has seen and done so far, in order, and not only what is on the table.
        """
        return self.key(state)

    def show_view(self, state: State, player: int) -> str:
        """The view as one line of text. People and exports are given this in place of `show`."""
        return str(self.view(state, player))

    def view_grid(self, state: State, player: int) -> list[list[str]]:
        """What `grid` would draw, as `player` sees it."""
        return [[self.show_view(state, player)]]

    def view_cell(self, state: State, player: int, number: int) -> int:
        """One of `Facts.cells` as `player` sees it. A network learns from these, and they may leave out the past."""
        return 0

    def resample(self, state: State, player: int, random: Random) -> State:
        """A state drawn from those that `player` cannot tell from this one. `ismcts:N` needs it.

        What it gives must depend only on the player's view and on `random`.
        """
        return state

    def known_value(self, after: State) -> tuple[bool, float]:
        """Whether the value of an afterstate is known without search, and that value for the player who moves next.

        It must be true of best play. Search and n-tuple learners stop there instead of asking the table. One
        number cannot speak for several players, so it is not asked with more than two, or with two and a `payoff`.
        """
        return self.over(after), 0.0

    def heuristic_value(self, after: State) -> float:
        """An estimate of the value for the next mover, within (-1, 1) for two players. `search:D` uses it."""
        return 0.0

    def move_heuristic(self, state: State, action: int) -> float:
        """How much the `heuristic` player likes a move, once it has taken any immediate win and avoided any loss."""
        return self.play(state, action)[1]

    def advice(self, after: State) -> float:
        """How well an afterstate suits a good way of playing, from -1 to 1. The setting `advice` pays for it."""
        return 0.0

    def shaped_reward(
        self, state: State, action: int, reward: float, following: State, rewards: np.ndarray
    ) -> tuple[float, bool]:
        """The reward that a Q(s, a) table learns from in place of the game's own, and whether the episode ends here.

        `following` is the position after chance; `rewards` holds the settings that `Facts.rewards` names.
        """
        return reward, False


def game(cls: type[G]) -> type[G]:
    """Makes a NamedTuple a game: checks that the required methods are there, adds the others, and compiles them."""
    if not issubclass(cls, tuple) or not hasattr(cls, "_fields"):
        raise InputError(f"the game {cls.__name__} must be a typing.NamedTuple")
    if missing := [name for name in _REQUIRED if not hasattr(cls, name)]:
        raise InputError(f"the game {cls.__name__} lacks the methods {', '.join(missing)}")
    for name, default in inspect.getmembers(Game, inspect.isfunction):
        if not name.startswith("_") and not hasattr(cls, name):
            setattr(cls, name, default)
    # Numba takes any call of a method named `view` for NumPy's, so kernels reach it by a second name.
    setattr(cls, "player_view", getattr(cls, "view"))  # noqa: B009, B010
    return compiled(cls)


def defines(cls: type, name: str) -> bool:
    """Whether a game has its own version of an optional method, and not the default or a namesake of another kind."""
    method, default = getattr(cls, name, None), getattr(Game, name)
    if method is default or not inspect.isfunction(method):
        return False
    return len(inspect.signature(method).parameters) == len(inspect.signature(default).parameters)


def square_images(side: int) -> tuple[tuple[int, ...], ...]:
    """`Facts.cell_images` for a square board whose cells are numbered by rows: three turns and four mirrors."""
    cells = np.arange(side * side).reshape(side, side)
    boards = [np.rot90(board, turns) for board in (cells, cells.T) for turns in range(4)]
    return tuple(tuple(board.ravel().tolist()) for board in boards[1:])
