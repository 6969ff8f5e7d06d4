"""`openspiel:NAME`: an OpenSpiel game as a plain game. Simultaneous moves are made in turn, unseen."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from random import Random as Draws
from typing import Any, ClassVar

import numpy as np

from qarena.core.errors import InputError, unknown
from qarena.core.random import Random
from qarena.core.validation import converted
from qarena.games.contract import SEATS, Facts
from qarena.games.libraries.names import LibraryName, option_value
from qarena.games.libraries.openspiel_cells import SpielCells
from qarena.games.libraries.openspiel_memory import Memory, memory_of
from qarena.games.libraries.openspiel_views import ViewCells
from qarena.games.notation import quoted
from qarena.games.plain.definition import PlainDefinition
from qarena.games.plain.keys import stable_key
from qarena.games.plain.states import LibraryGame

_CACHE_BYTES = 4 * 2**20
"""A history seldom comes up twice, and OpenSpiel's states are larger than they look from Python."""
_MOST_EXPLAINED, _LINE = 60, 44
_RESAMPLED = ("bargaining", "colored_trails", "euchre", "hearts", "kuhn_poker", "leduc_poker", "oh_hell")
"""The games in which OpenSpiel can deal the unseen cards anew. It has no way to ask, short of an error."""


class SpielPosition:
    """One of OpenSpiel's states, which is never changed. Its history is part of it, so it equals no other."""

    __slots__ = ("cells", "chances", "digests", "memory", "moved", "paid", "state")

    def __init__(self, state: Any, memory: Any = 0, paid: float = 0.0, moved: int | None = None) -> None:
        """`memory` stands for what the picture leaves out. `paid` is the part of a lone player's return that `play` has
        already given as rewards.

        While chance is to move, `moved` is the player before it, which not every game's picture shows.
        """
        self.state, self.memory, self.paid, self.moved = state, memory, paid, moved
        self.chances: list[tuple[SpielPosition, float]] | None = None
        self.cells: np.ndarray | None = None
        self.digests: dict[int, int] = {}

    def after_chance(self, state: Any) -> "SpielPosition":
        return SpielPosition(state, self.memory, self.paid)


class SpielGame(LibraryGame):
    """Two players who gain what the other loses, without chance. The last move's reward is the result."""

    name: ClassVar[LibraryName]
    game: ClassVar[Any]
    cells: ClassVar[Any]
    """A `SpielCells`, or the `ViewCells` of a game that hides something."""
    remember: ClassVar[Memory | None]
    version: ClassVar[int]
    """2 if keys hold a memory. Tables of version 1 were learned without."""
    longest: ClassVar[int]
    """OpenSpiel's bound on a history. A few of its games do not end there, and fail at the next move."""

    def facts(self) -> Facts:
        kind = self.game.get_type()
        chance = kind.chance_mode != kind.ChanceMode.DETERMINISTIC
        name, game, shape = self.name.task_name(), self.game, self.cells.board and self.cells.board[1:]
        sizes = game.num_players(), game.num_distinct_actions()
        return Facts(name, *sizes, self.version, chance, cells=self.cells.sizes, shape=shape)

    def start(self, random: Random) -> SpielPosition:
        return SpielPosition(_after_chance(self.game.new_initial_state(), random))

    def over(self, position: SpielPosition) -> bool:
        return position.state.is_terminal() or position.state.move_number() >= self.longest

    def current_player(self, position: SpielPosition) -> int:
        return max(position.state.current_player(), 0)  # Chance and the end have negative numbers.

    def legal(self, position: SpielPosition) -> list[int]:
        if position.state.is_chance_node():
            outcomes = ", ".join(map(str, position.state.legal_actions()[:20]))
            raise InputError(f"chance moves next in {self.show(position)}: add its action, such as one of {outcomes}")
        return position.state.legal_actions()

    def play(self, position: SpielPosition, action: int) -> tuple[SpielPosition, float]:
        after = position.state.child(action)
        reward = after.player_return(position.state.current_player()) if after.is_terminal() else 0
        return SpielPosition(after, self._memory(position, action, after)), reward

    def roll_out(self, position: SpielPosition, seed: int, most_moves: int, returns: np.ndarray) -> int:
        """It changes one state in place, which is several times as quick as a copy for each move."""
        state, draws, moves = position.state.clone(), Draws(seed), 0
        most_moves = min(most_moves, self.longest - state.move_number())
        while moves < most_moves and not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(*draws.choices(*zip(*state.chance_outcomes(), strict=True)))
            else:
                state.apply_action(draws.choice(state.legal_actions()))
            moves += 1
        returns += np.subtract(state.returns(), position.paid)
        return moves

    def _memory(self, position: SpielPosition, action: int, after: Any) -> Any:
        remember = type(self).remember
        return remember(position.memory, position.state, action, after) if remember else 0

    def key(self, position: SpielPosition) -> str:
        """Orders of moves that lead to the same picture, mover, legal moves and memory share their rows."""
        state = position.state
        return f"{state}{state.current_player()}{state.legal_actions()}{position.memory or ''}"

    def cell(self, position: SpielPosition, number: int) -> int:
        return self.cell_array(position)[number]

    def cell_array(self, position: SpielPosition) -> np.ndarray:
        if position.cells is None:
            position.cells = self.cells.read(position.state, position.moved)
        return position.cells

    def parse(self, text: str) -> SpielPosition:
        position = SpielPosition(self.game.new_initial_state())
        for count, word in enumerate(re.findall(r"[^\s,\[\]]+", text.lower().removeprefix("start")), 1):
            state = position.state
            if self.over(position) or not (word.isdecimal() and int(word) in state.legal_actions()):
                reason = "the game is over" if self.over(position) else f"the choice is {state.legal_actions()}"
                raise InputError(f"action {count} of {quoted(text)} is not legal: {reason}")
            if state.is_chance_node():
                position = position.after_chance(state.child(int(word)))
            else:
                position = self.play(position, int(word))[0]
        return position

    def show(self, position: SpielPosition) -> str:
        return ",".join(map(str, position.state.history())) or "start"

    def append_move(self, text: str, position: SpielPosition, action: int) -> str:
        return ",".join(map(str, [*position.state.history(), action]))

    def grid(self, position: SpielPosition) -> list[list[str]]:
        """OpenSpiel's own picture: a cell for each character if that is a bare board, and otherwise for each line."""
        lines = str(position.state).strip("\n").split("\n")
        if len(lines) > 1 and len(set(map(len, lines))) == 1 and not any(" " in line for line in lines):
            return [[mark.strip(".") for mark in line] for line in lines]
        return [[line] for line in lines]

    def result(self, position: SpielPosition) -> str:
        returns = position.state.returns()
        if len(returns) == 1:
            return "over"
        return SEATS[returns.index(max(returns))] if returns.count(max(returns)) == 1 else "draw"


