"""`gym:ID`: a Gymnasium environment with discrete actions. Only `reset` and `step` are ever used."""

import importlib
import inspect
import json
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import cache, cached_property, lru_cache
from typing import Any, cast

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.core.validation import converted
from qarena.games.contract import Facts, Game
from qarena.games.definition import FixedStart, GameDefinition, Options, Preset
from qarena.games.libraries import gym_spaces
from qarena.games.libraries.gym_cells import GymCells
from qarena.games.libraries.gym_chance import OwnGenerators, reset_seeded
from qarena.games.libraries.names import LibraryName, option_value
from qarena.games.libraries.size import seldom_repeats
from qarena.games.notation import quoted
from qarena.games.plain.methods import RulesError, explain
from qarena.games.sample_games import sample_games
from qarena.games.stepping import EpisodeState, History, SteppedGame, Stepper

DEFAULT_EPISODE_STEPS = 1000
"""An environment without a time limit gets this one, or a policy that goes in circles would never end an episode."""
MAX_ACTIONS = 10_000
_MASK = "action_mask"

_Q_LEARNING = {"algorithm": "q_learning", "discount": 0.99, "epsilon": 0.5, "learning_rate": 1.0, "halving_visits": 20}
"""Steps stay near 1 for the first visits, which suits an environment without chance, and then shrink to average it."""
_NETWORK = {"algorithm": "network", "discount": 0.99}
_LISTED_OBSERVATIONS, _SAMPLED_STEPS = 10**6, 4000


class GymDefinition(GameDefinition):
    compiled = False
    moves_per_call = 200

    def __init__(self, name: LibraryName, first_version: bool) -> None:
        """Version 1 of the rules has no masks: in its tables and saved games every action is legal."""
        self.name, self.masked = name, False
        with OwnGenerators(), _make(name) as env:
            self.observations = gym_spaces.values_of(name, env.observation_space, "observations")
            self.actions = gym_spaces.values_of(name, env.action_space, "actions")
            self.action_space = env.action_space
            super().__init__(type(env.unwrapped))
            self.seeds_itself = all(type(part).__module__.startswith("gymnasium.") for part in _layers(env))
            """Whether all its chance is known to come from its own `np_random`."""
        if (actions := gym_spaces.count(self.actions)) > MAX_ACTIONS:
            raise InputError(f"{name} has {actions:,} actions, and a table can take {MAX_ACTIONS:,}")
        self.cells = GymCells(self.observations)
        self.continuous = not all(isinstance(leaf, range) for leaf in gym_spaces.leaves_of(self.observations))
        if not first_version:
            self.masked = True
            self.masked = self._gives_a_mask()
        self.example_position = self._first_position()  # type: ignore[misc]

    @cached_property
    def presets(self) -> dict[str, Preset]:  # type: ignore[override]
        large = self.continuous or (gym_spaces.count(self.observations) > _LISTED_OBSERVATIONS and self._is_varied())
        return {"default": _NETWORK if large else _Q_LEARNING}

    def option_defaults(self) -> dict[str, Any]:
        return {}

    def make(self, options: Options, starts: Sequence[FixedStart] = ()) -> Game:
        return cast(Game, SteppedGame(GymStepper(self)))

    def require_look_ahead(self, user: str) -> None:
        raise InputError(
            f"{user} looks ahead, but {self.name} can only be stepped, so no move can be tried without being made: "
            "use a table of Q(s, a) alone, such as the default one at depth 1"
        )

    def cell_details(self) -> dict[str, Any]:
        return {"cell_edges": self.cells.edges}

    def listed_positions(self) -> Iterator[EpisodeState]:
        stepper = GymStepper(self)
        return map(stepper.observed, gym_spaces.each(self.observations))

    def _gives_a_mask(self) -> bool:
        """Some environments give none until the first step."""
        state = GymStepper(self).reset(0)
        with suppress(RulesError):  # The check of the game reports that.
            state = state.choose(state.legal()[0]).step() if state.allowed is None else state
        return state.allowed is not None

    def _is_varied(self) -> bool:
        """A space may be far larger than what an environment makes use of."""
        games = sample_games(self.make({}), _SAMPLED_STEPS)
        return seldom_repeats([move.state.observation for moves in games for move in moves])

    def _first_position(self) -> str:
        game = self.make({})
        return game.show(game.start(seeded(0)))


define = cache(GymDefinition)


