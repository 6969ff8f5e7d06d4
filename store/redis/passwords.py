"""Which servers get the password in the environment: those that the user has named, and no other.

A run's folder says which Redis the run uses, but the folder may come from somebody else.
"""

import hashlib
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from qarena.core.text import read_text
from qarena.core.user_state import state_folder
from qarena.store.redis.urls import check_url, without_password

PASSWORD_VARIABLE = "QARENA_REDIS_PASSWORD"


def with_password(url: str) -> str:
    """Completes a URL that the user has named. The result means the same on a node with another environment."""
    url = check_url(url)
    return url if _own_password(url) is not None else _with(url, _environment_password())


def with_no_password(url: str) -> str:
    """An empty password in a URL keeps the environment's out of it."""
    return _with(url, "")


def with_remembered_password(url: str) -> str:
    """Completes a stored URL. It gets the password only if the user has named this server for that password."""
    url, password, named = check_url(url), _environment_password(), False
    with suppress(OSError):
        named = bool(password) and (url == os.environ.get("QARENA_REDIS") or _marker(url, password).exists())
    return _with(url, password if named else "")


def remember_password(url: str) -> None:
    """Notes that the user has named this server for its password. The password itself is not stored."""
    if password := _own_password(with_password(url)):
        with suppress(OSError):  # Without a writable home, the user names the server each time.
            _marker(without_password(check_url(url)), password).touch()


def _environment_password() -> str:
    if path := os.environ.get(f"{PASSWORD_VARIABLE}_FILE"):
        return read_text(path, limit_bytes=2**20).rstrip("\n")
    return os.environ.get(PASSWORD_VARIABLE, "")


def _own_password(url: str) -> str | None:
    parts = urlsplit(url)
    if parts.password:
        return unquote(parts.password)
    return parse_qs(parts.query, keep_blank_values=True).get("password", [None])[0]


def _with(url: str, password: str) -> str:
    place, _, query = url.partition("#")[0].partition("?")
    return f"{place}?{query}{'&' * bool(query)}password={quote(password, safe='')}"


def _marker(address: str, password: str) -> Path:
    return state_folder("servers") / _slow_hash(address, password)


@lru_cache
def _slow_hash(address: str, password: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", password.encode(), address.encode(), 100_000).hex()
