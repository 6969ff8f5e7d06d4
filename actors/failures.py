"""Errors that have to cross from one process to another, or reach the user as a line."""

import traceback

from qarena.core.errors import QarenaError

_TRACEBACK_LENGTH = 8000


class WorkerDied(QarenaError):
    """Its process ended or fell silent, and left no error of its own."""


def traceback_of(error: Exception) -> str | None:
    """Returns the end of the traceback. qarena's own errors need none, as their messages explain them."""
    return None if isinstance(error, QarenaError) else "".join(traceback.format_exception(error))[-_TRACEBACK_LENGTH:]


def as_qarena_error(error: Exception) -> QarenaError:
    """Returns qarena's own errors as they are. Any other becomes text, with the place where it arose."""
    if isinstance(error, QarenaError):
        return error.with_traceback(None)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return QarenaError(f"{type(error).__name__}: {error}{place}")


def last_line(error: Exception) -> str:
    """Ray's account of an error runs to a page, and ends with the cause."""
    return str(error).strip().splitlines()[-1]
