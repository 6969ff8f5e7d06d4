"""Remembers which code this user has named to qarena. A stored run may make it run that code, and no other.

Trust belongs to a file's path or a module's name, so that editing one's own game needs no new step.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from qarena.core.errors import InputError
from qarena.core.user_state import state_folder
from qarena.games.libraries.names import LibraryName, is_library_game

Kind = Literal["game", "algorithm", "player"]

_named_here: set[str] = set()
"""It serves where the user's home cannot be written."""


def code_of(reference: str, kind: Kind = "game") -> str | None:
    """The file or the module that is run to load a reference. None if that is a part of qarena or of a library."""
    if kind == "game" and is_library_game(reference):
        reference = LibraryName.parse(reference).name  # Gymnasium imports the module in `module:ID`.
    place = reference.rpartition(":")[0]
    return place if place and (kind != "player" or place.endswith(".py")) else None


def trust(code: str | None) -> None:
    """Notes that the user has named this module, or the file at this absolute path."""
    if code and code not in _named_here:
        _named_here.add(code)
        with suppress(OSError):
            _record(code).write_bytes(os.fsencode(code))


def is_trusted(code: str | None) -> bool:
    with suppress(OSError):
        return code is None or code in _named_here or _record(code).exists()
    return False


def require_trust(reference: str, owner: str, kind: Kind) -> None:
    """Refuses a reference that `owner`, such as "run demo", has stored, unless the user has named its code too."""
    if not is_trusted(code := code_of(reference, kind)):
        raise InputError(
            f"{owner} would run the {kind} in {code!r}, which you have never named to qarena: "
            "if you trust that code, say so once with `qarena trust FILE.py` or `qarena trust MODULE`"
        )


def _record(code: str) -> Path:
    return state_folder("trusted-code") / hashlib.sha256(code.encode(errors="surrogatepass")).hexdigest()
