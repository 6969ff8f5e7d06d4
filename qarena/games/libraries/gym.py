"""`gym:ID`: a Gymnasium environment with discrete observations and actions. Only `reset` and `step` are ever used."""

import json
import math
import operator
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, cast

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.contract import Facts, Game
from qarena.games.definition import GameDefinition, GameLevel, Options
from qarena.games.libraries.names import LibraryName, option_value
from qarena.games.notation import quoted
from qarena.games.plain.methods import RulesError, explain
from qarena.games.stepping import EpisodeState, History, SteppedGame, Stepper

DEFAULT_EPISODE_STEPS = 1000
"""An environment without a time limit gets this one, or a policy that goes in circles would never end an episode."""
MAX_ACTIONS = 10_000

Values = range | tuple["Values", ...]
"""What a space holds: a range for each integer in it."""

_Q_LEARNING = {"learner": "q_learning", "discount": 0.99, "epsilon": 0.5, "learning_rate": 1.0, "halving_visits": 20}
"""Steps stay near 1 for the first visits, which suits an environment without chance, and then shrink to average it."""


class GymDefinition(GameDefinition):
    compiled = False
    moves_per_call = 200
    presets = {"default": _Q_LEARNING}  # noqa: RUF012  # The base class declares it.

    def __init__(self, name: LibraryName) -> None:
        self.name = name
        with _make(name) as env:
            self.observations = _values(name, env.observation_space, "observations")
            self.actions = _values(name, env.action_space, "actions")
            super().__init__(type(env.unwrapped))
        if _count(self.actions) > MAX_ACTIONS:
            raise InputError(f"{name} has {_count(self.actions):,} actions, and a table can take {MAX_ACTIONS:,}")
        self.example_position = self._first_position()  # type: ignore[misc]

    def option_defaults(self) -> dict[str, Any]:
        return {}

    def make(self, options: Options, levels: Sequence[GameLevel] = ()) -> Game:
        return cast(Game, SteppedGame(GymStepper(self)))

    def require_look_ahead(self, user: str) -> None:
        raise InputError(
            f"{user} looks ahead, but {self.name} can only be stepped, so no move can be tried without being made: "
            "use a table of Q(s, a) alone, such as the default one at depth 1"
        )

    def listed_positions(self) -> Iterator[EpisodeState]:
        stepper = GymStepper(self)
        return (EpisodeState(stepper, observation, None) for observation in _each(self.observations))

    def _first_position(self) -> str:
        game = self.make({})
        return game.show(game.start(seeded(0)))


define = cache(GymDefinition)


class GymStepper(Stepper):
    """Holds one environment. To go on with an episode that it has left, as an undo does, it replays that episode."""

    definition: GymDefinition

    def __init__(self, definition: GymDefinition) -> None:
        self.definition = definition
        actions = definition.actions
        self._actions = dict(
            zip(actions, actions, strict=True) if isinstance(actions, range) else enumerate(_each(actions))
        )
        self.actions = np.array(list(self._actions), np.int64)
        self.facts = Facts(definition.name.task_name(), players=1, actions=len(self.actions), chance=True)
        self._lock = threading.Lock()
        self._env: Any = None
        self._history: History | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GymStepper) and self.definition is other.definition

    def __hash__(self) -> int:
        return hash(self.definition)

    def __repr__(self) -> str:
        return str(self.definition.name)

    def reset(self, seed: int) -> EpisodeState:
        history = None, int(seed)
        return EpisodeState(self, self.step(history)[0], history)

    def step(self, history: History) -> tuple[Any, float, bool, bool]:
        with self._lock:
            reached, self._history = self._history, None
            steps, earlier = [history], history[0]
            while earlier is not None and earlier is not reached:
                steps.append(earlier)
                earlier = earlier[0]
            try:
                for step in reversed(steps):
                    observation, reward, terminated, truncated = self._take(*step)
                if not math.isfinite(reward):
                    raise ValueError(f"the reward is {reward}")
                answer = _integers(observation), float(reward), bool(terminated), bool(truncated)
            except Exception as error:
                raise RulesError(f"{self} failed in the environment: {explain(error, self.definition.cls)}") from error
            self._history = history
            return answer

    def parse(self, text: str) -> Any:
        """Reads JSON, and also a tuple as Python prints it."""
        values = self.definition.observations
        try:
            observation = _integers(json.loads(text.lower().replace("(", "[").replace(")", "]")))
        except (ValueError, TypeError, RecursionError):
            observation = None
        if not _holds(values, observation):
            raise InputError(f"{quoted(text)} is not an observation of {self}: write {_described(values)}")
        return observation

    def _take(self, earlier: History | None, number: int) -> Any:
        if earlier is not None:
            return self._env.step(self._actions[number])[:4]
        if self._env is None:
            self._env = _make(self.definition.name)
        return self._env.reset(seed=number)[0], 0.0, False, False


def _make(name: LibraryName) -> Any:
    gymnasium = name.import_library()
    options = {"disable_env_checker": True, **{key: option_value(value) for key, value in name.options}}
    try:
        env = gymnasium.make(name.name, **options)
    except Exception as error:
        raise InputError(f"cannot make {name}: {error}") from None
    return env if env.spec.max_episode_steps else gymnasium.wrappers.TimeLimit(env, DEFAULT_EPISODE_STEPS)


def _values(name: LibraryName, space: Any, role: str) -> Values:
    spaces = name.import_library().spaces
    if isinstance(space, spaces.Discrete):
        return range(int(space.start), int(space.start + space.n))
    if isinstance(space, spaces.Tuple | spaces.MultiDiscrete):
        return tuple(_values(name, part, role) for part in space)
    continuous = isinstance(space, spaces.Box) and space.dtype.kind == "f"
    raise InputError(
        f"{name} has {'continuous ' + role if continuous else role + ' of the kind ' + type(space).__name__}, "
        f"and a table needs discrete ones: Discrete, MultiDiscrete or a Tuple of those"
    )


def _integers(observation: Any) -> Any:
    if isinstance(observation, int):
        return int(observation)
    if isinstance(observation, tuple | list):
        return tuple(map(_integers, observation))
    return _integers(observation.tolist()) if isinstance(observation, np.ndarray) else operator.index(observation)


def _each(values: Values) -> Iterator[Any]:
    return iter(values) if isinstance(values, range) else product(*map(_each, values))


def _count(values: Values) -> int:
    return len(values) if isinstance(values, range) else math.prod(map(_count, values))


def _holds(values: Values, observation: Any) -> bool:
    if isinstance(values, range):
        return isinstance(observation, int) and observation in values
    return isinstance(observation, tuple) and len(observation) == len(values) and all(map(_holds, values, observation))


def _described(values: Values) -> str:
    if isinstance(values, range):
        return f"{values[0]} to {values[-1]}"
    return f"[{', '.join(map(_described, values))}]"
