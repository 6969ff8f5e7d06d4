"""What earlier releases stored must open for ever. Add a sample with each new version, and never rewrite one."""

from collections import Counter
from pathlib import Path

import msgpack
import numpy as np

from qarena.store.disk.runs import Manifest, Runs
from qarena.store.redis.point_reader import PointReader
from qarena.store.redis.run_record import RecordState, RunRecord
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.rows import Column
from qarena.store.train_stats import TrainStats
from tests.store.helpers import SCHEMA, as_dict, read_all

SAMPLES = Path(__file__).parent / "samples"
ROWS = {0: (0.875, 3, 9, 5), 7: (0.5, 1, 4, 1), 2**64 - 1: (2.0, 2**40, 8, -7)}
KEYS = np.array(list(ROWS), np.uint64)
STATS = TrainStats(3, 6, Counter(score=12))


def test_a_run_folder_of_format_2():
    folder = Runs(SAMPLES).find("format-2")
    assert (folder.read("run")["format"], folder.manifest.tasks) == (2, ("game",))
    assert (
        [line["episodes"] for line in folder.metrics()] == [line["episodes"] for line in folder.curves()] == [1, 2, 3]
    )


def test_a_run_folder_of_format_1():
    folder = Runs(SAMPLES).find("format-1")
    assert folder.manifest == Manifest("0123456789abcdef", "format-1", {"seed": 1}, ("game",))
    assert (folder.task_spec("game"), folder.metrics()) == ('{"name": "game"}', [{"episodes": 3}])
    with folder.checkpoints("game").open(folder.champion("game")) as checkpoint:
        assert (checkpoint.schema, checkpoint.stats, checkpoint.notes) == (SCHEMA, STATS, {"champion": 1})
        assert as_dict(checkpoint.lookup(KEYS)) == ROWS


def load_keys(server, name):
    for key, value in msgpack.unpackb((SAMPLES / name).read_bytes()).items():
        if isinstance(value, dict):
            server.client.hset(key, mapping=value)
        elif isinstance(value, list):
            server.client.rpush(key, *value)
        else:
            server.client.set(key, value)


def test_redis_keys_of_layout_2(server):
    """They hold a snapshot, a merged round, a sealed round with a claimed part, and an open round."""
    load_keys(server, "redis-2.msgpack")
    table = Table(server, "format-2", "game", (Column("weight", "<f4", "blend", approximate=True),))

    def read():
        rows, state = PointReader(table).lookup(np.uint64([3, 200, 70_000]))
        return rows.columns["weight"].tolist(), state.stats

    assert read() == ([4, 4, 3], TrainStats(3, 30))
    manager = TableManager(table, epoch=2)
    assert manager.take_over()
    manager.revoke_all()
    manager.merge_remaining()
    assert read() == ([16, 12, 43], TrainStats(6, 60))


def test_redis_keys_of_layout_1(server):
    load_keys(server, "redis-1.msgpack")
    server.client.hset("qarena:{format-1/}:record", "expires", 0)  # whatever this machine's clock says
    standing = RecordState("0123456789abcdef", False, {"seed": 1}, {"state": "finished"}, ("game",))
    assert RunRecord(server, "format-1").read() == standing
    table = Table(server, "format-1", "game", SCHEMA)
    rows, state = PointReader(table).lookup(KEYS)
    assert (read_all(table), as_dict(rows), state.stats) == (ROWS, ROWS, STATS)
