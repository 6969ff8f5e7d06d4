"""What a player of an OpenSpiel game with hidden information sees, as cells for a network.

Stored tables rest on these cells, so how they are found can never change.
"""

import threading
from typing import Any

import numpy as np

from qarena.core.random import seeded
from qarena.games.libraries.openspiel_cells import random_game, scale_of

_SAMPLED_MOVES, _SAMPLED_GAMES = 1000, 3
_MOST_REMEMBERED = 1000
"""A longer information state is mostly history, and a network learns sooner from the present observation."""


class ViewCells:
    """A cell is one number of the player's own tensor. A game without a tensor has no cells."""

    board = None

    def __init__(self, game: Any) -> None:
        kind, self._game, self._local = game.get_type(), game, threading.local()
        remembered = game.information_state_tensor_size() if kind.provides_information_state_tensor else 0
        observed = game.observation_tensor_size() if kind.provides_observation_tensor else 0
        self._recalls = bool(remembered) and (remembered <= _MOST_REMEMBERED or not observed)
        self._deck, self._tricks = _deck_and_tricks(game)
        self.sizes: tuple[int, ...] = ()
        seen, games = list[np.ndarray](), 0
        while (remembered or observed) and (len(seen) < _SAMPLED_MOVES or games < _SAMPLED_GAMES):
            states, games = random_game(game, seeded(games)), games + 1
            seen += [self._numbers(one, one.current_player()).copy() for one in states if not one.is_chance_node()]
            if not seen:
                break
        if seen:
            lows, steps, self._highest = np.array([scale_of(numbers) for numbers in np.transpose(seen)], np.float32).T
            self._offsets, self._factors = 0.5 - lows / steps, 1 / steps
            self.sizes = tuple((self._highest + 1).astype(int).tolist())

    def read(self, state: Any, player: int) -> np.ndarray:
        levels = self._numbers(state, player) * self._factors + self._offsets
        return np.minimum(np.maximum(levels, 0), self._highest).astype(np.int64)

    def _numbers(self, state: Any, player: int) -> np.ndarray:
        """The next call may overwrite them."""
        if not hasattr(self._local, "observation"):
            from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

            self._local.observation = make_observation(self._game, INFO_STATE_OBS_TYPE if self._recalls else None)
        self._local.observation.set_from(state, player)
        tensor = self._local.observation.tensor
        return self._with_tricks_summed(tensor) if self._deck else tensor

    def _with_tricks_summed(self, tensor: np.ndarray) -> np.ndarray:
        """In place of the tricks: the cards that are gone, the card led, those on the table, and how many they are."""
        players, deck = self._game.num_players(), self._deck
        first = len(tensor) - self._tricks * (2 * players - 1) * deck
        cards = np.flatnonzero(tensor[first:] != 0) % deck
        numbers, done = np.zeros(first + 3 * deck + players, np.float32), len(cards) - len(cards) % players
        numbers[:first] = tensor[:first]
        numbers[first + cards[:done]] = numbers[first + deck + cards[done : done + 1]] = 1
        numbers[first + 2 * deck + cards[done:]] = numbers[first + 3 * deck + len(cards) - done] = 1
        return numbers


def _deck_and_tricks(game: Any) -> tuple[int, int]:
    """Two games have no observation, and end their information state with a place for each card of each trick.

    A network would have to learn the play anew in each place, so those are summed up. Other games give zeros.
    """
    name, parameters = game.get_type().short_name, game.get_parameters()
    if name != "oh_hell":
        return (52, 13) if name == "hearts" else (0, 0)
    deck, fixed = parameters["num_suits"] * parameters["num_cards_per_suit"], parameters["num_tricks_fixed"]
    return deck, fixed if fixed > 0 else (deck - 1) // game.num_players()
