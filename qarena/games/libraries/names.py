"""How a library's game is named: `library:NAME(key=value, ...)` as it is typed, and a safe name for its task."""

import importlib
import re
from types import ModuleType
from typing import NamedTuple, Self

import xxhash

from qarena.core.errors import InputError
from qarena.games.notation import quoted

_REFERENCE = re.compile(r"(\w+):\s*([\w./:-]+)\s*(?:\((.*)\))?\s*", re.ASCII)
_OPTION = re.compile(r"\s*(\w+)\s*=\s*([^=()\n]*?)\s*", re.ASCII)
_LONGEST_NAME, _DIGEST_CHARACTERS = 40, 8
_PACKAGES = {"gym": ("gymnasium", "gym"), "openspiel": ("pyspiel", "openspiel")}
"""Each library's module, and the extra that installs it."""


class LibraryName(NamedTuple):
    library: str
    name: str
    options: tuple[tuple[str, str], ...]
    """They are sorted, so that their order makes no other game."""

    @classmethod
    def parse(cls, typed: str) -> Self:
        found = _REFERENCE.fullmatch(typed)
        options = [_OPTION.fullmatch(part) for part in found[3].split(",")] if found and found[3] else []
        if not found or None in options:
            examples = "gym:FrozenLake-v1, openspiel:tic_tac_toe or 'openspiel:pig(winscore=20,players=3)'"
            raise InputError(f"{quoted(typed)} names no game: write it like {examples}")
        pairs = {option[1]: option[2] for option in options if option}
        return cls(found[1].lower(), found[2], tuple(sorted(pairs.items())))

    def __str__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in self.options)
        return f"{self.library}:{self.name}" + f"({options})" * bool(options)

    def task_name(self) -> str:
        """Fit for a file, a Redis key and a URL. Where that loses more than punctuation, it ends in a hash."""
        name = re.sub(r"[^a-z0-9_]+", "-", str(self).lower()).rstrip("-")
        if len(name) <= _LONGEST_NAME and all(value.isascii() and value.isalnum() for _, value in self.options):
            return name
        return (
            f"{name[: _LONGEST_NAME - _DIGEST_CHARACTERS - 1].rstrip('-')}-{xxhash.xxh32_hexdigest(str(self).encode())}"
        )

    def import_library(self) -> ModuleType:
        module, extra = _PACKAGES[self.library]
        try:
            return importlib.import_module(module)
        except ImportError as error:
            advice = f'install the {extra} extra, with pip install ".[{extra}]" in a checkout of qarena'
            raise InputError(f"{self} needs a package that is missing ({error}): {advice}") from None


def option_value(text: str) -> bool | int | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[+-]?\d{1,18}", text):
        return int(text)
    return float(text) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text) else text.strip("'\"")
