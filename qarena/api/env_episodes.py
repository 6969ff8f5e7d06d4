"""One game in progress, as an environment shows it: numbered actions, an observation, and a reward for each seat."""

import os
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games import registry
from qarena.games.contract import defines
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.episode import Episode
from qarena.puzzles.sokoban.catalog import STARTER
from qarena.puzzles.sokoban.files import read_levels
from qarena.render.boards import Grid

Levels = str | os.PathLike[str] | None

_SAMPLE_MOVES = 1000
_LOSS_SAMPLE_MOVES = 5000


def episode_of(game: str, levels: Levels) -> "EnvEpisode":
    name = registry.resolve(str(game))
    if name == "sokoban":
        return SokobanEpisode(levels)
    if levels is not None:
        raise InputError(f"levels are for sokoban, not for {name}")
    kinds = {"tictactoe": MarksEpisode, "connect4": MarksEpisode, "2048": TilesEpisode}
    rules = Rules(make(name))
    return kinds.get(name, HiddenCardsEpisode if rules.has_views else OwnGameEpisode)(rules)


class EnvEpisode(Episode):
    highest = 1
    """The largest number in an observation."""
    empty_label, label_width = ".", 0
    """How a cell is written as text. Without a width, the longest label sets it."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.game = cast(Any, rules.game)
        self.restart(0)

    def restart(self, seed: int) -> None:
        self.begin(self.rules.start(chance := seeded(seed)), chance)

    @property
    def legal(self) -> dict[int, int]:
        """The environment's legal actions, each with the game's own."""
        return {action: action for action in self.now.legal}

    def step(self, action: int) -> Sequence[float]:
        """What the move and chance's reply pay each seat."""
        return self.play(self.legal[action]).rewards

    @cached_property
    def worst_loss(self) -> float:
        """The most that any seat loses over any stretch of some random games, as a reward of -1 or less."""
        sample, worst = copy(self), -1.0
        for seed in range(_LOSS_SAMPLE_MOVES):
            if not (seed and sample.now.legal):
                sample.restart(seed)
                losses = np.zeros(self.rules.facts.players)
            if legal := list(sample.legal):
                losses = np.minimum(losses, 0) + sample.step(legal[sample.chance.below(len(legal))])
                worst = min(worst, float(losses.min()))
        return worst

    def mask(self) -> np.ndarray:
        mask = np.zeros(self.rules.facts.actions, np.int8)
        mask[list(self.legal)] = 1
        return mask

    def board(self, seat: int) -> np.ndarray:
        raise NotImplementedError

    def board_space(self) -> Box:
        return Box(0, self.highest, self.board(0).shape, np.int8)

    def info(self, seat: int) -> dict[str, Any]:
        return {"position": self.game.show(self.state)}

    def text(self, seat: int) -> str:
        grid = self.rules.grid(self.state, seat)
        width = self.label_width or 1 + max(1, *(len(label) for row in grid for label in row))
        return "\n".join("".join((label or self.empty_label).rjust(width) for label in row) for row in grid)


class OwnGameEpisode(EnvEpisode):
    """An observation is the observer's seat, the mover's, and the position: its cells, numbers or else text."""

    def __init__(self, rules: Rules) -> None:
        self._by_place, self._text_bytes = True, 0
        super().__init__(rules)
        actions, longest = set[int](), 0
        for seed in range(_SAMPLE_MOVES):
            actions.update(self.legal.values())
            longest = max(longest, *(len(self._line(seat).encode()) for seat in range(rules.facts.players)))
            if self.legal:
                self.step(self.chance.below(len(self.legal)))
            else:
                self.restart(seed)
        self._by_place, self._text_bytes = not actions <= set(range(self.rules.facts.actions)), 2 * longest
        self.restart(0)

    def board(self, seat: int) -> np.ndarray:
        if self._has_cells:
            numbers: Any = [self._cell(seat, number) for number in range(len(self.rules.facts.cells))]
        elif self.rules.definition.compiled:
            numbers = self._numbers(seat)
        else:
            numbers = self._line(seat).encode()[: self._text_bytes].ljust(self._text_bytes, b"\0")
        return np.array([seat, self.now.mover, *numbers], np.int64)

    def board_space(self) -> Box:
        facts, shape = self.rules.facts, self.board(0).shape
        if self._has_cells:
            return Box(0, np.array([facts.players, facts.players, *facts.cells]) - 1, shape, np.int64)
        return Box(-np.inf, np.inf, shape, np.int64) if self.rules.definition.compiled else Box(0, 255, shape, np.int64)

    def info(self, seat: int) -> dict[str, Any]:
        moves = {number: self.game.name_action(self.state, action) for number, action in self.legal.items()}
        return super().info(seat) | {"moves": moves}

    @property
    def legal(self) -> dict[int, int]:
        """Actions that do not count from 0 up to `Facts.actions` are numbered by their place in `legal`."""
        if self._by_place:
            return dict(enumerate(self.now.legal))
        if strays := [action for action in self.now.legal if not 0 <= action < self.rules.facts.actions]:
            raise InputError(f"the action {strays[0]} is beyond the environment's: raise Facts.actions above it")
        return super().legal

    @property
    def _has_cells(self) -> bool:
        return bool(self.rules.facts.cells)

    def _cell(self, seat: int, number: int) -> int:
        return self.game.cell(self.state, number)

    def _numbers(self, seat: int) -> list[int]:
        return _flat(self.state)

    def _line(self, seat: int) -> str:
        return self.game.show(self.state)


