"""One Redis, whatever its kind, behind calls that wait through an outage.

Every command that the store sends is safe to repeat, which is why the retries can live here.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from qarena.core.clock import Clock, awake_time
from qarena.core.errors import InputError, QarenaError
from qarena.store.errors import CommandRefused, StorageFull, Unreachable
from qarena.store.redis.passwords import PASSWORD_VARIABLE, with_password
from qarena.store.redis.sentinel import open_primary
from qarena.store.redis.urls import parse_sentinel_url, without_password

T = TypeVar("T")
Command = tuple[Any, ...]

_CONNECT_SECONDS = 2.0
_RANGES_A_SCRIPT = 500
_READ_RANGES = """
local found = {}
for key, first, last in string.gmatch(ARGV[1], '(%d+) (%d+) (%d+)') do
  found[#found + 1] = redis.call('GETRANGE', KEYS[tonumber(key)], first, last)
end
return found
"""
_OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)
_REPLICA_REFUSALS = (exceptions.ReadOnlyError, exceptions.MasterDownError)
_PASSING_REFUSALS = (*_REPLICA_REFUSALS, exceptions.BusyLoadingError, exceptions.TryAgainError)
_PASSING_CODES = re.compile(r"\b(BUSY|CLUSTERDOWN|LOADING|MASTERDOWN|NOREPLICAS|READONLY|TRYAGAIN|UNBLOCKED)\b")
"""The library has no class for some of these, and before Redis 7 a script wraps each in an error of its own."""


class RedisClient:
    """Threads may share one. Get one from `connect` or `in_memory`."""

    def __init__(self, client: Any, address: str, patience: float = 0, clock: Clock = awake_time) -> None:
        self.client, self._clock = client, clock
        self._sharded = isinstance(client, redis.RedisCluster)
        self.address = address
        """This is the URL without its password."""
        self.patience = patience
        """A call keeps trying for this many seconds before it raises `Unreachable`."""

    def call(self, *command: Any) -> Any:
        return self._patiently(lambda: self.client.execute_command(*command))

    def script(self, source: str, keys: Sequence[str], *args: Any) -> Any:
        # The scripts are short, and with EVAL in place of EVALSHA a restarted or promoted server needs no preparation.
        return self.call("EVAL", source, len(keys), *keys, *args)

    def pipeline(self, commands: Sequence[Command]) -> list[Any]:
        """Returns the replies to single-key commands, in one round trip to each node."""

        def send() -> list[Any]:
            with self.client.pipeline(transaction=False) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                # The library's own exception would quote the failed command, with its 256 KB value.
                replies = pipeline.execute(raise_on_error=False)
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
            return replies

        return self._patiently(send) if commands else []

    def read(self, keys: Sequence[str]) -> list[bytes | None]:
        return self._across_keys(lambda: self.call("MGET", *keys), (("GET", key) for key in keys))

    def write(self, values: Mapping[str, bytes]) -> None:
        singly = (("SET", *pair) for pair in values.items())
        self._across_keys(lambda: self.call("MSET", *chain.from_iterable(values.items())), singly)

    def read_ranges(self, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
        """Returns the bytes at each (key, start, size), or fewer where the value is shorter or missing."""
        singly = (("GETRANGE", key, start, start + size - 1) for key, start, size in ranges)
        return self._across_keys(lambda: self._read_ranges_by_script(ranges), singly)

    def _across_keys(self, at_once: Callable[[], Any], singly: Iterable[Command]) -> Any:
        """The client takes several times as long for a pipeline of small commands, but only that can span shards."""
        if not self._sharded:
            try:
                return at_once()
            except CommandRefused:  # A server that shards behind one address shows it only by this refusal.
                self._sharded = True
        return self.pipeline(list(singly))

    def _read_ranges_by_script(self, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
        found = []
        for at in range(0, len(ranges), _RANGES_A_SCRIPT):
            some = ranges[at : at + _RANGES_A_SCRIPT]
            places = {key: place for place, key in enumerate({key for key, _, _ in some}, 1)}
            bounds = " ".join([f"{places[key]} {start} {start + size - 1}" for key, start, size in some])
            found += self.script(_READ_RANGES, list(places), bounds)
        return found

    def scan(self, pattern: str) -> list[str]:
        return self._patiently(lambda: sorted({key.decode() for key in self.client.scan_iter(pattern, count=2000)}))

    def delete(self, keys: Iterable[str]) -> None:
        keys = iter(keys)
        while some := list(islice(keys, 1000)):
            self._across_keys(partial(self.call, "UNLINK", *some), (("UNLINK", key) for key in some))

    def node_info(self) -> list[dict[str, Any]]:
        """Returns the `INFO` of each primary. There is none for fakeredis, or where the command is forbidden."""

        def ask() -> list[dict[str, Any]]:
            nodes = [self.client]
            if isinstance(self.client, redis.RedisCluster):
                nodes = [self.client.get_redis_connection(node) for node in self.client.get_primaries()]
            with suppress(exceptions.ResponseError):
                return [node.info() for node in nodes]
            return []

        return self._patiently(ask)

    def await_ready(self, seconds: float) -> None:
        """Waits for a server that is loading or busy, but not for one that is absent."""
        self._patiently(lambda: self._retrying(_is_passing_refusal, seconds)(self.client.ping))

    def refuse_eviction(self) -> None:
        """Call it before training. The store's keys have no expiry, so `volatile-*` policies leave them alone."""
        for info in self.node_info():
            policy = str(info.get("maxmemory_policy", ""))
            if policy.startswith("allkeys"):
                raise InputError(
                    f"Redis at {self.address} may evict the table (maxmemory-policy is {policy}): "
                    "set maxmemory-policy to noeviction"
                )

    def close(self) -> None:
        self.client.close()

    def _patiently(self, action: Callable[[], T]) -> T:
        try:
            return self._retrying(_is_outage, self.patience)(action)
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            raise _explained(error, self.address) from None

    def _retrying(self, passes: Callable[[BaseException], bool], seconds: float) -> Retrying:
        deadline = self._clock() + seconds
        return Retrying(
            retry=retry_if_exception(passes),
            after=self._leave_replica,
            stop=lambda _: self._clock() >= deadline,
            wait=wait_exponential(multiplier=0.02, max=1),
            reraise=True,
        )

    def _leave_replica(self, attempt: RetryCallState) -> None:
        """After a failover the address leads to the new primary, but open connections still lead to the old one."""
        error = attempt.outcome and attempt.outcome.exception()
        demoted = isinstance(error, _REPLICA_REFUSALS) or "READONLY" in str(error)
        if demoted and isinstance(self.client, redis.Redis):
            self.client.connection_pool.disconnect(inuse_connections=False)


def _is_passing_refusal(error: BaseException) -> bool:
    return isinstance(error, _PASSING_REFUSALS) or (
        isinstance(error, exceptions.ResponseError) and bool(_PASSING_CODES.search(str(error)))
    )


def _is_outage(error: BaseException) -> bool:
    wrong_login = isinstance(error, exceptions.AuthenticationError) or "NOAUTH" in str(error)
    return _is_passing_refusal(error) or (isinstance(error, _OUTAGES) and not wrong_login)


def _explained(error: Exception, address: str) -> QarenaError:
    if "without any password configured" in str(error):
        return InputError(f"Redis at {address} takes no password: leave it out, and unset ${PASSWORD_VARIABLE}")
    if isinstance(error, exceptions.AuthenticationError) or "NOAUTH" in str(error):
        return InputError(
            f"Redis at {address} wants another user or password: "
            f"write redis://USER:PASSWORD@HOST, or set ${PASSWORD_VARIABLE} and name the server with --redis"
        )
    if isinstance(error, exceptions.NoPermissionError):
        return InputError(f"Redis at {address} forbids a command ({error}): give the user ~qarena:* +@all")
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM command" in str(error):
        return StorageFull(f"Redis at {address} is full: raise its maxmemory or remove finished runs, then resume")
    if "MISCONF" in str(error):
        return StorageFull(
            f"Redis at {address} refuses writes because it cannot save to its disk: see its log, "
            'and give it room or a folder that it may write in, or turn saving off (save "", appendonly no)'
        )
    if isinstance(error, MasterNotFoundError):  # Its text lists the Sentinels' options.
        return Unreachable(f"Redis at {address} does not answer: no Sentinel names a primary for that service")
    if _is_outage(error):
        return Unreachable(f"Redis at {address} does not answer: {error}")
    return CommandRefused(f"Redis at {address} refused a command: {error}")


def connect(url: str, *, patience: float = 60, timeout: float = 5) -> RedisClient:
    """Opens `redis://`, `rediss://`, `redis+sentinel://` or `unix://`, and tells a Redis Cluster by asking it.

    A server that is not there now is an `InputError` at once. Later calls wait `timeout` seconds for each reply,
    and try again for `patience` seconds. A URL that says nothing of a password gets the one in the environment.
    """
    url = with_password(url)
    address = without_password(url)
    options: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_connect_timeout": _CONNECT_SECONDS,
        "socket_timeout": timeout,
    }
    try:
        sentinel = parse_sentinel_url(url)
        client = open_primary(sentinel, options) if sentinel else redis.Redis.from_url(url, **options)
        server = RedisClient(client, address)
        server.await_ready(patience)
        if any(info.get("cluster_enabled") for info in server.node_info()):
            server.close()
            server = RedisClient(redis.RedisCluster.from_url(url, **options), address)
    except (InputError, StorageFull) as error:  # The server is there, and says what is wrong.
        raise InputError(str(error)) from None
    except (QarenaError, exceptions.RedisClusterException) as error:
        cause = str(error).removeprefix(f"Redis at {address} ").rstrip(".")
        raise InputError(f"cannot reach Redis at {address} ({cause}): check the URL and that it is running") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"the Redis URL {address} has a wrong option: {error}") from None
    server.patience = patience
    return server


def in_memory() -> RedisClient:
    """Makes an empty fakeredis inside this process, which needs no socket and no child process."""
    import fakeredis

    return RedisClient(fakeredis.FakeRedis(server=fakeredis.FakeServer(), protocol=2), "memory")
