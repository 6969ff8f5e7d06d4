"""Calls the compiled rules of any game from Python, with lists in place of buffers and with checked positions."""

from collections import Counter
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games import registry
from qarena.games.checker.random_games import check_essentials
from qarena.games.contract import Game, State
from qarena.games.notation import REFUSALS, START_WORDS, quoted
from qarena.games.turns import Turns, turns_of
from qarena.games.views import has_views, require_open_play, view_key

T = TypeVar("T")

MAX_POSITION_CHARACTERS = 100_000


class Rules:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.facts = game.facts()
        self.turns = turns_of(game, self.facts)
        self.names_mover = bool(self.turns.names_mover)
        """Whether a position says who moves. If not, only the number of moves made does."""
        self.has_views = has_views(game)
        """Whether the game hides something, so that whatever plays must go by the mover's view alone."""
        if not registry.is_built_in(game):
            check_essentials(game)
        self.definition = registry.definition_of(game)

    @property
    def can_search(self) -> bool:
        return self.definition.can_look_ahead and not self.has_views

    def require_search(self, user: str) -> None:
        """Raises `InputError` if moves cannot be tried, or if trying them would show a player what is hidden."""
        self.definition.require_look_ahead(user)
        require_open_play(self.game, user, "play by a table without a depth or time, or use ismcts:N")

    def action_buffer(self) -> np.ndarray:
        """Room for `Game.legal`, with a spare place so that a game can write an action before it counts it."""
        return np.empty(self.facts.actions + 1, np.int64)

    def start(self, random: Random) -> State:
        return self._call(_start, random)

    def draws_its_start(self) -> bool:
        """Whether `start` takes random numbers."""
        used, unused = seeded(0), seeded(0)
        self.start(used)
        return used.bits() != unused.bits()

    def legal(self, state: State) -> list[int]:
        actions = self.action_buffer()
        return actions[: self._call(_legal, state, actions)].tolist()

    def play(self, state: State, action: int) -> tuple[State, float]:
        """The afterstate and the mover's reward. The action must be one of `legal`."""
        return self._call(_play, state, action)

    def sample_outcome(self, after: State, random: Random) -> State:
        """The position in which the next move is made."""
        return self._call(_sample_outcome, after, random) if self.facts.chance else after

    def mover(self, state: State, ply: int = 0) -> int:
        """Who moves in a position that is not over. Unless it names its mover, that follows from `ply`."""
        return self._call(_mover, self.turns, state, ply) if self.names_mover else ply % self.facts.players

    def rewards(self, mover: int, reward: float) -> list[float]:
        """What each player gets when `play` pays `reward` to `mover`."""
        return [self.turns.reward_to(player, mover, reward) + 0.0 for player in range(self.facts.players)]

    def payoffs(self, state: State) -> list[float]:
        """What a game that is over pays each player, beside the rewards."""
        players = range(self.facts.players)
        return [_payoff(self.game, self.turns, state, player) if self.names_mover else 0.0 for player in players]

    def key(self, state: State) -> int:
        return self._call(_key, state)

    def view_key(self, state: State, player: int) -> int:
        return self._call(_view_key, state, player)

    def known_key(self, state: State) -> int:
        """Names all that the mover knows of a position that is not over."""
        return self.view_key(state, self.mover(state)) if self.has_views else self.key(state)

    def grid(self, state: State, seat: int | None = None) -> list[list[str]]:
        """The board as `seat` may see it. By default that is the mover, and a finished game lies open."""
        if not self.has_views or (seat is None and not self.legal(state)):
            return self.game.grid(state)
        return self.game.view_grid(state, self.mover(state) if seat is None else seat)

    def moves(self, state: State) -> dict[str, int]:
        """The legal actions by name."""
        return {self.game.name_action(state, action): action for action in self.legal(state)}

    def move_cells(self, state: State) -> dict[str, tuple[int, int]]:
        """The row and column that each move fills, if it fills one: where a mark is placed or a box is pushed.

        Where something is hidden no move is tried, and a move's cell is the one that bears its label: a card in hand.
        """
        if self.has_views:
            cells = [(label, (y, x)) for y, row in enumerate(self.grid(state)) for x, label in enumerate(row)]
            moves = {self.definition.drawing.move_label(move, None): move for move in self.moves(state)}
            labels = Counter(label for label, _ in cells)
            return {moves[label]: cell for label, cell in cells if label in moves and labels[label] == 1}
        if (is_piece := self.definition.placed_pieces(self.facts.players)) is None:
            return {}

        def pieces(state: State) -> set[tuple[int, int]]:
            grid = self.game.grid(state)
            return {(y, x) for y, row in enumerate(grid) for x, label in enumerate(row) if is_piece(label)}

        before = pieces(state)
        filled = {name: pieces(self.play(state, action)[0]) - before for name, action in self.moves(state).items()}
        return {name: cells.pop() for name, cells in filled.items() if len(cells) == 1}

    def parse(self, position: str) -> State:
        if not isinstance(position, str):
            raise InputError(f"a position is text, not {type(position).__name__}")
        if len(position) > MAX_POSITION_CHARACTERS:
            raise InputError(f"{quoted(position)} is longer than a position can be ({MAX_POSITION_CHARACTERS:,})")
        if position.strip().lower() not in START_WORDS:
            return self._parse_written(position.replace("\r\n", "\n").replace("\r", "\n"))
        if (self.facts.chance or self.has_views) and self._starts_at_random():
            raise InputError(f"{self.facts.name} has no one fixed start: give a position, such as {self._example()}")
        if starts := self.definition.starts(self.game):
            return starts[0]
        return self.start(seeded(0))

    def append_move(self, position: str, state: State, action: int) -> str:
        """The text of the afterstate, given the text of `state`."""
        return self.game.append_move(position, state, action) or self.game.show(self.play(state, action)[0])

    def _call(self, method: Callable[..., T], *arguments: object) -> T:
        with Watch(self.facts.name):
            return method(self.game, *arguments)

    def _parse_written(self, position: str) -> State:
        try:
            return self._call(type(self.game).parse, position)
        except InputError:
            raise
        except REFUSALS:
            advice = f"write it like {self._example()}"
            raise InputError(f"{quoted(position)} is not a position of {self.facts.name}: {advice}") from None

    def _starts_at_random(self) -> bool:
        return self.draws_its_start() and len({self.key(self.start(seeded(seed))) for seed in range(100)}) > 1

    def _example(self) -> str:
        return self.game.show(self.start(seeded(0)))


@kernel
def _start(game: Game, random: Random) -> State:
    return game.start(random)


@kernel
def _legal(game: Game, state: State, actions: np.ndarray) -> int:
    return game.legal(state, actions)


@kernel
def _play(game: Game, state: State, action: int) -> tuple[State, float]:
    after, reward = game.play(state, action)
    return after, 1.0 * reward  # Numba's `float` refuses a bool.


@kernel
def _mover(game: Game, turns: Turns, state: State, ply: int) -> int:
    return turns.mover(game, state, ply)


@kernel
def _payoff(game: Game, turns: Turns, state: State, player: int) -> float:
    return turns.payoff(game, state, player)


@kernel
def _key(game: Game, state: State) -> int:
    return game.key(state)


@kernel
def _view_key(game: Game, state: State, player: int) -> int:
    return view_key(game, state, player)


@kernel
def _sample_outcome(game: Game, after: State, random: Random) -> State:
    return after if game.over(after) else game.sample_outcome(after, random)