class GeneralSpielGame(SpielGame):
    """Any other game. A lone player is paid as the game goes, and several players at its end."""

    def play(self, position: SpielPosition, action: int) -> tuple[SpielPosition, float]:
        after = position.state.child(action)
        paid = after.player_return(0) if self.game.num_players() == 1 else 0.0
        moved = position.state.current_player() if after.is_chance_node() else None
        return SpielPosition(after, self._memory(position, action, after), paid, moved), paid - position.paid

    def payoff(self, position: SpielPosition, player: int) -> float:
        return position.state.player_return(player) - position.paid

    def key(self, position: SpielPosition) -> str:
        """What has been won and not yet paid is part of the position."""
        unpaid = [won - position.paid for won in position.state.returns()]
        return f"{super().key(position)}{position.moved}{unpaid}"

    def outcomes(self, after: SpielPosition) -> int:
        return len(self._chances(after))

    def outcome(self, after: SpielPosition, number: int) -> tuple[SpielPosition, float]:
        return self._chances(after)[number]

    def sample_outcome(self, after: SpielPosition, random: Random) -> SpielPosition:
        return after.after_chance(_after_chance(after.state, random)) if after.state.is_chance_node() else after

    def _chances(self, after: SpielPosition) -> list[tuple[SpielPosition, float]]:
        if not after.state.is_chance_node():
            return [(after, 1.0)]
        if after.chances is None:
            after.chances = [(after.after_chance(state), odds) for state, odds in _outcomes(after.state, 1.0)]
        return after.chances


class HiddenSpielGame(GeneralSpielGame):
    """A game with hidden information. A view is OpenSpiel's information state."""

    def key(self, position: SpielPosition) -> str:
        return position.state.history_str()

    def view(self, position: SpielPosition, player: int) -> str:
        return position.state.information_state_string(player)

    def show_view(self, position: SpielPosition, player: int) -> str:
        return self.view(position, player).replace("\n", " | ")

    def view_grid(self, position: SpielPosition, player: int) -> list[list[str]]:
        """Moves go by their numbers, so the mover is also told what those stand for."""
        state, lines = position.state, self._picture(position, player).strip("\n").split("\n")
        if state.current_player() == player and len(actions := state.legal_actions()) <= _MOST_EXPLAINED:
            moves = [f"{action}={state.action_to_string(player, action)}".replace(" ", "\xa0") for action in actions]
            lines += ["", "  ".join(moves)]
        return [[part] for line in lines for part in textwrap.wrap(line, _LINE) or [""]]

    def view_cell(self, position: SpielPosition, player: int, number: int) -> int:
        return self.view_cell_array(position, player)[number]

    def view_cell_array(self, position: SpielPosition, player: int) -> np.ndarray:
        return self.cells.read(position.state, player)

    def resample(self, position: SpielPosition, player: int, random: Random) -> SpielPosition:
        return position.after_chance(position.state.resample_from_infostate(player, random.uniform))

    def _picture(self, position: SpielPosition, player: int) -> str:
        return self.view(position, player)


