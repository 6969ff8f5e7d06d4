"""A run made from the store's own parts, which a test advances step by step: no Ray, no threads, no clock."""

import math

from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.store.disk.runs import Runs
from qarena.store.location import note_redis
from qarena.store.redis.client import connect, in_memory
from qarena.store.redis.run_record import RunRecord
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from tests.store.helpers import Worker


class StoredRun:
    def __init__(self, runs, game="tictactoe", redis=None, **plan):
        self.task = Task(plan_task(game, **plan))
        self.specs = {self.task.name: self.task.spec.model_dump_json()}
        self.folder = Runs(runs).folder("demo")
        self.folder.create({}, self.specs)
        self.checkpoints = self.folder.checkpoints(self.task.name)
        self.learner = self.task.algorithm.learner([1], threads=1)
        self.start(redis)

    def start(self, redis=None):
        """From the last checkpoint, as a resume does."""
        server = connect(redis) if redis else in_memory()
        if redis:
            note_redis(self.folder, redis)
        self.lease = RunRecord(server, "demo").claim(self.folder.manifest.id, "session", lease_seconds=600)
        self.lease.describe({}, self.specs)
        self.manager = TableManager(Table(server, "demo", self.task.name, self.task.schema), self.lease.epoch)
        self.manager.restore(checkpoint := self.checkpoints.latest())
        if checkpoint:
            checkpoint.close()
        self.worker = Worker(self.manager, replica=self.learner.table)

    def train(self, episodes):
        while episodes:
            stats = self.learner.train(self.worker.reserve(episodes), math.inf, Progress())
            self.worker.commit(stats)
            episodes -= stats.episodes
        return self

    def checkpoint(self):
        self.manager.checkpoint(self.checkpoints, len(self.checkpoints.numbers()) + 1)
        return self
