"""Each of the simulator's checks finds a fault that is planted in the product."""

import pytest

from qarena.actors import recovery
from tests.simulation.schedule import Fault
from tests.simulation.world import World

_USUAL = {"workers": 2, "in_process": False, "episodes": 600, "seconds": None, "sync_every": 1, "segment_bytes": 4096}
_TIMED = {"episodes": None, "seconds": 4}


def is_found(server, complaint, kind=None, trigger=None, delay=1.5, **changes):
    """The schedule is narrowed to one fault, so that a few seeds are enough."""
    faults = (Fault(kind, delay, trigger, overlaps=False),) if kind else ()
    worlds = (World(seed, server, **_USUAL | changes, faults=faults).play() for seed in range(40))
    return any(complaint in (world.complaint or "") for world in worlds)


@pytest.fixture
def edit_scripts(server, monkeypatch):
    return lambda old, new: monkeypatch.setitem(server.edits, old, new)


def test_a_repeated_sync_that_counts_twice(server, edit_scripts):
    edit_scripts("if sequence <= published then", "published = math.min(published, sequence - 1) if false then")
    assert is_found(server, "holds a sync twice", "flaky_network", "PUBLISH", **_TIMED)


def test_a_round_that_enters_the_log_without_its_counters(server, edit_scripts):
    edit_scripts("add_counts(state, redis.call('HGETALL', sealed_counts), 1)", "")
    assert is_found(server, "counters that disagree", **_TIMED)


def test_a_reservation_that_overlooks_unmerged_episodes(server, edit_scripts):
    edit_scripts(" - episodes_in(open_counts)", "")
    assert is_found(server, "more episodes than the budget")


def test_a_replaced_worker_that_can_write(server, edit_scripts):
    edit_scripts("if allowance < 0 then return {'fenced'} end", "")
    assert is_found(server, "wrote after it was replaced", "kill_coordinator", **_TIMED)


def test_a_replaced_coordinator_that_can_write(server, edit_scripts):
    edit_scripts("if number('epoch') > tonumber(ARGV[1]) then return {'fenced'} end", "")
    edit_scripts("if number('revision') > seen then", "if false then")
    assert is_found(server, "wrote after it was replaced", "freeze_session", "WHOLE_VIEW", checkpoint_every=1)


def test_a_dead_worker_that_keeps_its_reservation(server, edit_scripts):
    edit_scripts("{allowances, readers, enrolled, rounds}", "{readers, enrolled, rounds}")
    assert is_found(server, "does not end", "kill_worker", workers=1, episodes=300, latency=0.02)


def test_a_sleep_that_counts_as_training(server, edit_scripts):
    edit_scripts("gap > 3000", "false")
    assert is_found(server, "the time budget was used up", "sleep_machine", delay=1, **_TIMED)


def test_a_failover_that_goes_unnoticed(server, edit_scripts):
    edit_scripts(" or number('revision') < seen", "")
    assert is_found(server, "more episodes than the budget", "fail_over", "LIMIT", delay=0, latency=0.0005)


def test_a_rebase_that_forgets_the_latest_play(server, monkeypatch):
    monkeypatch.setattr("tests.simulation.learner.VisitTable.redo", lambda *_: None)
    assert is_found(server, "a replica holds", merges_beside_play=False)


def test_a_new_coordinator_that_goes_back_to_the_checkpoint(server, monkeypatch):
    def load_table(manager, checkpoints, events, generation, last_episodes):
        return recovery.load_table(manager, checkpoints, events, None, last_episodes)

    monkeypatch.setattr("qarena.actors.task_controller.load_table", load_table)
    assert is_found(server, "a sync that Redis accepted is lost", "kill_coordinator", delay=2.5)


def test_a_restore_that_ignores_the_checkpoint(server, monkeypatch):
    monkeypatch.setattr("qarena.store.disk.checkpoints.Checkpoints.latest", lambda *_, **__: None)
    assert is_found(server, "lacks play that an earlier one holds", "restart_redis", delay=3, checkpoint_every=1)


def test_a_worker_that_leaves_without_a_sync(server, monkeypatch):
    monkeypatch.setattr("qarena.actors.worker.Worker._leave", lambda worker: vars(worker.report).update(left=True))
    assert is_found(server, "faults that should cost nothing", "stop", delay=3, episodes=None, seconds=6, sync_every=2)


def test_checkpoints_that_pile_up(server, monkeypatch):
    monkeypatch.setattr("qarena.store.disk.checkpoints.Checkpoints.retain", lambda *_: None)
    assert is_found(server, "have piled up", episodes=2000, checkpoint_every=1, keep_checkpoints=1)


def test_segments_that_are_never_deleted(server, monkeypatch):
    monkeypatch.setattr("qarena.store.redis.client.RedisClient.delete", lambda *_: None)
    assert is_found(server, "for ever", episodes=None, seconds=16, sync_every=2)


def test_a_log_that_is_never_trimmed(server, monkeypatch):
    monkeypatch.setattr("qarena.store.redis.garbage.GarbageCollector._trim", lambda *_: None)
    assert is_found(server, "bytes of Redis", episodes=None, seconds=16, sync_every=0.5, least_log_bytes=1)


@pytest.mark.parametrize("kind", ["move_folder", "delete_folder"])
def test_a_run_that_writes_where_its_folder_was(server, monkeypatch, kind):
    monkeypatch.setattr("qarena.store.disk.runs.RunFolder.guarded", lambda folder, _: folder)
    assert is_found(server, "outside its own folder", kind)


def test_a_copy_that_passes_for_its_original(server, monkeypatch):
    monkeypatch.setattr("qarena.store.disk.runs.RunFolder.is_copy", lambda *_: False)
    assert is_found(server, "a copy is not told", "copy_folder")


def test_maintenance_that_crowds_out_checkpoints_while_the_store_is_slow(server, monkeypatch):
    def complaint():
        slow = (Fault("slow_store", 1, None, overlaps=False),)
        schedule = _USUAL | {"episodes": None, "seconds": 70, "checkpoint_every": 1, "sync_every": 4, "faults": slow}
        world = World(0, server, **schedule)
        world.slow_seconds = (80,)
        return world.play().complaint

    assert complaint() is None
    first = property(lambda controller: [controller._maintain, controller._save], lambda *_: None)
    monkeypatch.setattr("qarena.actors.task_controller.TaskController._duties", first, raising=False)
    assert "s late" in complaint()
