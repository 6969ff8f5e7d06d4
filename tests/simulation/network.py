"""What lies between the product's `RedisClient` and the server: it delays, drops and repeats."""

from contextlib import nullcontext
from types import SimpleNamespace

from redis import exceptions

from qarena.store.redis.client import RedisClient
from tests.simulation.server import SCRIPT_NAMES

_PATIENCE_SECONDS, _TIMEOUT_SECONDS, _SLOW_REPLY_SECONDS = 120, 5, 0.5
MISHAPS = ("dropped request", "dropped reply", "late reply", "late request", "late request")
"""A late request is listed twice, because it can do the most harm."""
_AS_ONE = {"GET": "MGET", "SET": "MSET"}


def name_of(command):
    return SCRIPT_NAMES.get(command[1], "EVAL") if command[0] == "EVAL" else command[0]


class QuickClient(RedisClient):
    """It sets up the product's retries only once a call has failed, which saves a fifth of a schedule's time."""

    def _patiently(self, action):
        try:
            return action()
        except exceptions.RedisError as error:
            failures = [error]

        def again():
            if failures:
                raise failures.pop()
            return action()

        return super()._patiently(again)


class Network:
    """It stands in for the client library. A repeat is the product's own retry, beside a request that is only late."""

    def __init__(self, scheduler, server, time_of_day, schedule, oracle):
        self._scheduler, self._random, self._server = scheduler, scheduler.random, server
        self._time_of_day, self._latency, self._oracle = time_of_day, schedule.latency, oracle
        self._sharded = schedule.sharded
        self.flaky_until = self.slow_until = self.frozen_until = self.down_until = self.last_delivery = 0.0
        self.tripwires = {}
        """The next process to send a command of each name first calls that function, which may return a mishap."""

    def connect(self):
        return QuickClient(self, "simulated", _PATIENCE_SECONDS)

    def execute_command(self, *command):
        if self._sharded and command[0] in ("MGET", "MSET", "UNLINK"):
            raise exceptions.ResponseError("CROSSSLOT Keys in request don't hash to the same slot")
        [reply] = self._send([command])
        if isinstance(reply, Exception):
            raise reply
        return reply

    def pipeline(self, transaction):
        commands = []
        pipeline = SimpleNamespace(
            execute_command=lambda *command: commands.append(command),
            execute=lambda raise_on_error: self._send(commands),
        )
        return nullcontext(pipeline)

    def scan_iter(self, pattern, count):
        return self.execute_command("KEYS", pattern)

    def _send(self, commands):
        scheduler, random, sender = self._scheduler, self._random, self._scheduler.process
        tripwire = self.tripwires.pop(_AS_ONE.get(name := name_of(commands[0]), name), None)
        mishap = tripwire and tripwire()
        if not mishap and scheduler.now < self.flaky_until and random.random() < 0.1:
            mishap = random.choice(MISHAPS)
        if mishap:
            scheduler.log(mishap, name_of(commands[0]))
        scheduler.sleep(random.expovariate(1 / self._latency))
        if scheduler.now < self.down_until:
            raise exceptions.ConnectionError("connection refused")
        if scheduler.now < sender.cut_off_until:
            self._time_out()
        if (frozen_for := self.frozen_until - scheduler.now) > _TIMEOUT_SECONDS:
            self._deliver_later(commands, frozen_for + random.random() / 100)
            self._time_out()
        if frozen_for > 0:
            scheduler.sleep(frozen_for)
        if mishap == "late request":
            self._deliver_later(commands, random.choice([0.3, 2, 8]) * random.random())
        elif mishap == "dropped request":
            self._deliver(commands[: random.randrange(len(commands))], sender)
        else:
            replies = self._deliver(commands, sender)
            scheduler.sleep(random.uniform(0, 3) if mishap == "late reply" else random.expovariate(1 / self._latency))
            if scheduler.now < self.slow_until:
                scheduler.sleep(_SLOW_REPLY_SECONDS)
            if mishap != "dropped reply":
                return replies
        if random.random() < 0.2:
            self._time_out()
        raise exceptions.ConnectionError("connection reset")

    def _time_out(self):
        self._scheduler.sleep(_TIMEOUT_SECONDS)
        raise exceptions.TimeoutError("timed out")

    def _deliver_later(self, commands, delay):
        scheduler, sender = self._scheduler, self._scheduler.process
        self.last_delivery = max(self.last_delivery, scheduler.now + delay)
        scheduler.spawn(lambda: self._deliver(commands, sender), scheduler.outside, delay)

    def _deliver(self, commands, sender):
        if not commands:
            return []
        command, name, time = commands[0], name_of(commands[0]), self._time_of_day()
        arguments = command[3 + command[2] :] if command[0] == "EVAL" else ()
        with self._oracle.watching(sender, command[1], arguments):
            replies = self._server.pipeline([self._server.at_time(command, time) for command in commands])
        replies = [exceptions.ResponseError(str(one)) if isinstance(one, Exception) else one for one in replies]
        outcome = replies[0][0] if arguments and isinstance(replies[0], list) else None
        shown = arguments[: 1 if name == "BEAT" else 9] if command[0] == "EVAL" else [one[1] for one in commands]
        self._scheduler.log(name, *shown, "->", replies[0] if isinstance(replies[0], Exception) else outcome, by=sender)
        if outcome == b"ok":
            self._oracle.note_accepted(sender, name, arguments)
        return replies
