"""How a library's game is named: `library:NAME(key=value, ...)` as it is typed, and a safe name for its task."""

import ast
import importlib
import re
from types import ModuleType
from typing import Any, NamedTuple, Self

import xxhash

from qarena.core.errors import InputError
from qarena.games.notation import quoted

_REFERENCE = re.compile(r"(\w+):\s*([\w./:-]+)\s*(?:\((.*)\))?\s*", re.ASCII | re.DOTALL)
_OPTION = re.compile(r"(\w+)=(.*)", re.ASCII)
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)
_TEXT_OR_PUNCTUATION = re.compile(r"""('[^']*'|"[^"]*")|\s*([,=()\[\]{}])\s*""")
_DEEPEST, _LONGEST_REFERENCE = 10, 10_000
_WORDS = {"none": None, "null": None} | dict.fromkeys(("true", "yes", "on"), True)
_WORDS |= dict.fromkeys(("false", "no", "off"), False)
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
        if len(typed) > _LONGEST_REFERENCE:
            raise InputError(f"{quoted(typed)} is longer than the name of a game can be ({_LONGEST_REFERENCE:,})")
        found = _REFERENCE.fullmatch(typed)
        parts = _split(found[3] or "") if found else None
        options = list(map(_OPTION.fullmatch, parts or ()))
        if not found or parts is None or None in options:
            examples = "gym:FrozenLake-v1, openspiel:tic_tac_toe or 'openspiel:pig(winscore=20,players=3)'"
            raise InputError(f"{quoted(typed)} names no game: write it like {examples}")
        pairs = {option[1]: option[2] for option in options if option}
        if len(pairs) < len(options):
            raise InputError(f"{quoted(typed)} gives an option twice: keep one")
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


def is_library_game(reference: str) -> bool:
    prefix, colon, _ = reference.partition(":")
    return bool(colon) and prefix.lower() in _PACKAGES


def option_value(text: str) -> Any:
    """A number, a truth value, None, a list, a tuple, a dictionary or text. Text needs no quotes."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[+-]?\d[\d_]{0,17}(?<!_)", text):
        return int(text.replace("_", ""))
    if re.fullmatch(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", text, re.IGNORECASE):
        return float(text)
    if text[:1] + text[-1:] in ("[]", "()") and (items := _split(text[1:-1])) is not None:
        return (list if text[0] == "[" else tuple)(map(option_value, items))
    if text.startswith("{"):
        try:
            return ast.literal_eval(text)
        except (SyntaxError, ValueError, TypeError):
            raise InputError(f"{quoted(text)} is no dictionary: write it like {{'key': 1}}") from None
    return text.strip("'\"")


def _split(text: str) -> list[str] | None:
    """The parts between the commas that stand outside brackets and quotes. None if the brackets do not match."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(_TEXT_OR_PUNCTUATION.sub(lambda found: found[1] or found[2], text.strip())):
        depth += (token in "([{") - (token in ")]}")
        if not 0 <= depth <= _DEEPEST:
            return None
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return None if depth else parts[: len(parts) - (not parts[-1])]
