"""The process behind a run: it starts or joins Redis and Ray, starts the coordinator, and clears up afterwards.

Being a process of its own, in a session of its own, keeps Ray's switches and signal handlers out of the user's
program, and keeps Ctrl-C from reaching Redis before the last checkpoint. It talks to its launcher in JSON lines:

    driver    {"redis": URL or null}           the private Redis is up, if one was asked for
    launcher  {"charter", "ray", "detach"}     by a pipe, since it may hold a password
    driver    {"started": true}                the coordinator has found the run
    driver    {"status"} or {"error"}          the end

Unless the run is detached, the launcher's end of the pipe closing ends everything at once.
"""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from qarena.actors.failures import as_qarena_error
from qarena.actors.messages import SessionConfig
from qarena.cluster.private_ray import join_ray, start_ray
from qarena.cluster.private_redis import PrivateRedis
from qarena.cluster.process_reaper import swept_session
from qarena.core.errors import InputError, QarenaError

_COORDINATOR_RESTARTS = 1000


class Driver:
    def __init__(self, inbox: TextIO, outbox: TextIO, scratch: Path) -> None:
        self._inbox, self._outbox, self._scratch = inbox, outbox, scratch
        self._redis: PrivateRedis | None = None
        self._session_config: SessionConfig | None = None
        self._terminated = False

    def run(self, private_redis: bool) -> None:
        try:
            self._redis = PrivateRedis(self._scratch) if private_redis else None
            self._say(redis=self._redis.url if self._redis else None)
            if line := self._inbox.readline():
                self._drive(**json.loads(line))
        except Exception as error:
            self._fail(as_qarena_error(error))

    def _drive(self, session_config: dict[str, Any], ray: str | None, detach: bool, actors: int) -> None:
        self._session_config = SessionConfig(**session_config)
        if not detach:
            threading.Thread(target=self._die_with_launcher, daemon=True).start()
        if ray:
            join_ray(ray)
        else:
            start_ray(self._scratch, cpus=actors, preload=["qarena.actors.worker"])
        signal.signal(signal.SIGTERM, self._note_termination)
        on_its_own = bool(detach and ray)
        coordinator = _start_coordinator(self._session_config, on_its_own)
        if self._await(coordinator.started.remote()):
            self._say(started=True)
            if on_its_own:
                return
        outcome = self._await(coordinator.outcome.remote())
        if "error" in outcome:
            raise QarenaError(outcome["error"])
        self._say(**outcome)

    def _await(self, call: Any) -> Any:
        import ray

        while not ray.wait([call], timeout=0.5)[0]:
            if self._redis:
                self._redis.revive()
            if self._terminated:
                self._request_stop()
        try:
            return ray.get(call)
        except ray.exceptions.RayError as error:
            raise QarenaError(f"Ray has lost the coordinator: {str(error).strip().splitlines()[-1]}") from None

    def _note_termination(self, *_: object) -> None:
        self._terminated = True

    def _request_stop(self) -> None:
        from qarena.store.disk.runs import RunFolder
        from qarena.store.redis.client import connect
        from qarena.store.redis.run_record import RunRecord

        assert self._session_config
        with suppress(QarenaError):
            RunRecord(
                connect(self._session_config.redis), RunFolder.at(self._session_config.folder).manifest.name
            ).request_stop()
            self._terminated = False

    def _fail(self, error: QarenaError) -> None:
        if self._session_config:
            from qarena.cluster.run_status import mark_failed
            from qarena.store.disk.runs import RunFolder

            with suppress(QarenaError):
                mark_failed(RunFolder.at(self._session_config.folder), self._session_config.session, str(error))
        self._say(error=str(error), input=isinstance(error, InputError))

    def _say(self, **message: Any) -> None:
        with suppress(BrokenPipeError):  # a detached run's launcher has gone
            print(json.dumps(message), file=self._outbox, flush=True)

    def _die_with_launcher(self) -> None:
        self._inbox.read()
        os._exit(1)  # the janitor does the rest


def _start_coordinator(session_config: SessionConfig, detached: bool) -> Any:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from qarena.actors.ray_actors import CoordinatorActor

    # It writes the checkpoints, so it stays where the run's folder is, unless every node can reach that.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft="://" in session_config.folder)
    actor: Any = ray.remote(CoordinatorActor)
    return actor.options(
        name=f"coordinator-{session_config.session}",
        lifetime="detached" if detached else None,
        num_cpus=0,
        max_restarts=_COORDINATOR_RESTARTS,
        max_task_retries=-1,
        scheduling_strategy=here,
    ).remote(session_config, detached)


def main() -> None:
    # Children inherit the standard streams, and Ray prints on them: the launcher's pipes move out of their way.
    inbox, outbox = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with swept_session() as scratch:
        Driver(inbox, outbox, scratch).run(private_redis="--private-redis" in sys.argv)
    os._exit(0)  # Ray's exit handlers would wait for the processes that were just swept away


if __name__ == "__main__":
    main()
