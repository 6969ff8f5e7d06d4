"""All that the author of an algorithm imports. docs/your-own-algorithm.md describes each name."""

from qarena.core.jit.decorators import inline
from qarena.learning.kit.base import TabularAlgorithm, argmax, sample_softmax
from qarena.learning.kit.columns import Blend, Max, Mean, Min, Sum
from qarena.learning.kit.episode import Step

__all__ = ["Blend", "Max", "Mean", "Min", "Step", "Sum", "TabularAlgorithm", "argmax", "inline", "sample_softmax"]
