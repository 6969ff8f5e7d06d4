"""Looks for a position in which a game's rules hang, crash or raise, by random play.

The kernels that train and evaluate do not record where they are, since that would slow them.
"""

import time
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from qarena.core.containment import Container
from qarena.core.errors import QarenaError, RulesFault
from qarena.core.jit.decorators import kernel
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch, stall_limit
from qarena.games import registry
from qarena.games.contract import Game, State

_SEARCH_SECONDS, _STALL_SECONDS = 3.0, 1.5
_MOST_MOVES = 10_000
_FAILURES = QarenaError, RuntimeError
"""A container raises the second for an error that is not one of qarena's own."""
_SEED, _MOVES, _ACTION = range(3)
_NONE = -(2**63)


def with_position(fault: RulesFault, suspects: Iterable[registry.Suspect | None]) -> str:
    """The fault's message, with a position in which a user's game fails if a few seconds of play find one."""
    found = () if fault.names_position else map(_failing_position, filter(None, suspects))
    return ". ".join([str(fault), *filter(None, found)])


def _failing_position(suspect: registry.Suspect) -> str | None:
    """The games are played in a process of their own, whose trail is a file that outlasts it."""
    with TemporaryDirectory(prefix="qarena-") as folder, suppress(*_FAILURES):
        np.full(3, _NONE).tofile(path := Path(folder, "trail"))
        with closing(Container(min(stall_limit(), _STALL_SECONDS))) as container, suppress(*_FAILURES):
            return container.call(_play_games, suspect, path)
        seed, moves, action = np.fromfile(path, np.int64).tolist()
        with closing(Container()) as container:
            return None if moves == _NONE else container.call(_describe, suspect, seed, moves, action)
    return None  # Such a game may also fail to show its position.


def _game(suspect: registry.Suspect) -> tuple[Game, np.ndarray]:
    """It is not checked, as the check may be what fails."""
    reference, source, options = suspect
    game = registry.definition(reference, source).make(options)
    return game, np.empty(game.facts().actions + 1, np.int64)


def _play_games(suspect: registry.Suspect, path: Path) -> None:
    (game, actions), trail, began = _game(suspect), np.asarray(np.memmap(path, np.int64)), None
    for seed in count():
        trail[:] = seed, _NONE, _NONE
        with Watch("", trail):
            _play_randomly(game, seeded(seed), _MOST_MOVES, actions, trail)
        began = began or time.monotonic()  # The first game includes compiling.
        if time.monotonic() - began > _SEARCH_SECONDS:
            return


def _describe(suspect: registry.Suspect, seed: int, moves: int, action: int) -> str:
    game, actions = _game(suspect)
    with Watch(""):
        state, _ = _play_randomly(game, seeded(seed), moves, actions, np.zeros(3, np.int64))
        move = "" if action == _NONE else f", at the move {game.name_action(state, action)}"
        return f"Random play fails too, in the position {game.show(state)}{move}"


@kernel
def _play_randomly(
    game: Game, random: Random, moves: int, actions: np.ndarray, trail: np.ndarray
) -> tuple[State, float]:
    """It returns the rewards so that the compiler keeps the code that computes them."""
    state, rewards = game.start(random), 0.0
    for move in range(moves):
        trail[_MOVES], trail[_ACTION] = move, _NONE
        if game.over(state):
            break
        trail[_ACTION] = action = actions[random.below(game.legal(state, actions))]
        after, reward = game.play(state, action)
        state = after if game.over(after) else game.sample_outcome(after, random)
        rewards += reward
    return state, rewards
