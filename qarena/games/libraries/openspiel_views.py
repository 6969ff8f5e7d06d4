"""What a player of an OpenSpiel game with hidden information sees, as cells for a network.

Stored tables rest on these cells, so how they are found can never change.
"""

import threading
from typing import Any

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.random import seeded
from qarena.games.libraries.openspiel_cells import random_game
from qarena.games.libraries.openspiel_levels import Levels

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
        (self._deck, self._tricks), self._players = _deck_and_tricks(game), game.num_players()
        self.sizes: tuple[int, ...] = ()
        seen, games = list[np.ndarray](), 0
        while (remembered or observed) and (len(seen) < _SAMPLED_MOVES or games < _SAMPLED_GAMES):
            states, games = random_game(game, seeded(games)), games + 1
            seen += [self._numbers(one, one.current_player()).copy() for one in states if not one.is_chance_node()]
            if not seen:
                break
        if seen:
            self._levels = Levels(seen)
            self.sizes = self._levels.sizes

    def read(self, state: Any, player: int) -> np.ndarray:
        return self._levels.read(self._numbers(state, player))

    def _numbers(self, state: Any, player: int) -> np.ndarray:
        """The next call may overwrite them."""
        if not hasattr(self._local, "observation"):
            from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

            self._local.observation = make_observation(self._game, INFO_STATE_OBS_TYPE if self._recalls else None)
        self._local.observation.set_from(state, player)
        tensor = self._local.observation.tensor
        if not self._deck:
            return tensor
        first = len(tensor) - self._tricks * (2 * self._players - 1) * self._deck
        numbers = np.zeros(first + 3 * self._deck + self._players, np.float32)
        _sum_tricks(tensor, first, self._deck, self._players, numbers)
        return numbers


@kernel
def _sum_tricks(tensor: np.ndarray, first: int, deck: int, players: int, numbers: np.ndarray) -> None:
    """In place of the tricks: the cards that are gone, the card led, those on the table, and how many they are."""
    played = seen = 0
    for at in range(first):
        numbers[at] = tensor[at]
    for number in tensor[first:]:
        played += number != 0
    done = played - played % players
    for at in range(first, len(tensor)):
        if tensor[at]:
            card = first + (at - first) % deck
            numbers[card if seen < done else card + 2 * deck] = 1
            numbers[card + deck] += seen == done
            seen += 1
    numbers[first + 3 * deck + played - done] = 1


def _deck_and_tricks(game: Any) -> tuple[int, int]:
    """Two games have no observation, and end their information state with a place for each card of each trick.

    A network would have to learn the play anew in each place, so those are summed up. Other games give zeros.
    """
    name, parameters = game.get_type().short_name, game.get_parameters()
    if name != "oh_hell":
        return (52, 13) if name == "hearts" else (0, 0)
    deck, fixed = parameters["num_suits"] * parameters["num_cards_per_suit"], parameters["num_tricks_fixed"]
    return deck, fixed if fixed > 0 else (deck - 1) // game.num_players()
