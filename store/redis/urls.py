"""Redis URLs as text: checked, and shown without their password."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from qarena.core.errors import InputError

_SENTINEL_PORT = 26379
_SENTINEL_URL = re.compile(r"(rediss?)\+sentinel://([^/?#]*@)?([^/?#@]+)/([^/?#@]+)(/\d*)?(\?[^#@]*)?")


class SentinelUrl(NamedTuple):
    sentinels: list[tuple[str, int]]
    service: str
    primary: str
    """This URL has the primary's login, database and options, and a placeholder for its host."""


def parse_sentinel_url(url: str) -> SentinelUrl | None:
    """Returns None for any other kind of URL, and raises `ValueError` for a wrong port."""
    if not (match := _SENTINEL_URL.fullmatch(url)):
        return None
    scheme, login, hosts, service, database, query = match.groups("")
    places = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinels = [(place.hostname, place.port or _SENTINEL_PORT) for place in places if place.hostname]
    return SentinelUrl(sentinels, unquote(service), f"{scheme}://{login}primary{database}{query}")


def without_password(url: str) -> str:
    """The result is safe to show or store, even when `url` is malformed."""
    scheme, separator, rest = url.partition("://") if "://" in url else ("", "", url)
    rest = re.sub(r"(?<=[?&])\w*password=[^&]*&?", "", rest).rstrip("?&")
    login, _, place = rest.rpartition("@")
    # Without a colon the login may be a user or, as redis-cli reads it, a password.
    user = login.partition(":")[0] if ":" in login else ""
    return f"{scheme}{separator}{user + ':@' if user else ''}{place}"


def check_url(url: str) -> str:
    """Returns the URL in full. `HOST:PORT` stands for `redis://HOST:PORT`."""
    url = url.strip()
    if re.fullmatch(r"[\w.-]+:\d+", url):
        url = f"redis://{url}"
    try:
        sentinel = parse_sentinel_url(url)
        parts = urlsplit(sentinel.primary if sentinel else url)
        if parts.scheme == "unix":
            sound = bool(parts.path) and "@" not in parts.path
        else:
            sound = parts.scheme in ("redis", "rediss") and bool(parts.hostname) and parts.port != 0
            sound = sound and bool(re.fullmatch(r"/?\d*", parts.path)) and "@" not in parts.query + parts.fragment
    except ValueError:
        sound = False
    if not sound:
        raise InputError(
            f"{without_password(url)!r} is not a Redis URL: write redis://[USER:PASSWORD@]HOST:PORT, rediss://..., "
            "redis+sentinel://HOST:PORT,HOST:PORT/SERVICE or unix:///PATH, "
            "with any of / ? # @ in the password percent-encoded"
        )
    return url
