"""Makes one seed give one episode in an environment that does not draw from its own `np_random`."""

import random
import threading
from typing import Any

import numpy as np

_one_at_a_time = threading.RLock()


class OwnGenerators:
    """Inside this context, `random` and `np.random` draw from generators that nobody else uses.

    On leaving it, the program's own are as they were.
    """

    def __init__(self) -> None:
        self._python = random.Random(0).getstate()
        self._numpy: np.random.BitGenerator = np.random.MT19937(0)

    def __enter__(self) -> None:
        _one_at_a_time.acquire()
        self._swap()

    def __exit__(self, *_: object) -> None:
        self._swap()
        _one_at_a_time.release()

    def _swap(self) -> None:
        python, numpy = random.getstate(), np.random.mtrand.get_bit_generator()
        random.setstate(self._python)
        np.random.mtrand.set_bit_generator(self._numpy)
        self._python, self._numpy = python, numpy


def reset_seeded(env: Any, seed: int) -> Any:
    """Resets an environment inside `OwnGenerators`. It may also draw from its spaces."""
    short = seed % 2**32
    random.seed(seed)
    np.random.seed(short)
    env.unwrapped.action_space.seed(seed + 1)
    env.unwrapped.observation_space.seed(seed + 2)
    try:
        return env.reset(seed=seed)
    except ValueError:  # It may have passed the seed on to `np.random.seed`, which takes only 32 bits.
        return env.reset(seed=short)
