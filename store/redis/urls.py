"""Redis URLs as text: checked, and shown without their password."""

import os
import re
from urllib.parse import urlsplit

from qarena.core.errors import InputError
from qarena.core.text import read_text

PASSWORD_VARIABLE = "QARENA_REDIS_PASSWORD"


def environment_password() -> str | None:
    """For a URL that has none: from the variable, or from the file (a mounted secret) that `..._FILE` names."""
    if path := os.environ.get(f"{PASSWORD_VARIABLE}_FILE"):
        return read_text(path, limit_bytes=2**20).rstrip("\n")
    return os.environ.get(PASSWORD_VARIABLE) or None


def without_password(url: str) -> str:
    """Safe to show or store, even when `url` is malformed."""
    scheme, separator, rest = url.partition("://") if "://" in url else ("", "", url)
    rest = re.sub(r"(?<=[?&])\w*password=[^&]*&?", "", rest).rstrip("?&")
    login, _, place = rest.rpartition("@")
    # Without a colon the login may be a user or, as redis-cli reads it, a password.
    user = login.partition(":")[0] if ":" in login else ""
    return f"{scheme}{separator}{user + ':@' if user else ''}{place}"


def check_url(url: str) -> str:
    """The URL in full: `HOST:PORT` stands for `redis://HOST:PORT`."""
    url = url.strip()
    if re.fullmatch(r"[\w.-]+:\d+", url):
        url = f"redis://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme == "unix":
            sound = bool(parts.path) and "@" not in parts.path
        else:
            sound = parts.scheme in ("redis", "rediss") and bool(parts.hostname) and parts.port != 0
            sound = sound and bool(re.fullmatch(r"/?\d*", parts.path)) and "@" not in parts.query + parts.fragment
    except ValueError:
        sound = False
    if not sound:
        raise InputError(
            f"{without_password(url)!r} is not a Redis URL: write redis://[USER:PASSWORD@]HOST:PORT, rediss://... "
            "or unix:///PATH, with any of / ? # @ in the password percent-encoded"
        )
    return url
