"""A game's file is edited between runs, each of which is a process of its own."""

import os
import subprocess
import sys

import pytest

KERNELS = """
import numpy as np
from qarena.core.jit.decorators import inline, kernel, subroutine

@inline
def twice(game, state):
    return game.play(game.play(state))

@kernel
def value(game, state):
    return game.value(state) + game.key(state)

inner_value = subroutine(value)

@kernel
def play(game):
    return inner_value(game, twice(game, np.full(2, 3)))

@kernel
def through_a_kernel(game):
    return value(game, np.full(2, 3))
"""
GAME = """
from typing import NamedTuple
from qarena.core.jit.decorators import compiled

@compiled
class Game(NamedTuple):
    def play(self, state, step=1):
        return state + step

    def value(self, state):
        return state[0] * 10

    def key(self, state):
        return state[1]
"""
RUN = """
import kernels
from qarena.games.user_code import load_module

game = load_module("game.py:Game", "game").Game()
print(kernels.play(game), bool(kernels.play.stats.cache_hits), kernels.through_a_kernel(game))
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outlines")
    (folder / "kernels.py").write_text(KERNELS)

    def run(game):
        """Prints the answer, whether the kernel's own code was spared compiling, and the answer of the other kernel."""
        (folder / "game.py").write_text(game)
        environment = os.environ | {"QARENA_CACHE": str(folder / "cache")}
        done = subprocess.run([sys.executable, "-Bc", RUN], cwd=folder, env=environment, capture_output=True, text=True)
        return done.stdout.strip() or done.stderr

    assert run(GAME) == "55 False 33"
    return run


def test_an_edit_compiles_only_the_methods(run):
    edited = GAME.replace("state[0] * 10", "self.tens(state[0])") + "\n    def tens(self, x):\n        return x * 20\n"
    assert [run(edited), run(edited)] == ["105 True 63"] * 2


@pytest.mark.parametrize(
    ("before", "after", "printed"),
    [
        ("state[0] * 10", "state[0] / 2", "7.5 False 4.5"),
        ("step=1", "step=2", "77 False 33"),
        ("    def key(self, state):\n        return state[1]", "    key = value", "100 False 60"),
    ],
    ids=["another result type", "another default", "two methods become one"],
)
def test_an_edit_that_does_not_fit_the_outline_compiles_the_whole_kernel(run, before, after, printed):
    run(GAME + f"# This leaves the first version's outline.\n# {printed}")
    assert run(GAME.replace(before, after)) == printed


def test_a_mistake_in_an_edit_is_reported_with_its_line(run):
    assert "state.missing" in run(GAME.replace("state[1]", "state.missing"))
