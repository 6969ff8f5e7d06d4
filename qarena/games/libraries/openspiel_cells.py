"""An OpenSpiel game's observation as cells, and whether the game is too large to list. Seeded random games tell both.

Stored tables rest on these cells, so how they are found can never change.
"""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from qarena.core.random import Random, seeded
from qarena.games.libraries.openspiel_levels import Levels
from qarena.games.libraries.size import LISTED_GAMES, seldom_repeats

_MOST_BOARD_CELLS = 512
_SAMPLED_MOVES, _SAMPLED_GAMES = 2000, 3


class SpielCells:
    """If the observation is a board with one plane set in each place, a cell is a place. Otherwise a cell is one number
    of the observation, and a last one says who moved before chance."""

    def __init__(self, game: Any) -> None:
        self._game, self._local = game, threading.local()
        self._has_tensor = game.get_type().provides_observation_tensor
        self.board = self._find_board()
        """How many things a place can hold, the rows and the columns."""
        if self.board:
            self.sizes, self.is_large = (self.board[0],) * (self.board[1] * self.board[2]), True
            return
        seen, pictures, bits = list[np.ndarray](), list[str](), list[float]()
        while len(seen) < _SAMPLED_MOVES or len(bits) < _SAMPLED_GAMES:
            bits.append(0.0)
            for state in random_game(game, seeded(len(bits))):
                seen.append(self._numbers(state).copy())
                if not state.is_chance_node():
                    pictures.append(str(state))
                    bits[-1] += np.log2(len(state.legal_actions()))
            if not pictures:
                break
        self.is_large = np.mean(bits) > np.log2(LISTED_GAMES) and seldom_repeats(pictures)
        self._levels = Levels(seen)
        self.sizes = (*self._levels.sizes, game.num_players() + 1)

    def read(self, state: Any, moved: int | None) -> np.ndarray:
        numbers = self._numbers(state)
        if self.board:
            return numbers.reshape(self.board[0], -1).argmax(axis=0)
        cells = self._levels.read(numbers, spare=1)
        cells[-1] = 0 if moved is None else moved + 1
        return cells

    def _numbers(self, state: Any) -> np.ndarray:
        """The next call overwrites them. A game without an observation is told by the actions that have been played."""
        if not self._has_tensor:
            return np.bincount(state.history(), minlength=self._game.num_distinct_actions()).astype(np.float32)
        if not hasattr(self._local, "observation"):
            from open_spiel.python.observation import make_observation

            self._local.observation = make_observation(self._game)
        self._local.observation.set_from(state, 0)
        return self._local.observation.tensor

    def _find_board(self) -> tuple[int, int, int] | None:
        game, kind = self._game, self._game.get_type()
        if not self._has_tensor or kind.chance_mode != kind.ChanceMode.DETERMINISTIC:
            return None
        shape, ways = tuple(game.observation_tensor_shape()), 1
        if len(shape) != 3 or game.num_players() == 1 or shape[1] * shape[2] > _MOST_BOARD_CELLS:
            return None
        for state in random_game(game, seeded(0)):
            if (np.count_nonzero(self._numbers(state).reshape(shape), axis=0) != 1).any():
                return None
            ways *= len(state.legal_actions())
        return shape if ways > LISTED_GAMES else None


def random_game(game: Any, random: Random) -> Iterator[Any]:
    """It yields one state again and again, as the game goes on."""
    state = game.new_initial_state()
    while not state.is_terminal() and state.move_number() < game.max_move_number():
        yield state
        actions = state.legal_actions()
        state.apply_action(actions[random.below(len(actions))])
