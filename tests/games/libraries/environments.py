"""Small Gymnasium environments, written as people write them."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces


class King(gymnasium.Env):
    """Walks from one corner of a 4x4 board to the other. It computes with its action, which must be an array."""

    observation_space, action_space = spaces.MultiDiscrete([4, 4]), spaces.MultiDiscrete([3, 3])

    def reset(self, *, seed=None, options=None):
        self.at = np.zeros(2, np.int64)
        return self.at, {}

    def step(self, action):
        action -= 1
        self.at = np.clip(self.at + action, 0, 3)
        return self.at, -1.0, (self.at == 3).all(), False, {}


class Tokens(gymnasium.Env):
    """Three tokens worth 1, 5 and 2, each to be taken once. `mask` says where it tells which are left."""

    action_space = spaces.Discrete(3)

    def __init__(self, mask="info"):
        self.mask, left = mask, spaces.MultiBinary(3)
        self.observation_space = spaces.Dict(action_mask=left) if mask == "observation" else left
        if mask == "method":
            self.action_masks = lambda: list(self.left == 1)

    def reset(self, *, seed=None, options=None):
        self.left = np.ones(3, np.int8)
        return self._seen(), {"action_mask": self.left} if self.mask == "info" else {}

    def step(self, action):
        self.left[action] = 0
        info = {"action_mask": self.left} if self.mask in ("info", "late") else {}
        return self._seen(), (1, 5, 2)[action], not self.left.any(), False, info

    def _seen(self):
        return {"action_mask": self.left} if self.mask == "observation" else self.left


class Dice(gymnasium.Env):
    """Rolls a die at each step, from a generator that is not the environment's own."""

    observation_space, action_space = spaces.Discrete(1000), spaces.Discrete(1000)

    def __init__(self, source="random"):
        draws = {"random": lambda: random.randrange(1000), "space": self.action_space.sample}
        self.source, self.draw = source, draws.get(source, lambda: np.random.randint(1000))

    def reset(self, *, seed=None, options=None):
        if self.source == "reseeded":
            np.random.seed(seed)
        return self.draw(), {}

    def step(self, action):
        return self.draw(), 0, False, False, {}


class Probe(gymnasium.Env):
    """Has the spaces and the mask that a test gives its class, and pays 1 for an action that is in its space."""

    mask = None

    def __init__(self, flag=True, size=1, mode="on", extra=None):
        Probe.given = flag, size, mode, extra

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        Probe.seen = self.observation_space.sample()
        return Probe.seen, {} if self.mask is None else {"action_mask": self.mask}

    def step(self, action):
        sample = self.action_space.sample()
        alike = type(action) is type(sample) and getattr(action, "dtype", 0) == getattr(sample, "dtype", 0)
        return Probe.seen, alike and action in self.action_space, True, False, {}


def probe(observations=None, actions=None, mask=None):
    """The reference of a new `Probe`."""
    name = f"QarenaProbe{len(gymnasium.registry)}-v0"
    own = {
        "observation_space": spaces.Discrete(1) if observations is None else observations,
        "action_space": spaces.Discrete(1) if actions is None else actions,
    }
    gymnasium.register(name, type("Probe", (Probe,), own | {"mask": mask}))
    return f"gym:{name}"


for _environment in (King, Tokens, Dice):
    gymnasium.register(f"Qarena{_environment.__name__}-v0", _environment, max_episode_steps=10)
