"""A table in a dictionary: a second implementation of the merge rules, one row at a time."""

import numpy as np

from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.redis.writer import Writer
from qarena.store.rows import Column, Rows
from qarena.store.segments import change_layout
from qarena.store.train_stats import TrainStats

SCHEMA = (
    Column("value", "<f4", "blend", initial=0.5),
    Column("visits", "<i8", "add"),
    Column("shortest", "<i2", "min", initial=1000),
    Column("bound", "<i4", "max", initial=-7),
)


def random_changes(seed, count=20, span=64, keys=None):
    random = np.random.default_rng(seed)
    if keys is None:
        keys = np.unique(random.integers(0, span, count, dtype=np.uint64))
    columns = {
        name: (random.random(len(keys)) if dtype.kind == "f" else random.integers(1, 100, len(keys))).astype(dtype)
        for name, dtype in change_layout(SCHEMA)
    }
    return Rows(np.asarray(keys, np.uint64), columns)


class DictTable:
    def __init__(self):
        self.rows = {}
        self.unsynced = random_changes(0, count=0)

    def clear(self):
        self.rows = {}

    def load(self, rows):
        columns = [rows.columns[column.name] for column in SCHEMA]
        self.rows.update(zip(rows.keys.tolist(), zip(*columns, strict=True), strict=True))

    def apply(self, changes):
        names = ("value.keep", "value", "visits", "shortest", "bound")
        for key, keep, offset, visits, shortest, bound in zip(
            changes.keys.tolist(), *(changes.columns[name] for name in names), strict=True
        ):
            old = self.rows.get(key, (np.float32(0.5), 0, 1000, -7))
            self.rows[key] = (keep * old[0] + offset, old[1] + visits, min(old[2], shortest), max(old[3], bound))

    def take_changes(self):
        changes, self.unsynced = self.unsynced, random_changes(0, count=0)
        return changes


def as_dict(rows):
    table = DictTable()
    table.load(rows)
    return table.rows


def read_all(table):
    reader = DictTable()
    LogReader(table, reader).catch_up()
    return reader.rows


class Worker:
    def __init__(self, manager, name="worker", table=None):
        self.replica = DictTable()
        self.writer = Writer(table or manager.table, manager.issue(name), self.replica)
        self.writer.pull()

    def sync(self, changes, episodes=1):
        self.replica.unsynced = changes
        return self.writer.sync(TrainStats(self.writer.reserve(episodes), moves=len(changes)))


def new_manager(server, run="demo", task="game", grace_seconds=0):
    manager = TableManager(Table(server, run, task, SCHEMA), epoch=1, grace_seconds=grace_seconds)
    manager.restore(None)
    return manager


def segment_keys(table):
    return table.server.scan(f"{table.prefix}*")
