import weakref

import numpy as np
import pytest

from qarena.core.jit.decorators import kernel
from qarena.core.jit.objects import PythonObject

alive = weakref.WeakSet()


class Link(PythonObject):
    def __init__(self, number, error=None):
        self.number, self.error = number, error
        alive.add(self)

    def following(self, step: int, weights: np.ndarray) -> "tuple[Link, float, bool]":
        if self.error:
            raise self.error
        return Link(self.number + step), float(weights.sum()), len(alive) <= 8

    def digits(self) -> np.ndarray:
        return np.array([int(digit) for digit in str(self.number)])


@kernel
def walk(link, steps, weights):
    total, few_alive = 0.0, True
    for step in range(steps):
        link, weight, few = link.following(step, weights)
        total += weight
        few_alive &= few
    return link, total, few_alive, link.digits().sum()


def test_a_kernel_calls_methods_and_lets_go_of_what_it_no_longer_holds():
    last, total, few_alive, digit_sum = walk(Link(1), 100, np.array([0.25, 0.25]))
    assert (last.number, total, few_alive, digit_sum) == (4951, 50.0, True, 19)
    assert last in alive
    held = weakref.ref(last)
    del last
    assert held() is None


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt()])
def test_an_exception_passes_through_a_kernel_with_its_traceback(error):
    with pytest.raises(type(error)) as caught:
        walk(Link(1, error), 1, np.zeros(1))
    assert caught.value is error
    assert caught.traceback[-1].name == "following"
