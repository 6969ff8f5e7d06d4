"""The Redis server's clock jumps, as it does after a sleep or when it is set."""

import pytest

from qarena.core.errors import InputError
from qarena.store.redis import scripts
from qarena.store.redis.run_record import RunRecord
from qarena.store.train_stats import TrainStats
from tests.store.helpers import Worker

STEPS = pytest.mark.parametrize("step", [45, 3600, -3600])


class ServerClock:
    seconds = 1_800_000_000


@pytest.fixture
def clock(server, monkeypatch):
    clock, script = ServerClock(), server.script

    def at_that_time(source, *arguments):
        return script(source.replace("redis.call('TIME')", f"{{{clock.seconds}, 0}}"), *arguments)

    monkeypatch.setattr(server, "script", at_that_time)
    return clock


@STEPS
def test_a_step_is_no_training_time_ends_no_round_and_forgets_no_reader(clock, manager, step):
    worker = Worker(manager)
    worker.writer.period = 10
    worker.reserve(1)
    for seconds in (1, 1, step, 1, 1):
        clock.seconds += seconds
        manager.keep_time()
    grant = worker.writer.reserve()
    assert (grant.trained_seconds, grant.seconds_left) == (4, 6)
    assert len(manager._script(scripts.READERS, 30_000)[0]) == 1
    assert worker.commit(TrainStats(1)).seconds == 4


@STEPS
@pytest.mark.parametrize("alive", [True, False])
def test_after_a_step_a_lease_is_held_only_if_it_is_renewed(clock, server, monkeypatch, step, alive):
    record = RunRecord(server, "demo")
    lease = record.claim("id", "first")
    monkeypatch.setattr("qarena.store.redis.run_record._await_renewal", lambda *_: alive and lease.beat({}))
    clock.seconds += step
    assert record.read().alive == alive
    if alive:
        clock.seconds += step
        with pytest.raises(InputError, match="already running"):
            record.claim("id", "second")
    else:
        assert record.claim("id", "second").epoch > lease.epoch
