"""A task's scheduled evaluations. They run beside training, on a small share of a core."""

import math
import time

from qarena.actors.event_log import EventLog
from qarena.actors.executors import BackgroundJob, SerialExecutor
from qarena.actors.failures import as_qarena_error, traceback_of
from qarena.actors.pacing import rest_after
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.evaluation import evaluate, quick_games
from qarena.runs.job import TaskSettings
from qarena.runs.status import Evaluated
from qarena.store.errors import DataLost
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table

_LEAST_REST_SECONDS = 2.0


class Evaluator:
    def __init__(
        self, task: Task, table: Table, settings: TaskSettings, share: float, executor: SerialExecutor, events: EventLog
    ) -> None:
        self._task, self._table, self._share, self._events = task, table, share, events
        self._every = settings.evaluate_every or (math.inf if settings.evaluate_every_episodes else None)
        self._games = quick_games(task) if settings.evaluation_games is None else settings.evaluation_games
        self._job = BackgroundJob(executor)
        self._due: float | None = None
        self.latest: Evaluated | None = None
        if self._games:  # This compiles before the task's clock starts. Any error will come again in `tick`.
            executor.submit(lambda: evaluate(Agent(task), 1))

    def tick(self, episodes: int, *, at_once: bool = False) -> bool:
        """Starts an evaluation if one is due. Returns whether the table with `episodes` needs none any more."""
        self._collect()
        if not self._games or not episodes or (self.latest and self.latest.episodes == episodes):
            return True
        self._due = self._due or time.monotonic() + (self._every or _LEAST_REST_SECONDS)
        if not self._job.running and (at_once or time.monotonic() >= self._due):
            self._job.start(self._evaluate)
        return False

    def abandon(self) -> None:
        self._job.cancel()

    def _collect(self) -> None:
        try:
            self.latest = self._job.collect() or self.latest
        except DataLost:
            raise
        except Exception as error:  # Training goes on without its curve.
            self._games = 0
            self._events.warn(
                f"{self._task.name}: evaluation failed, and is now off: {as_qarena_error(error)}", traceback_of(error)
            )

    def _evaluate(self) -> Evaluated:
        began = time.thread_time()
        agent = Agent(self._task)  # Loading it anew costs less than keeping a replica up to date between evaluations.
        state = LogReader(self._table, agent.table).catch_up()
        evaluation = evaluate(agent, self._games)  # The seed is fixed, so that the curve shows learning and not luck.
        evaluated = Evaluated(
            episodes=state.stats.episodes,
            headline=evaluation.headline,
            measure=evaluation.measure,
            score=evaluation.score,
        )
        self._events.record(
            "evaluation",
            task=self._task.name,
            seconds=state.seconds,
            **evaluated.to_json(),
            result=evaluation.to_json(),
        )
        cost = time.thread_time() - began
        self._due = time.monotonic() + (self._every or max(rest_after(cost, self._share), _LEAST_REST_SECONDS))
        return evaluated
