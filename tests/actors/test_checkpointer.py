from concurrent.futures import Future
from types import SimpleNamespace

from qarena.actors.checkpointer import Checkpointer
from qarena.actors.event_log import EventLog
from qarena.actors.pacing import Throttle
from qarena.actors.rater import Rater
from qarena.runs.job import RunSettings
from qarena.store.disk.runs import Runs
from tests.actors.helpers import FakeClock
from tests.store.helpers import Worker, random_changes


def test_the_first_checkpoint_comes_early_and_the_others_by_the_period_if_there_is_news(manager, checkpoints):
    clock = FakeClock()
    checkpointer = Checkpointer(manager, checkpoints, RunSettings(seed=0, checkpoint_every=60), EventLog(), clock)
    Worker(manager).sync(random_changes(1), episodes=5)

    def due_after(seconds, episodes):
        clock.now += seconds
        return checkpointer.is_due(episodes)

    assert not due_after(500, 5)
    checkpointer.start()
    assert [due_after(9, 5), due_after(1, 0), due_after(0, 5)] == [False, False, True]
    checkpointer.save({}, list)
    checkpointer.start()
    assert [due_after(59, 6), due_after(1, 5), due_after(0, 6)] == [False, False, True]


def test_old_checkpoints_are_deleted_unless_they_are_spared(manager, checkpoints):
    events = EventLog()
    checkpointer = Checkpointer(manager, checkpoints, RunSettings(seed=0, keep_checkpoints=2), events, FakeClock())
    for _ in range(5):
        checkpointer.save({}, lambda: [2])
    assert checkpointer.kept == checkpoints.numbers() == [2, 4, 5]
    assert [line["checkpoint"] for line in events.take_lines()] == [1, 2, 3, 4, 5]


def test_a_slow_rating_never_leaves_more_than_two_extra_checkpoints(manager, checkpoints, tmp_path, monkeypatch):
    checkpointer = Checkpointer(manager, checkpoints, RunSettings(seed=0, keep_checkpoints=2), EventLog(), FakeClock())
    never_ends = SimpleNamespace(submit=lambda work: Future())
    rater = Rater(SimpleNamespace(name="game"), Runs(tmp_path).folder("demo"), 0, Throttle(1), never_ends, EventLog())
    rater.state = {"champion": 1}
    counts, write = [], checkpoints.write

    def counted_write(*arguments, **options):
        rows = write(*arguments, **options)
        counts.append(len(checkpoints.numbers()))
        return rows

    monkeypatch.setattr(checkpoints, "write", counted_write)
    for number in range(1, 10):
        checkpointer.save({}, lambda: rater.needed)
        if number >= 4:
            rater.tick(checkpointer.kept)
    assert (max(counts), checkpoints.numbers()) == (4, [1, 4, 8, 9])
