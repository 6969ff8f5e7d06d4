import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from qarena.core.errors import InputError
from qarena.store.errors import DataLost, Fenced
from qarena.store.redis.run_record import RecordState, Requests, RunRecord, runs_on
from tests.store.helpers import Worker, new_manager, random_changes, read_all


def test_a_record_tells_another_machine_about_the_run(server):
    assert RunRecord(server, "demo").read() is None
    lease = RunRecord(server, "demo").claim("id", "session")
    lease.describe({"time": 60}, {"2048": '{"name": "2048"}'})
    lease.beat({"state": "running"})
    record = RunRecord(server, "demo")
    assert record.read() == RecordState("id", True, {"time": 60}, {"state": "running"}, ("2048",))
    assert record.task_spec("2048") == '{"name": "2048"}'
    lease.release({"state": "finished"})
    assert record.read() == RecordState("id", False, {"time": 60}, {"state": "finished"}, ("2048",))


def test_of_several_resumes_at_once_one_is_let_in(server):
    def claim(session):
        try:
            return RunRecord(server, "demo").claim("id", session, lease_seconds=600)
        except InputError as error:
            assert "already running" in str(error)

    with ThreadPoolExecutor(4) as pool:
        assert len([lease for lease in pool.map(claim, "abcd") if lease]) == 1


def test_a_restarted_coordinator_fences_the_one_before_and_keeps_the_requests(server):
    record = RunRecord(server, "demo")
    old = record.claim("id", "session")
    record.request_workers("2048", 0)
    record.request_stop()
    new = record.claim("id", "session")
    assert new.epoch > old.epoch
    assert new.beat({}) == Requests(stop=True, workers={"2048": 0})
    with pytest.raises(Fenced):
        old.release({})
    assert record.read().alive


def test_a_lease_runs_out_and_the_next_session_starts_without_old_requests(server):
    record = RunRecord(server, "demo")
    old = record.claim("id", "first", lease_seconds=0.01)
    record.request_stop()
    while record.read().alive:
        time.sleep(0.01)
    assert record.claim("id", "second").beat({}) == Requests(stop=False, workers={})
    with pytest.raises(Fenced):
        old.beat({})


def test_epochs_rise_across_the_loss_of_the_record(server):
    record = RunRecord(server, "demo")
    old = record.claim("id", "session")
    server.call("FLUSHALL")
    with pytest.raises(DataLost):
        old.beat({})
    time.sleep(0.002)
    assert record.claim("id", "session").epoch > old.epoch


def test_another_run_of_the_same_name_is_refused(server):
    RunRecord(server, "demo").claim("one", "session").release({})
    with pytest.raises(InputError, match="another run named demo"):
        RunRecord(server, "demo").claim("other", "session")


@pytest.mark.parametrize("name", ["demo", "*", "demo/game", "de{m}o", "[d]emo", "démo"])
def test_removing_a_run_leaves_every_other_key(server, name):
    server.call("SET", "someone-else", 1)
    others = [new_manager(server, run) for run in ("demo2", "dem", "demo.")]
    workers = [Worker(manager) for manager in others]
    for worker in workers:
        worker.sync(random_changes(0))
    before = server.scan("*")
    record = RunRecord(server, name)
    lease = record.claim("id", "session")
    lease.describe({}, {"game": "{}"})
    Worker(new_manager(server, name)).sync(random_changes(1))
    assert runs_on(server) == [name]
    with pytest.raises(InputError, match="still running"):
        record.remove()
    lease.release({})
    assert record.remove() > 0
    assert server.scan("*") == before
    assert [read_all(manager.table) for manager in others] == [worker.replica.rows for worker in workers]
