"""The errors that reach users as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class QarenaError(Exception):
    """Something failed for a reason that the message explains. The command line exits with 1."""


class InputError(QarenaError, ValueError):
    """The user's input is wrong; the message names the cause and the fix. The command line exits with 2."""


class RulesFault(QarenaError):
    """A game's rules have hung, crashed or raised an error."""

    names_position = False
    """Whether the message says where. Compiled rules cannot."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = list(choices)
    close = get_close_matches(name.lower(), known, n=1)
    if close:
        return InputError(f"unknown {kind} {name!r}: did you mean {close[0]!r}?")
    return InputError(f"unknown {kind} {name!r}: " + (f"choose from {', '.join(known)}" if known else "there is none"))