class HiddenCardsEpisode(OwnGameEpisode):
    """The observer's view stands in for the position, and only the mover is told its moves."""

    def info(self, seat: int) -> dict[str, Any]:
        return {"view": self._line(seat), "moves": super().info(seat)["moves"] if seat == self.now.mover else {}}

    @cached_property
    def _has_cells(self) -> bool:
        return bool(self.rules.facts.cells) and defines(type(self.game), "view_cell")

    def _cell(self, seat: int, number: int) -> int:
        return self.game.view_cell(self.state, seat, number)

    def _numbers(self, seat: int) -> list[int]:
        return [self.game.view(self.state, seat)]

    def _line(self, seat: int) -> str:
        return self.game.show_view(self.state, seat)


class MarksEpisode(EnvEpisode):
    """An observation is a plane of the observer's marks, and one of the other's."""

    def board(self, seat: int) -> np.ndarray:
        grid = self.game.grid(self.state)
        return _planes(grid, "OX" if seat else "XO", np.shape(grid))


class TilesEpisode(EnvEpisode):
    """An observation holds the exponent of each tile."""

    highest, label_width = 15, 6

    def board(self, seat: int) -> np.ndarray:
        exponents = [[int(tile or 1).bit_length() - 1 for tile in row] for row in self.game.grid(self.state)]
        return np.minimum(exponents, self.highest).astype(np.int8)


class SokobanEpisode(EnvEpisode):
    """It goes by single steps, so that there are four actions. The planes are walls, goals, boxes and the player."""

    empty_label, label_width = " ", 1

    def __init__(self, levels: Levels) -> None:
        chosen = [STARTER] if levels is None else read_levels(os.fspath(levels)).levels
        super().__init__(Rules(make("sokoban", {"steps": True}, chosen)))
        rewards = dict(self.rules.facts.rewards)
        rewards["off_goal"] = -rewards["onto_goal"]  # Otherwise a loop would earn the bonus for ever.
        self._rewards = np.array(list(rewards.values()), np.float64)
        grids = map(self.game.grid, self.rules.definition.starts(self.game))
        self._size = np.max([(len(grid), max(map(len, grid))) for grid in grids], axis=0)

    def step(self, action: int) -> Sequence[float]:
        """The reward is shaped: with only a cost for each step, the best play would be to get stuck."""
        before, [reward] = self.state, super().step(action)
        return [float(self.game.shaped_reward(before, action, reward, self.state, self._rewards)[0])]

    def board(self, seat: int) -> np.ndarray:
        return _planes(self.game.grid(self.state), ("#", ".*+", "$*", "@+"), self._size)


def _planes(grid: Grid, planes: Sequence[str], size: Sequence[int]) -> np.ndarray:
    """Each plane marks the cells whose label is among its own."""
    board = np.zeros((*size, len(planes)), np.int8)
    for y, row in enumerate(grid):
        board[y, : len(row)] = [[label != "" and label in plane for plane in planes] for label in row]
    return board


def _flat(state: Any) -> list[int]:
    return (
        [number for part in state for number in _flat(part)] if isinstance(state, tuple) else np.ravel(state).tolist()
    )
