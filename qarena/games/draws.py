"""Lists what a method that takes random numbers can give, with exact probabilities.

The method is run in Python once for each way that its draws can fall. `below(n)` has n ways. The number from `uniform`
stays undecided until it is compared or rounded down, and each comparison has two. `bits` has too many to list.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import floor
from typing import Any
from weakref import WeakSet

from qarena.core.random import Random
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.plain.adapter import PlainGame

_NEGLIGIBLE = 1e-14
"""A less likely way is left out, so that a loop which draws until it succeeds comes to an end."""
_ROUNDING = 1e-12


class _NotListedError(TypeError):
    pass


class _Script:
    """Stands for a `Random`. `choose(n, p)` picks one of n ways: all are equally likely, or the first of two has p."""

    def __init__(self, choose: Callable[[int, float | None], int]) -> None:
        self._choose, self.probability = choose, 1.0
        self.undecided = WeakSet[_Undecided]()

    def below(self, limit: int) -> int:
        self.probability /= limit
        return self._choose(int(limit), None)

    def happens(self, probability: float) -> bool:
        if not _ROUNDING < probability < 1 - _ROUNDING:
            return probability > 0.5
        happened = self._choose(2, probability) == 0
        self.probability *= probability if happened else 1 - probability
        return happened

    def uniform(self) -> "_Undecided":
        return _Undecided(self, [0.0, 1.0])

    def bits(self) -> int:
        raise _NotListedError


@dataclass(frozen=True, eq=False)
class _Undecided:
    """The number `scale * u + offset`, where u is uniform within `bounds`. Comparisons narrow those."""

    script: _Script
    bounds: list[float]
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        self.script.undecided.add(self)

    def __add__(self, number: float) -> "_Undecided":
        return replace(self, offset=self.offset + float(number))

    def __sub__(self, number: float) -> "_Undecided":
        return self + -number

    def __mul__(self, number: float) -> "_Undecided":
        if not number > 0:
            raise _NotListedError
        return replace(self, scale=self.scale * number, offset=self.offset * number)

    def __lt__(self, number: float) -> bool:
        (low, high), edge = self.bounds, (float(number) - self.offset) / self.scale
        is_below = self.script.happens((edge - low) / (high - low))
        self.bounds[is_below] = min(max(edge, low), high)
        return is_below

    def __gt__(self, number: float) -> bool:
        return not self < number

    def __int__(self) -> int:
        whole = floor(self.scale * self.bounds[0] + self.offset)
        while self > whole + 1:
            whole += 1
        return whole + (whole < 0)

    def __bool__(self) -> bool:
        raise _NotListedError

    __radd__, __rmul__, __le__, __ge__ = __add__, __mul__, __lt__, __gt__


def listed_draws(game: Game, method: str, *states: State, most: int) -> list[tuple[State, float]] | None:
    """Each result of `start` or `sample_outcome` with its probability, unless that takes more than `most` runs."""
    path: list[int] = []
    widths: list[int] = []

    def choose(ways: int, _: float | None) -> int:
        if script.probability < _NEGLIGIBLE:
            raise _NotListedError
        if len(widths) == len(path):
            path.append(0)
        widths.append(ways)
        return path[len(widths) - 1]

    name, found = game.facts().name, dict[str, tuple[State, float]]()
    for _ in range(most):
        script = _Script(choose)
        with Watch(name):
            state = _run(game, method, states, script)
        if state is not None:
            text = game.show(state)
            found[text] = state, found.get(text, (state, 0.0))[1] + script.probability
        elif script.probability >= _NEGLIGIBLE:
            return None
        while path and path[-1] + 1 == widths[len(path) - 1]:
            path.pop()
        if not path:
            return list(found.values()) if sum(odds for _, odds in found.values()) > 1 - 1e-9 else None
        path[-1] += 1
        widths.clear()
    return None


def one_draw(game: Game, method: str, *states: State, random: Random) -> tuple[State, float] | None:
    """One result, and the probability of the draws that gave it. None if the method's draws cannot be listed."""
    script = _Script(lambda ways, first: random.below(ways) if first is None else int(random.uniform() >= first))
    state = _run(game, method, states, script)
    return None if state is None else (state, script.probability)


def _run(game: Any, method: str, states: tuple[State, ...], script: _Script) -> State | None:
    """A failure means that the method needs real numbers. A fault of its own shows when it is given those."""
    try:
        if isinstance(game, PlainGame):
            drawn = game.rules.state(game.rules.ask(method, *(state.value for state in states), script))
        else:
            drawn = getattr(game, method)(*states, script)
    except Exception:
        return None
    return None if script.undecided else drawn  # The state must not keep a number that has no value.
