"""Settings as a flat mapping, in which `rewards.win` is the key `win` of the section `rewards`."""

from collections.abc import Iterable, Mapping
from typing import Any

from qarena.core.errors import InputError, unknown

TEXTBOOK_NAMES = {"lambda": "td_lambda", "alpha": "learning_rate", "lr": "learning_rate", "gamma": "discount"}
"""These are not accepted as settings. The error for one of them gives the right name."""


def flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turns `rewards = {win = 1}` into `rewards.win = 1`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def section(settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key.partition(".")[2]: value for key, value in settings.items() if key.startswith(f"{name}.")}


def unknown_setting(kind: str, name: str, known: Iterable[str]) -> InputError:
    choices = sorted(known)
    if (ours := TEXTBOOK_NAMES.get(name.lower())) in choices:
        return InputError(f"unknown {kind} {name!r}: it is called {ours!r} here")
    return unknown(kind, name, choices)