class ObservedSpielGame(HiddenSpielGame):
    """OpenSpiel gives no information state for it, so a view is the present observation and a digest of the player's
    earlier ones and own moves. A position's `memory` is the position and the action before it."""

    def _memory(self, position: SpielPosition, action: int, after: Any) -> Any:
        return position, action

    def view(self, position: SpielPosition, player: int) -> str:
        unread = [position]
        while unread[-1].memory and player not in unread[-1].digests:
            unread.append(unread[-1].memory[0])
        for one in reversed(unread):
            before, action = one.memory or (None, None)
            past = before and (before.digests.get(player), action if self.current_player(before) == player else None)
            if player not in one.digests:
                one.digests[player] = stable_key((past, self._picture(one, player)))
        return f"{self._picture(position, player)} #{position.digests[player] % 2**64:016x}"

    def _picture(self, position: SpielPosition, player: int) -> str:
        return position.state.observation_string(player)


def _after_chance(state: Any, random: Random) -> Any:
    while state.is_chance_node():
        left = random.uniform()
        for action, probability in state.chance_outcomes():  # noqa: B007  # The last one takes what rounding leaves.
            if (left := left - probability) < 0:
                break
        state = state.child(action)
    return state


def _outcomes(state: Any, probability: float) -> Iterator[tuple[Any, float]]:
    """Chance may move several times in a row, and that counts as one outcome."""
    if not state.is_chance_node():
        yield state, probability
        return
    for action, share in state.chance_outcomes():
        yield from _outcomes(state.child(action), probability * share)


@cache
def define(name: LibraryName, first_version: bool) -> PlainDefinition:
    pyspiel = name.import_library()
    parameters = _parameters(name)
    try:
        game = pyspiel.load_game(name.name, parameters)
        if game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
            game = pyspiel.convert_to_turn_based(game)
        game.new_initial_state()
    except (pyspiel.SpielError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"cannot load {name}: {error}") from None
    kind = game.get_type()
    if obstacle := _obstacle(kind):
        raise InputError(f"qarena cannot learn {name}: it {obstacle}")
    attributes = {"name": name, "game": game, "longest": game.max_move_number(), "__module__": __name__}
    if kind.information != kind.Information.PERFECT_INFORMATION:
        return _define_hidden(pyspiel, game, attributes)
    opposed = game.num_players() == 2 and kind.utility == kind.Utility.ZERO_SUM
    base = SpielGame if opposed and kind.chance_mode == kind.ChanceMode.DETERMINISTIC else GeneralSpielGame
    remember, in_use = (None, False) if first_version else memory_of(pyspiel, {"name": name.name, **parameters})
    cells = SpielCells(game)
    attributes |= {"cells": cells, "remember": remember, "version": 1 + in_use}
    definition = PlainDefinition(type(base.__name__, (base,), attributes), _CACHE_BYTES)
    definition.default_algorithm = "network" if cells.is_large else "exact"
    return definition


def _define_hidden(pyspiel: Any, game: Any, attributes: dict[str, Any]) -> PlainDefinition:
    """A method that is set to None counts as left out."""
    base = HiddenSpielGame if game.get_type().provides_information_state_string else ObservedSpielGame
    try:
        cells = ViewCells(game)
    except (pyspiel.SpielError, ValueError, LookupError) as error:
        raise InputError(f"cannot load {attributes['name']}: {error}") from None
    attributes |= {"cells": cells, "remember": None, "version": 1, "cell": None}
    if not cells.sizes:
        attributes["view_cell"] = None
    if game.get_type().short_name not in _RESAMPLED:
        attributes["resample"] = None
    return PlainDefinition(type(base.__name__, (base,), attributes), _CACHE_BYTES)


def _parameters(name: LibraryName) -> dict[str, Any]:
    """Each value takes the type of its default, since OpenSpiel converts nothing."""
    kinds = {kind.short_name: kind for kind in name.import_library().registered_games()}
    if name.name not in kinds:
        raise unknown("OpenSpiel game", name.name, (known for known, kind in kinds.items() if not _obstacle(kind)))
    defaults, values = kinds[name.name].parameter_specification, {}
    for key, text in name.options:
        if key not in defaults:
            raise unknown(f"{name.name} parameter", key, defaults)
        if isinstance(defaults[key], dict):
            inner = LibraryName.parse(f"{name.library}:{option_value(text)}")
            values[key] = {"name": inner.name, **_parameters(inner)}
        else:  # OpenSpiel writes a list with semicolons.
            plain = text[1:-1].strip(",").replace(",", ";") if text.startswith(("[", "(")) else text.strip("'\"")
            values[key] = converted(type(defaults[key]), plain, f"{name}: {key}")
    return values


def _obstacle(kind: Any) -> str | None:
    if kind.dynamics == kind.Dynamics.MEAN_FIELD:
        return "is a mean-field game"
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        return "keeps its random draws to itself, so that no position can be written down"
    return None
