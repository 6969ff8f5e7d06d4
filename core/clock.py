"""The type of a clock, which classes take as an argument so that tests can pass one that they control."""

from collections.abc import Callable

Clock = Callable[[], float]
"""Returns seconds from an arbitrary start, and never goes back."""
