"""A game that can only be stepped, as a Gymnasium environment can: no move can be tried without being made.

It keeps the contract as a solo game of chance. `play` only notes the move, and `sample_outcome` makes it. The game is
`over` once the episode is terminated or truncated, and its `payoff` is the episode's return. So whatever plays or rates
games needs nothing new. A learner needs each step's reward, and must tell truncation from termination: `as_transition`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled_version
from qarena.core.jit.objects import PythonObject
from qarena.core.random import Random
from qarena.games.contract import Facts, Game, State, game
from qarena.games.definition import GameDefinition
from qarena.games.plain.keys import stable_key

History = tuple[Any, int]
"""The history before an action, and that action. The first of an episode is None and the seed."""


class Stepper(PythonObject):
    """What a library supplies. An observation is a number or a tuple of observations."""

    definition: GameDefinition
    facts: Facts
    actions: np.ndarray
    masked: bool
    """Whether the environment says at each step which of the `actions` are legal."""

    def reset(self, seed: int) -> "EpisodeState":
        raise NotImplementedError

    def step(self, history: History) -> tuple[Any, np.ndarray | None, float, bool, bool]:
        """Makes the last action. Returns the observation, its legal actions, the reward, terminated and truncated."""
        raise NotImplementedError

    def cells(self, observation: Any) -> np.ndarray:
        raise NotImplementedError

    def parse(self, text: str) -> "EpisodeState":
        raise NotImplementedError

    def show(self, observation: Any) -> str:
        raise NotImplementedError


class EpisodeState(PythonObject):
    """An observation with the episode that led to it. One that was read from text has no history."""

    __slots__ = ("action", "allowed", "history", "observation", "reward", "stepper", "terminated", "total", "truncated")

    def __init__(
        self,
        stepper: Stepper,
        observation: Any,
        allowed: np.ndarray | None,
        history: History | None = None,
        total: float = 0.0,
        action: int | None = None,
    ) -> None:
        """`allowed` lists the legal actions, if a mask is known. With an `action` it is an afterstate: that move has
        been chosen, and not yet made."""
        self.stepper, self.observation, self.allowed, self.history = stepper, observation, allowed, history
        self.total, self.action = total, action
        self.reward, self.terminated, self.truncated = 0.0, False, False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EpisodeState) and self.key() == other.key()

    def __hash__(self) -> int:
        return self.key()

    def key(self) -> int:
        return stable_key(self.observation if self.action is None else (self.observation, "then", self.action))

    def over(self) -> bool:
        return self.terminated or self.truncated

    def legal(self) -> np.ndarray:
        actions = self.stepper.actions if self.allowed is None else self.allowed
        return actions[:0] if self.over() else actions

    def cells(self) -> np.ndarray:
        return self.stepper.cells(self.observation)

    def choose(self, action: int) -> "EpisodeState":
        return EpisodeState(self.stepper, self.observation, self.allowed, self.history, self.total, int(action))

    def step(self) -> "EpisodeState":
        if self.action is None:
            return self
        if self.history is None:
            name = self.stepper.facts.name
            raise InputError(f"{name} can only be stepped from its start: an observation does not say how to get there")
        history = self.history, self.action
        observation, allowed, reward, terminated, truncated = self.stepper.step(history)
        following = EpisodeState(self.stepper, observation, allowed, history, self.total + reward)
        following.reward, following.terminated, following.truncated = reward, terminated, truncated
        return following

    def episode_return(self) -> float:
        return self.total

    def transition(self) -> "tuple[EpisodeState, float, bool]":
        if self.truncated and not self.terminated:
            return EpisodeState(self.stepper, self.observation, self.allowed), self.reward, True
        return self, self.reward, False


@game
class SteppedGame(NamedTuple):
    stepper: Stepper

    @property
    def _definition(self) -> GameDefinition:
        return self.stepper.definition

    def facts(self) -> Facts:
        return self.stepper.facts

    def start(self, random: Random) -> EpisodeState:
        return self.stepper.reset(random.bits())

    def over(self, state: EpisodeState) -> bool:
        return state.over()

    def legal(self, state: EpisodeState, actions: np.ndarray) -> int:
        listed = state.legal()
        for i in range(len(listed)):
            actions[i] = listed[i]
        return len(listed)

    def play(self, state: EpisodeState, action: int) -> tuple[EpisodeState, float]:
        return state.choose(action), 0.0

    def sample_outcome(self, after: EpisodeState, random: Random) -> EpisodeState:
        """The environment draws from a generator of its own, which `start` has seeded."""
        return after.step()

    def payoff(self, state: EpisodeState, player: int) -> float:
        return state.episode_return()

    def key(self, state: EpisodeState) -> int:
        return state.key()

    def cell(self, state: EpisodeState, number: int) -> int:
        """Cell n is how many of `cell_edges[n]` the nth number of the flattened observation has reached."""
        return state.cells()[number]

    def parse(self, text: str) -> EpisodeState:
        return self.stepper.parse(text)

    def show(self, state: EpisodeState) -> str:
        return self.stepper.show(state.observation)


def lacks_its_mask(state: State) -> bool:
    """Whether this is an observation from text, of which only the environment knows the legal actions.

    All actions are listed for it. A table tells the legal ones, since training has played no other.
    """
    return isinstance(state, EpisodeState) and state.allowed is None and state.stepper.masked


def as_transition(game: Game, following: State, reward: float) -> tuple[State, float, bool]:
    """The position after chance, the reward to learn from, and whether the episode was truncated.

    A truncated position is not over, so a learner can bootstrap from it, but it cannot be played on. Only a game that
    is stepped changes anything here.
    """
    return following.transition() if isinstance(following, EpisodeState) else (following, reward, False)


@compiled_version(as_transition)
def _compiled_transition(game: Any, following: Any, reward: Any) -> Callable[..., Any]:
    if following == EpisodeState._numba_type_:
        return lambda game, following, reward: following.transition()
    return lambda game, following, reward: (following, reward, False)
