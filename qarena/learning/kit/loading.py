"""Finds an algorithm's class: one of the textbook's by name, `path/to/file.py:Class` or `module:Class`."""

import importlib
import re
from pathlib import Path
from pkgutil import resolve_name

from qarena.core.errors import InputError
from qarena.core.text import read_text
from qarena.games import registry
from qarena.games.checker.user_tracebacks import explain_crash
from qarena.learning.kit.base import TabularAlgorithm
from qarena.learning.kit.declaration import Declaration, declaration_of

TEXTBOOK = {
    "q_learning": "OneStepQLearning",
    "sarsa": "Sarsa",
    "expected_sarsa": "ExpectedSarsa",
    "double_q": "DoubleQLearning",
    "n_step_sarsa": "NStepSarsa",
    "q_lambda": "QLambda",
    "monte_carlo": "MonteCarlo",
    "ucb": "UpperConfidenceBound",
    "softmax": "SoftmaxExploration",
}
"""The class in each module of `textbook/`."""


def resolve_reference(typed: str) -> str:
    """The form of a user's algorithm that means the same from any folder."""
    if typed.endswith(".py"):
        found = re.findall(r"^class (\w+)", read_text(typed, registry.MAX_SOURCE_BYTES), re.MULTILINE)
        raise InputError(f"name the algorithm's class too, like {typed}:{found[-1] if found else 'MyAlgorithm'}")
    return registry.resolve(typed) if registry.game_file(typed) else typed


def load(reference: str, source: str | None = None) -> Declaration:
    """`source` stands in for the file that the reference names."""
    if reference in TEXTBOOK:
        return declaration_of(resolve_name(f"qarena.learning.kit.textbook.{reference}:{TEXTBOOK[reference]}"))
    place, _, name = reference.rpartition(":")
    source = registry.read_source(reference) if source is None else source
    try:
        module = importlib.import_module(place) if source is None else registry.import_source(source, Path(place))
    except Exception as error:
        raise InputError(f"cannot load the algorithm: {explain_crash(error, place)}") from None
    algorithms = [key for key, item in vars(module).items() if _is_algorithm(item)]
    if name in algorithms:
        return declaration_of(getattr(module, name))
    if hasattr(module, name):
        raise InputError(
            f"{name} in {place} is not an algorithm: let it inherit from qarena.learning.kit's TabularAlgorithm"
        )
    raise InputError(f"{place} has no {name}: its algorithms are {', '.join(algorithms) or 'none'}")


def _is_algorithm(item: object) -> bool:
    return isinstance(item, type) and issubclass(item, TabularAlgorithm) and item is not TabularAlgorithm
