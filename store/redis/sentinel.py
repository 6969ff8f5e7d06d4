"""Opens the primary that Redis Sentinel names, through a client that asks again whenever it reconnects."""

from typing import Any

import redis
from redis.connection import parse_url

from qarena.store.redis.urls import SentinelUrl


def open_primary(url: SentinelUrl, options: dict[str, Any]) -> redis.Redis:
    options = {**options, **parse_url(url.primary)}
    options["ssl"] = options.pop("connection_class", None) is not None
    del options["host"]
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    sentinels = redis.Sentinel(url.sentinels, sentinel_kwargs={**options, **login, "db": 0})
    return sentinels.master_for(url.service, **options)
