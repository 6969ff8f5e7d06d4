"""All that the author of an algorithm imports. docs/guides/your-own-algorithm.md describes each name."""

from qarena.core.jit.decorators import inline
from qarena.learning.kit.base import TabularAlgorithm, argmax, sample_softmax
from qarena.learning.kit.columns import Blend, Max, Mean, Min, Sum
from qarena.learning.kit.episode import Step
from qarena.learning.kit.memory import Array
from qarena.learning.kit.priority_queue import PriorityQueue
from qarena.learning.kit.transitions import Model, ReplayBuffer, Transition

__all__ = [
    "Array",
    "Blend",
    "Max",
    "Mean",
    "Min",
    "Model",
    "PriorityQueue",
    "ReplayBuffer",
    "Step",
    "Sum",
    "TabularAlgorithm",
    "Transition",
    "argmax",
    "inline",
    "sample_softmax",
]
