"""Finds an algorithm's class: one of the textbook's by name, `path/to/file.py:Class` or `module:Class`."""

from pkgutil import resolve_name

from qarena.core.errors import InputError
from qarena.games.user_code import load_module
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
    "dyna_q": "DynaQ",
    "prioritized_sweeping": "PrioritizedSweeping",
}
"""The class in each module of `textbook/`."""


def load(reference: str, source: str | None = None) -> Declaration:
    """`source` stands in for the file that the reference names."""
    if reference in TEXTBOOK:
        return declaration_of(resolve_name(f"qarena.learning.kit.textbook.{reference}:{TEXTBOOK[reference]}"))
    place, _, name = reference.rpartition(":")
    module = load_module(reference, "algorithm", source)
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
