"""The former home of `MAX_DEPTH`."""

from qarena.learning.search.limits import MAX_DEPTH

__all__ = ["MAX_DEPTH"]
