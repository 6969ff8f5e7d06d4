"""A real Redis that freezes, loses replies, fills up or forgets."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from qarena.store.errors import DataLost, Fenced, StorageFull, Unreachable
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.train_stats import TrainStats
from tests.store.helpers import SCHEMA, DictTable, Worker, new_manager, random_changes, read_all


class ReplyDropper:
    """A proxy that hangs up instead of passing on every fifth reply, after the command has taken effect."""

    def __init__(self, port):
        self.port, self.dropping, self.replies = port, False, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                server = socket.create_connection(("127.0.0.1", self.port))
                threading.Thread(target=self._pass, args=(client, server, False), daemon=True).start()
                threading.Thread(target=self._pass, args=(server, client, True), daemon=True).start()

    def _pass(self, source, sink, is_reply):
        with suppress(OSError), source:
            while data := source.recv(2**20):
                self.replies += is_reply and self.dropping
                if is_reply and self.dropping and self.replies % 5 == 0:
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def test_dropped_replies_apply_nothing_twice(redis_server):
    proxy = ReplyDropper(redis_server.port)
    with proxy.listener:
        server = connect(proxy.url)
        proxy.dropping = True
        manager, expected = new_manager(server), DictTable()
        worker = Worker(manager)
        for seed in range(8):
            expected.apply(random_changes(seed))
            worker.sync(random_changes(seed))
            state = manager.maintain()
        assert (state.head, state.stats.episodes) == (8, 8)
        assert worker.replica.rows == read_all(manager.table) == expected.rows
        assert proxy.replies > 50


@pytest.mark.parametrize("seconds", [1, pytest.param(10, marks=pytest.mark.slow)])
def test_a_worker_waits_through_a_frozen_redis_and_commits_once(redis_server, seconds):
    manager = new_manager(connect(redis_server.url))
    impatient = connect(redis_server.url, timeout=seconds / 3)
    worker = Worker(manager, table=Table(impatient, "demo", "game", SCHEMA))
    with ThreadPoolExecutor(1) as pool:
        with redis_server.frozen():
            syncing = pool.submit(worker.commit, TrainStats(3, 30))  # its first command is the one that commits
            time.sleep(seconds)
            assert not syncing.done()
        assert syncing.result().stats == TrainStats(3, 30)
    assert worker.sync(random_changes(1)).stats.episodes == 4


def test_patience_ends_with_an_error_that_names_the_server(redis_server):
    manager = new_manager(connect(redis_server.url, patience=0.1))
    redis_server.kill()
    with pytest.raises(Unreachable, match=str(redis_server.port)):
        manager.table.state()


@pytest.mark.parametrize("old_dump", [False, True])
def test_a_restarted_redis_is_noticed_and_restored(redis_server, checkpoints, old_dump):
    server = connect(redis_server.url)
    manager = new_manager(server)
    worker = Worker(manager)
    worker.sync(random_changes(1))
    if old_dump:
        server.call("SAVE")
    worker.sync(random_changes(2))
    manager.checkpoint(checkpoints, 1)
    saved = dict(worker.replica.rows)
    worker.sync(random_changes(3))

    redis_server.restart()
    with pytest.raises(DataLost):
        worker.sync(random_changes(4))
    with pytest.raises(DataLost):
        manager.maintain()
    with checkpoints.latest() as checkpoint:
        manager.restore(checkpoint)

    with pytest.raises(Fenced):
        worker.publish(TrainStats(1), leaving=True)
    assert read_all(manager.table) == saved and manager.maintain().stats.episodes == 2


@contextmanager
def forgotten(server):
    """What is written meanwhile is lost, as in a failover to a replica that lags."""
    for key in server.scan("*"):
        server.call("COPY", key, key, "DB", 1)
    yield
    server.call("SWAPDB", 0, 1)


@pytest.mark.parametrize(
    "change", [lambda manager: manager.set_limit(5), lambda manager: manager.revoke("worker"), TableManager.compact]
)
def test_a_failover_that_loses_only_a_change_of_the_coordinator_is_noticed(redis_server, change):
    manager = new_manager(connect(redis_server.url), grace_seconds=600)
    Worker(manager).sync(random_changes(1))
    with forgotten(manager.table.server):
        change(manager)
    with pytest.raises(DataLost):
        manager.keep_time()


def test_a_snapshot_of_a_log_that_a_failover_has_rewritten_is_refused(redis_server):
    manager = new_manager(connect(redis_server.url))
    first, second = Worker(manager, "first"), Worker(manager, "second")
    with forgotten(manager.table.server):
        first.sync(random_changes(1))
        view = manager._view()
        segments = {key: manager.table.server.call("GET", key) for key in manager.table.keys(view.entries[0])}
    manager.table.server.pipeline([("SET", *pair) for pair in segments.items()])  # They had been read by then.
    second.sync(random_changes(2))
    with pytest.raises(DataLost):
        manager._compact(view)


def test_a_session_gets_its_lease_back_from_one_that_a_failover_has_revived(redis_server):
    record = RunRecord(connect(redis_server.url), "demo")
    first = record.claim("id", "first", lease_seconds=600)
    with forgotten(record.server):
        first.release({})
        second = record.claim("id", "second")
    assert record.claim("id", "second", lost_epoch=second.epoch).epoch >= second.epoch
    with pytest.raises(Fenced):
        first.beat({})


def test_a_late_copy_of_a_revocation_spares_the_replacement(redis_server, monkeypatch):
    manager, sent = new_manager(connect(redis_server.url)), []
    script = manager.table.server.script
    monkeypatch.setattr(manager.table.server, "script", lambda *call: sent.append(call) or script(*call))
    manager.revoke("worker")
    replacement = Worker(manager)
    script(*sent[0])
    assert replacement.sync(random_changes(1)).stats.episodes == 1


def test_a_late_copy_of_a_claim_does_not_fence_the_coordinator(redis_server, monkeypatch):
    record, sent = RunRecord(connect(redis_server.url), "demo"), []
    script = record.server.script
    monkeypatch.setattr(record.server, "script", lambda *call: sent.append(call) or script(*call))
    record.claim("id", "session")
    launchers_claim = sent[-1]
    lease = record.claim("id", "session")
    script(*launchers_claim)
    assert not lease.beat({}).stop


def test_a_full_redis_refuses_clearly_and_still_gives_a_checkpoint(redis_server, checkpoints):
    server = connect(redis_server.url)
    lease = RunRecord(server, "demo").claim("id", "session")
    manager = TableManager(Table(server, "demo", "game", SCHEMA), lease.epoch)
    manager.restore(None)
    worker = Worker(manager)
    worker.sync(random_changes(1))
    committed = dict(worker.replica.rows)

    server.call("CONFIG SET", "maxmemory", 1)
    for action in (lambda: worker.writer.reserve(1), manager.compact, lambda: manager.issue("other")):
        with pytest.raises(StorageFull, match="maxmemory") as raised:
            action()
        assert len(str(raised.value)) < 200
    manager.checkpoint(checkpoints, 1)
    assert read_all(manager.table) == committed
    lease.release({"state": "failed"})
    assert lease.record.read().status == {"state": "failed"}

    server.call("CONFIG SET", "maxmemory", 0)
    with checkpoints.latest() as checkpoint:
        manager.restore(checkpoint)
    assert Worker(manager).sync(random_changes(2)).stats.episodes == 2


def test_a_redis_that_cannot_save_says_so(redis_server):
    server = connect(redis_server.url)
    worker = Worker(new_manager(server))
    (redis_server.folder / "dump.rdb").mkdir()
    server.call("CONFIG SET", "save", "3600 1")
    server.call("BGSAVE")
    while server.node_info()[0]["rdb_last_bgsave_status"] == "ok":
        time.sleep(0.01)
    with pytest.raises(StorageFull, match="cannot save"):
        worker.sync(random_changes(1))
