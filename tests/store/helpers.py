"""A table in a dictionary: a second implementation of the merge rules, one row at a time."""

import math
from typing import NamedTuple

import numpy as np

from qarena.store.merging import compact
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.replica_sync import ReplicaSync
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.rows import Column, Rows, concatenate, empty_rows
from qarena.store.segments import exact_change_layout
from qarena.store.train_stats import TrainStats

SCHEMA = (
    Column("value", "<f4", "blend", initial=0.5),
    Column("visits", "<i8", "add"),
    Column("shortest", "<i2", "min", initial=1000),
    Column("bound", "<i4", "max", initial=-7),
)
CHANGE_COLUMNS = ("value.keep", "value", "visits", "shortest", "bound")


def random_changes(seed, count=20, span=64, keys=None):
    random = np.random.default_rng(seed)
    if keys is None:
        keys = np.unique(random.integers(0, span, count, dtype=np.uint64))
    columns = {
        name: (random.random(len(keys)) if dtype.kind == "f" else random.integers(1, 100, len(keys))).astype(dtype)
        for name, dtype in exact_change_layout(SCHEMA)
    }
    return Rows(np.asarray(keys, np.uint64), columns)


def by_row(changes):
    return zip(changes.keys.tolist(), *(changes.columns[name] for name in CHANGE_COLUMNS), strict=True)


def merged_by_hand(contributions):
    """A round's one change, worked out row by row from the formula."""
    by_key = {}
    for key, *change in (row for changes in contributions for row in by_row(changes)):
        by_key.setdefault(key, []).append([number.item() for number in change])
    rows = []
    for key in sorted(by_key):
        keeps, offsets, visits, shortest, bound = zip(*by_key[key], strict=True)
        share = (1 - math.prod(keeps)) / sum(1 - keep for keep in keeps) if min(keeps) < 1 else 1
        rows.append((math.prod(keeps), sum(offsets) * share, sum(visits), min(shortest), max(bound)))
    types = dict(exact_change_layout(SCHEMA))
    columns = {name: np.array([row[at] for row in rows], types[name]) for at, name in enumerate(CHANGE_COLUMNS)}
    return Rows(np.array(sorted(by_key), np.uint64), columns)


def rows_after(schema, *entries):
    return concatenate([empty_rows(schema), *compact(schema, iter(()), [iter([entry]) for entry in entries])])


class DictChanges(NamedTuple):
    changes: Rows
    before: dict

    def rows(self):
        return self.changes


class DictTable:
    def __init__(self):
        self.rows, self.uncut = {}, None

    def clear(self):
        self.rows = {}

    def load(self, rows):
        columns = [rows.columns[column.name] for column in SCHEMA]
        self.rows.update(zip(rows.keys.tolist(), zip(*columns, strict=True), strict=True))

    def apply(self, changes):
        for key, keep, offset, visits, shortest, bound in by_row(changes):
            old = self.rows.get(key, (np.float32(0.5), 0, 1000, -7))
            self.rows[key] = (keep * old[0] + offset, old[1] + visits, min(old[2], shortest), max(old[3], bound))

    def learn(self, changes):
        assert not (self.uncut and self.uncut.changes)
        self.uncut = DictChanges(changes, dict(self.rows))
        self.apply(changes)

    def cut(self):
        changes, self.uncut = self.uncut or DictChanges(random_changes(0, count=0), dict(self.rows)), None
        return changes

    def undo(self, changes):
        self.rows = dict(changes.before)

    def redo(self, changes):
        self.learn(changes.changes)

    def apply_beside_play(self, merged, own):
        return False


def as_dict(rows):
    table = DictTable()
    table.load(rows)
    return table.rows


def read_all(table):
    reader = DictTable()
    LogReader(table, reader).catch_up()
    return reader.rows


class Worker:
    def __init__(self, manager, name="worker", table=None, replica=None, token=None):
        self.replica = DictTable() if replica is None else replica
        self.steps = ReplicaSync(table or manager.table, token or manager.issue(name), self.replica)
        self.writer, self.log_reader = self.steps.writer, self.steps.log_reader
        self.log_reader.catch_up()
        self.episodes = 0

    def reserve(self, episodes):
        return self.writer.reserve(self.episodes + episodes).episodes - self.episodes

    def publish(self, stats, for_round=None, leaving=False, may_hold=False):
        self.steps.publish(self.steps.cut(stats, for_round, may_hold), leaving)
        self.episodes += stats.episodes

    def hand_in(self, changes, for_round, episodes=1, leaving=False):
        self.replica.learn(changes)
        self.publish(TrainStats(self.reserve(episodes), moves=len(changes)), for_round, leaving)

    def rebase(self):
        return self.steps.rebase(self.steps.download())

    def sync(self, changes, episodes=1):
        """Straight into the log, as a lone worker does."""
        self.hand_in(changes, None, episodes)
        return self.rebase()

    def commit(self, stats):
        self.publish(stats)
        return self.rebase()


def new_manager(server, run="demo", task="game", grace_seconds=0):
    manager = TableManager(Table(server, run, task, SCHEMA), epoch=1, grace_seconds=grace_seconds)
    manager.restore(None)
    return manager


def segment_keys(table):
    return table.server.scan(f"{table.prefix}*")
