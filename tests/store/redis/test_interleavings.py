"""Workers, readers and the coordinator run as threads, and a seeded scheduler picks who sends the next command.

It also drops replies, so that commands are sent twice, delivers old commands again much later, and kills workers
and the coordinator between any two commands.
"""

import random
import threading
from collections import Counter

import numpy as np
import pytest

from qarena.store.errors import Fenced
from qarena.store.redis import round_scripts, scripts
from qarena.store.redis.client import RedisClient
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.names import table_key
from qarena.store.redis.point_reader import PointReader
from qarena.store.redis.table import Batch, Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.train_stats import TrainStats
from tests.store.helpers import (
    SCHEMA,
    DictTable,
    Worker,
    as_dict,
    merged_by_hand,
    new_manager,
    random_changes,
    read_all,
    segment_keys,
)

LIMIT = 36
ALL_KEYS = np.arange(64, dtype=np.uint64)


class Killed(Exception):
    pass


class Scheduler:
    """Lets one thread run at a time."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.turns = {}
        self.errors = []

    def run(self, parts):
        threads = [threading.Thread(target=self._play, args=[part], daemon=True) for part in parts]
        # Unequal speeds let one party lap another.
        self.turns = {thread: (threading.Semaphore(0), self.random.choice([1, 3, 10])) for thread in threads}
        for thread in threads:
            thread.start()
        self._pass_on()
        for thread in threads:
            thread.join()
        if self.errors:
            raise self.errors[0]

    def pause(self):
        self._pass_on()
        self.turns[threading.current_thread()][0].acquire()

    def _play(self, part):
        self.turns[threading.current_thread()][0].acquire()
        try:
            part()
        except BaseException as error:
            self.errors.append(error)
        del self.turns[threading.current_thread()]
        self._pass_on()

    def _pass_on(self):
        if self.turns:
            turns, speeds = zip(*self.turns.values(), strict=True)
            self.random.choices(turns, speeds)[0].release()


class FaultyServer(RedisClient):
    def __init__(self, world, mortality=0.0):
        super().__init__(world.server.client, "faulty")
        self.world, self.mortality = world, mortality

    def _patiently(self, action):
        chance = self.world.random.random
        while True:
            self.world.scheduler.pause()
            if chance() < self.mortality:
                raise Killed
            reply = action()
            self.world.note_commits()
            if chance() > 0.1:
                return reply

    def script(self, source, keys, *args):
        world = self.world
        if source in (
            round_scripts.PUBLISH,
            round_scripts.CLAIM,
            round_scripts.FINISH,
            scripts.REPLACE_TOKENS,
            scripts.COMPACT,
            scripts.TRIM,
        ):
            if world.sent and world.random.random() < 0.2:
                world.server.script(*world.random.choice(world.sent))
                world.note_commits()
            reply = super().script(source, keys, *args)
            world.sent.append((source, keys, *args))
            return reply
        return super().script(source, keys, *args)


class World:
    def __init__(self, server, seed):
        self.server, self.scheduler = server, Scheduler(seed)
        self.random = self.scheduler.random
        self.manager = new_manager(server)
        self.manager.set_limit(LIMIT)
        self.table = self.manager.table
        self.model, self.history, self.stats = DictTable(), {0: {}}, TrainStats()
        self.head, self.rounds, self.sealed = 0, 0, []
        self.attempts, self.sent, self.seen = {}, [], Counter()

    def note_commits(self):
        """The oracle. After each command it applies to the model whatever was published directly or has been merged."""
        state = self.table.state()
        if state.merged_rounds > self.rounds:
            self.rounds += 1
            self.seen["rounds of several"] += len(self.sealed) > 1
            self._commit(merged_by_hand(self.attempts[name][0] for name in self.sealed), self.sealed, state.head)
        elif state.head > self.head:
            [entry] = self.table.view(state.generation, self.head).entries
            self._commit(self.attempts[entry.name][0], [entry.name], state.head)
        sealed = self.server.call("LRANGE", table_key("demo", "game", "sealed"), 0, -1)
        self.sealed = [Batch.unpack(manifest, ()).name for manifest in sealed]
        assert (state.stats.episodes, state.stats.moves, +state.stats.counts) == (
            self.stats.episodes,
            self.stats.moves,
            +self.stats.counts,
        )

    def _commit(self, changes, names, head):
        self.model.apply(changes)
        self.head, self.history[head] = head, dict(self.model.rows)
        self.stats = sum((self.attempts.pop(name)[1] for name in names), self.stats)

    def faulty_table(self, mortality=0.0):
        return Table(FaultyServer(self, mortality), "demo", "game", SCHEMA)

    def going(self):
        return self.stats.episodes < LIMIT and not self.scheduler.errors

    def work(self, name):
        while self.going():
            try:
                self.live(self.manager.issue(name))
            except (Killed, Fenced) as ending:
                self.seen[type(ending).__name__] += 1

    def live(self, token):
        worker, sequence = Worker(None, table=self.faulty_table(mortality=0.01), token=token), 0
        while self.going():
            sequence += 1
            grant = worker.writer.reserve(worker.episodes + self.random.randint(1, 3))
            episodes = min(grant.episodes - worker.episodes, 3)
            changes = random_changes(self.random.getrandbits(32), count=20 if episodes else 0)
            stats = TrainStats(episodes, len(changes), Counter(score=sequence * episodes))
            self.attempts[f"{token}:{sequence}"] = changes, stats
            worker.replica.learn(changes)
            worker.publish(stats, None if grant.alone or self.random.random() < 0.1 else grant.open_round)
            for _ in range(self.random.randint(0, 3)):
                worker.writer.merge_part(self.random.choice([0, None]), self.random.randrange(3))
            state = worker.rebase()
            if not worker.steps.unmerged_episodes:
                assert worker.replica.rows == self.history[state.head]

    def coordinate(self):
        epoch = 1
        while self.going():
            epoch += 1
            manager = TableManager(self.faulty_table(mortality=0.005), epoch, grace_seconds=0)
            self.manager = TableManager(self.table, epoch, grace_seconds=0)
            self.manager.take_over()
            try:
                manager.take_over()
                while self.going():
                    self.random.choice([manager.maintain, manager.compact, manager.compact])()
                    if self.random.random() < 0.3:
                        manager.revoke(self.random.choice("abc"))
            except Killed:
                self.seen["coordinator killed"] += 1

    def follow(self):
        reader = DictTable()
        log_reader = LogReader(self.faulty_table(), reader)
        while self.going():
            state = log_reader.catch_up()
            assert reader.rows == self.history[state.head]
            behind = self.random.choice([0, 0, 0, 8])  # Now and then it dozes until it has fallen off the log.
            while self.going() and self.head < state.head + behind:
                self.scheduler.pause()
        self.seen["reloads"] += log_reader.loads - 1

    def look_up(self):
        reader = PointReader(self.faulty_table())
        while self.going():
            keys = np.array(sorted(self.random.sample(range(70), 5)), np.uint64)
            rows, state = reader.lookup(keys)
            table = self.history[state.head]
            assert as_dict(rows) == {key: table[key] for key in keys.tolist() if key in table}


def simulate(server, seed, monkeypatch):
    # A log cap of a few entries makes slow readers fall off the log.
    monkeypatch.setattr("qarena.store.redis.table._LEAST_LOG_BYTES", 1)
    monkeypatch.setattr("qarena.store.redis.table_manager._SWEEP_SECONDS", 0)
    monkeypatch.setattr("qarena.store.redis.table_manager._AUDIT_SECONDS", 0)
    server.call("FLUSHALL")
    world = World(server, seed)
    workers = [lambda name=name: world.work(name) for name in "abc"]
    world.scheduler.run([*workers, world.coordinate, world.follow, world.look_up])

    assert world.table.state().stats.episodes == LIMIT
    assert read_all(world.table) == world.model.rows == as_dict(PointReader(world.table).lookup(ALL_KEYS)[0])
    world.manager.revoke_all()
    world.manager.merge_remaining()
    world.manager.compact()
    with monkeypatch.context() as later:  # a reader last seen loading keeps its snapshot until it is forgotten
        later.setattr("qarena.store.redis.garbage._READER_SILENCE_MS", -1)
        world.manager.maintain()
    state = world.table.state()
    listed = world.table.view().batches + world.table.view(state.generation, state.trimmed).entries
    assert set(segment_keys(world.table)) == {key for batch in listed for key in world.table.keys(batch)}
    return world.seen


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 100), marks=pytest.mark.slow)])
def test_every_reader_at_one_position_holds_the_same_table_and_counts_are_exact(server, seeds, monkeypatch):
    if server.address == "memory":  # several times slower
        seeds = seeds[: len(seeds) // 2]
    seen = sum((simulate(server, seed, monkeypatch) for seed in seeds), Counter())
    assert seen["Killed"] and seen["Fenced"] and seen["reloads"] and seen["rounds of several"]
