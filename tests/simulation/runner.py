"""What the tests and the command share."""

from contextlib import closing, contextmanager

from tests.redis_servers import RedisServer
from tests.simulation.server import Server


@contextmanager
def running_server():
    with RedisServer() as process:
        with process.client() as client:  # Its port opens before its socket does, and it answers only after both.
            client.ping()
        with closing(Server(process.socket)) as server:
            yield server


def trace_lines(world):
    events = world.scheduler.trace
    return [f"{time:9.4f} {process:15} {' '.join(map(_shown, words))}" for time, process, *words in events]


def _shown(word):
    if isinstance(word, bytes):
        return word.decode() if word.isalpha() else f"<{len(word)} bytes>"
    return str(word)


def failure_report(world):
    return (
        f"Seed {world.seed}, after {', '.join(world.struck) or 'no fault'}: {world.complaint}\n"
        f"  Replay it with: .venv/bin/python -m tests.simulation {world.seed}"
    )