class GymStepper(Stepper):
    """Holds one environment. To go on with an episode that it has left, as an undo does, it replays that episode."""

    definition: GymDefinition

    def __init__(self, definition: GymDefinition) -> None:
        self.definition, self.masked = definition, definition.masked
        actions = definition.actions
        numbers = actions if isinstance(actions, range) else range(gym_spaces.count(actions))
        self._actions = dict(zip(numbers, gym_spaces.each(actions), strict=True))
        self.actions = np.array(numbers, np.int64)
        name, sizes = definition.name.task_name(), definition.cells.sizes
        self.facts = Facts(name, 1, len(self.actions), version=1 + self.masked, chance=True, cells=sizes)
        self._allowed = lru_cache(2**12)(self._allowed_by)
        self._generators = nullcontext() if definition.seeds_itself else OwnGenerators()
        self._lock = threading.Lock()
        self._env: Any = None
        self._masks: Any = None
        self._history: History | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GymStepper) and self.definition is other.definition

    def __hash__(self) -> int:
        return hash(self.definition)

    def __repr__(self) -> str:
        return str(self.definition.name)

    def reset(self, seed: int) -> EpisodeState:
        history = None, int(seed)
        return EpisodeState(self, *self.step(history)[:2], history)

    def step(self, history: History) -> tuple[Any, np.ndarray | None, float, bool, bool]:
        with self._lock, self._generators:
            reached, self._history = self._history, None
            steps, earlier = [history], history[0]
            while earlier is not None and earlier is not reached:
                steps.append(earlier)
                earlier = earlier[0]
            try:
                for step in reversed(steps):
                    observation, reward, terminated, truncated, info = self._take(*step)
                if not math.isfinite(reward):
                    raise ValueError(f"the reward is {reward}")
                allowed = self._legal(observation, info) if self.masked and not terminated else None
                ended = bool(terminated) or (allowed is not None and not len(allowed))
                answer = gym_spaces.numbers_of(observation), allowed, float(reward), ended, bool(truncated)
            except InputError:
                raise
            except Exception as error:
                raise RulesError(f"{self} failed in the environment: {explain(error, self.definition.cls)}") from error
            self._history = history
            return answer

    def cells(self, observation: Any) -> np.ndarray:
        return self.definition.cells.read(observation)

    def parse(self, text: str) -> EpisodeState:
        values = self.definition.observations
        if (observation := gym_spaces.read(values, text)) is None:
            raise InputError(f"{quoted(text)} is not an observation of {self}: write {gym_spaces.described(values)}")
        return self.observed(observation)

    def show(self, observation: Any) -> str:
        return json.dumps(gym_spaces.named(self.definition.observations, observation), separators=(",", ":"))

    def observed(self, observation: Any) -> EpisodeState:
        """An observation without an episode. Its legal actions are known only if it holds its own mask."""
        values = self.definition.observations
        if not (self.masked and isinstance(values, dict) and _MASK in values):
            return EpisodeState(self, observation, None)
        state = EpisodeState(self, observation, self._allowed(_flags(observation[list(values).index(_MASK)])))
        state.terminated = not len(state.legal())
        return state

    def _take(self, earlier: History | None, number: int) -> Any:
        if earlier is not None:
            action = self._actions[number]
            if not isinstance(action, int):
                action = gym_spaces.sample_of(self.definition.action_space, action)
            return self._env.step(action)
        if self._env is None:
            self._env = _make(self.definition.name)
            self._masks = next((one.action_masks for one in _layers(self._env) if hasattr(one, "action_masks")), None)
        env = self._env
        observation, info = env.reset(seed=number) if self.definition.seeds_itself else reset_seeded(env, number)
        return observation, 0.0, False, False, info

    def _legal(self, observation: Any, info: Any) -> np.ndarray | None:
        """Looks for a mask where Gymnasium, PettingZoo and maskable learners keep it."""
        for place in (info, observation):
            if isinstance(place, dict) and _MASK in place:
                return self._allowed(_flags(place[_MASK]))
        return self._allowed(_flags(self._masks())) if self._masks else None

    def _allowed_by(self, mask: bytes) -> np.ndarray:
        """A mask has a flag for each value of each part of an action, or else one for each whole action."""
        flags, sizes = np.frombuffer(mask, bool), list(map(len, gym_spaces.leaves_of(self.definition.actions)))
        if len(flags) == sum(sizes):
            flags = np.all(np.meshgrid(*np.split(flags, np.cumsum(sizes)[:-1]), indexing="ij"), axis=0).ravel()
        if len(flags) != len(self.actions):
            raise ValueError(f"the action mask has {len(flags)} flags, and not {sum(sizes)}")
        return self.actions[flags]


def _flags(mask: Any) -> bytes:
    return b"".join(map(_flags, mask)) if isinstance(mask, tuple | list) else np.asarray(mask, bool).tobytes()


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment."""
    yield env
    if env is not env.unwrapped:
        yield from _layers(env.env)


def _make(name: LibraryName) -> Any:
    gymnasium = name.import_library()
    try:
        defaults = _defaults(gymnasium.envs.registration, name.name) if name.options else {}
        options = {key: _option(key, text, defaults.get(key)) for key, text in name.options}
        env = gymnasium.make(name.name, **{"disable_env_checker": True, **options})
    except Exception as error:
        raise InputError(f"cannot make {name}: {error}") from None
    return env if env.spec.max_episode_steps else gymnasium.wrappers.TimeLimit(env, DEFAULT_EPISODE_STEPS)


def _defaults(registration: Any, name: str) -> dict[str, Any]:
    """The environment's keywords, with the values that they have unless they are given."""
    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    space, bare, version = registration.parse_env_id(name)
    version = registration.find_highest_version(space, bare) if version is None else version
    spec = registration.spec(registration.get_env_id(space, bare, version))
    maker = spec.entry_point if callable(spec.entry_point) else registration.load_env_creator(spec.entry_point)
    return {key: one.default for key, one in inspect.signature(maker).parameters.items()} | spec.kwargs


def _option(key: str, text: str, default: Any) -> Any:
    """Any text would count as true, so text is passed on only where the default is no truth value and no number."""
    value = option_value(text)
    if isinstance(value, str) and isinstance(default, bool | int | float):
        return converted(type(default), value, key)
    return text if isinstance(default, str) and isinstance(value, bool) else value
