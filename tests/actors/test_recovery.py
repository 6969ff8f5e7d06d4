import pytest

from qarena.actors.event_log import EventLog
from qarena.actors.recovery import load_table
from qarena.store.errors import Fenced
from qarena.store.redis.table_manager import TableManager
from tests.store.helpers import Worker, random_changes


@pytest.fixture
def worker(manager, checkpoints):
    """It has 3 episodes in a checkpoint, 2 more in the log, and 1 in a round that is not merged."""
    worker = Worker(manager)
    worker.sync(random_changes(1), episodes=3)
    manager.checkpoint(checkpoints, 1)
    worker.sync(random_changes(2), episodes=2)
    worker.hand_in(random_changes(3), for_round=1)
    return worker


def load(manager, checkpoints, generation):
    events = EventLog()
    saved = load_table(TableManager(manager.table, epoch=2), checkpoints, events, generation, last_episodes=5)
    return saved, manager.table.state().stats.episodes, [warning.partition(",")[0] for warning in events.warnings]


def test_it_goes_on_from_a_redis_that_still_holds_the_table_and_revokes_its_workers(manager, checkpoints, worker):
    assert load(manager, checkpoints, manager.table.state().generation) == (3, 6, [])
    with pytest.raises(Fenced):
        worker.reserve(1)


@pytest.mark.usefixtures("worker")
@pytest.mark.parametrize("generation", [None, "another"])
def test_otherwise_it_restores_the_checkpoint_and_says_so(manager, checkpoints, generation):
    assert load(manager, checkpoints, generation) == (3, 3, ["game was restored from checkpoint 1"])
