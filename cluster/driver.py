"""The child process behind all that uses Ray. It starts or joins Ray, keeps any private Redis, and does one job."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from qarena.cluster.child_process import ChildProcess, Parent
from qarena.cluster.private_ray import join_ray, start_ray
from qarena.cluster.private_redis import EMBEDDED_NOTICE, PrivateRedis, installed_server

POLL_SECONDS = 0.5
STARTED = "started"
"""A job sends this once it can go on without the process that asked for it."""

_log = logging.getLogger(__name__)


class Driver(ChildProcess):
    """It joins the Ray at `address`, or starts a private one. Unless it is to `detach`, it ends with this process."""

    def __init__(self, address: str | None, advice: str, *, private_redis: bool = False, detach: bool = False) -> None:
        if private_redis and installed_server() is None:
            _log.warning(EMBEDDED_NOTICE)
        super().__init__(_drive, address, private_redis, detach, advice=advice)
        try:
            self.redis_url: str = self.receive() if private_redis else ""
        except BaseException:
            self.close()
            raise

    def run(
        self,
        job: Callable[[], Iterable[Any]],
        cpus: int,
        preload: Sequence[str] = (),
        on_failure: Callable[[Exception], None] | None = None,
    ) -> Iterator[Any]:
        """Starts the job, and returns what it yields, with a None for each `POLL_SECONDS` of silence.

        `cpus` and `preload` are for a private Ray. `on_failure` is called in the driver, where nobody may be listening.
        """
        self.send((job, cpus, preload, on_failure))
        return self._messages()

    def _messages(self) -> Iterator[Any]:
        while True:
            while not self.has_message(POLL_SECONDS):
                yield None
            if (message := self.receive()) is None:
                return
            yield message


def _drive(parent: Parent, address: str | None, private_redis: bool, detach: bool) -> None:
    with PrivateRedis(parent.scratch).kept_alive() if private_redis else nullcontext() as url:
        if url:
            parent.send(url)
        job, cpus, preload, on_failure = parent.connection.recv()
        if not detach:
            parent.exit_on_disconnect()
        try:
            join_ray(address) if address else start_ray(parent.scratch, cpus, preload)
            for message in job():
                parent.send(message)
        except Exception as error:
            if on_failure:
                on_failure(error)
            raise


def this_node(soft: bool = False) -> Any:
    """Returns the scheduling strategy for what must run where the command was given, beside the user's files."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=soft)
