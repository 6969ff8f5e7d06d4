"""A task's scheduled evaluations. They run beside training, on a small share of a core."""

import time
from concurrent.futures import Future

from qarena.actors.background import Lane
from qarena.actors.failures import portable
from qarena.actors.job import TaskSettings
from qarena.actors.journal import Journal
from qarena.actors.pacing import rest_after
from qarena.actors.status import Evaluated
from qarena.arena.evaluation import evaluate, quick_games
from qarena.learning.task import Task
from qarena.store.errors import DataLost
from qarena.store.follower import Follower
from qarena.store.table import Table

_LEAST_REST_SECONDS = 2.0


class Evaluator:
    def __init__(
        self, task: Task, table: Table, settings: TaskSettings, share: float, lane: Lane, journal: Journal
    ) -> None:
        self._task, self._table, self._share, self._lane, self._journal = task, table, share, lane, journal
        self._every = settings.evaluate_every
        self._games = quick_games(task) if settings.evaluation_games is None else settings.evaluation_games
        self._running: Future[Evaluated] | None = None
        self._due: float | None = None
        self.latest: Evaluated | None = None
        if self._games:  # compiles while the workers do, before the task's clock starts; a fault will show again
            lane.submit(lambda: evaluate(task.agent(), 1))

    def tick(self, episodes: int, *, last: bool = False) -> bool:
        """Starts an evaluation if one is due. Returns whether the table with `episodes` needs none any more."""
        self._collect()
        if not self._games or not episodes or (self.latest and self.latest.episodes == episodes):
            return True
        self._due = self._due or time.monotonic() + (self._every or _LEAST_REST_SECONDS)
        if self._running is None and (last or time.monotonic() >= self._due):
            self._running = self._lane.submit(self._evaluate)
        return False

    def abandon(self) -> None:
        if self._running:
            self._running.cancel()
        self._running = None

    def _collect(self) -> None:
        if self._running and self._running.done():
            finished, self._running = self._running, None
            try:
                self.latest = finished.result()
            except DataLost:
                raise
            except Exception as error:  # training is worth more than its curve
                self._games = 0
                self._journal.warn(f"{self._task.name}: evaluation failed, and is now off: {portable(error)}")

    def _evaluate(self) -> Evaluated:
        began = time.thread_time()
        agent = self._task.agent()  # dropped afterwards: a replica kept between evaluations would cost more
        state = Follower(self._table, agent.table).catch_up()
        evaluation = evaluate(agent, self._games)  # always the same seed, so that the curve shows learning, not luck
        evaluated = Evaluated(
            episodes=state.tally.episodes,
            headline=evaluation.headline,
            measure=evaluation.measure,
            score=evaluation.score,
        )
        self._journal.record(
            "evaluation",
            task=self._task.name,
            seconds=state.seconds,
            **evaluated.to_json(),
            result=evaluation.to_json(),
        )
        cost = time.thread_time() - began
        self._due = time.monotonic() + (self._every or max(rest_after(cost, self._share), _LEAST_REST_SECONDS))
        return evaluated
