"""A run made from the store's own parts, which a test advances step by step: no Ray, no threads, no clock."""

import math

from qarena.learning.learner import Progress
from qarena.learning.task import Task, plan_task
from qarena.store.connection import connect, in_memory
from qarena.store.keeper import Keeper
from qarena.store.location import note_redis
from qarena.store.records import RunRecord
from qarena.store.runs import Runs
from qarena.store.table import Table
from qarena.store.writer import Writer


class StoredRun:
    def __init__(self, runs, game="tictactoe", redis=None, **plan):
        self.task = Task(plan_task(game, **plan))
        self.specs = {self.task.name: self.task.spec.model_dump_json()}
        self.folder = Runs(runs).folder("demo")
        self.folder.create({}, self.specs)
        self.checkpoints = self.folder.checkpoints(self.task.name)
        self.learner = self.task.learner([1], threads=1)
        self.start(redis)

    def start(self, redis=None):
        """From the last checkpoint, as a resume does."""
        server = connect(redis) if redis else in_memory()
        if redis:
            note_redis(self.folder, redis)
        self.lease = RunRecord(server, "demo").claim(self.folder.manifest.id, "session", lease_seconds=600)
        self.lease.describe({}, self.specs)
        self.keeper = Keeper(Table(server, "demo", self.task.name, self.task.schema), self.lease.epoch)
        self.keeper.restore(checkpoint := self.checkpoints.latest())
        if checkpoint:
            checkpoint.close()
        self.writer = Writer(self.keeper.table, self.keeper.issue("worker"), self.learner.table)
        self.writer.pull()

    def train(self, episodes):
        while episodes:
            tally = self.learner.train(self.writer.reserve(episodes), math.inf, Progress())
            self.writer.sync(tally)
            episodes -= tally.episodes
        return self

    def checkpoint(self):
        self.keeper.checkpoint(self.checkpoints, len(self.checkpoints.numbers()) + 1)
        return self
