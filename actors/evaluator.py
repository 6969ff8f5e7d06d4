"""A task's scheduled evaluations. They run beside training, on a small share of a core."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from qarena.actors.event_log import EventLog
from qarena.actors.executors import BackgroundJob, SerialExecutor
from qarena.actors.failures import as_qarena_error, traceback_of
from qarena.actors.pacing import rest_after
from qarena.core import activity
from qarena.core.intervals import Interval
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.players import Player
from qarena.play.progress import Allowance, Assessment, ProgressMeter, progress_meter
from qarena.play.referee import Evaluation
from qarena.play.stopwatch import OutOfTime, Stopwatch
from qarena.runs.job import TaskSettings
from qarena.runs.opponents import opponents_for
from qarena.runs.status import Evaluated
from qarena.store.errors import DataLost
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table, TableState

_LEAST_REST_SECONDS = 2.0
_GROWTH = 0.2
"""An evaluation takes the share of this part of the training so far, so they grow longer and rarer."""
_SECONDS, _LAST_SECONDS = (0.1, 10.0), (1.0, 2.5)
"""The range of an evaluation's processor time. The user waits for the last one, and goes by it."""
_COUNTED_SECONDS, _LAST_COUNTED_SECONDS, _COUNTED_WEIGHT = 0.2, 1.0, 0.25
"""Evaluations at exact counts are repeatable, unless the rules take four times as long as most."""
_WARM_UP_SECONDS = 6.0
_GRACE_SECONDS = 2.0
"""A game is given up once its evaluation has taken twice its time, and this much more."""


def compile_evaluations(task: Task, opponents: Sequence[Player] = ()) -> None:
    allowance = Allowance(Stopwatch(task.rules, limit=_WARM_UP_SECONDS), 0, games=1)
    progress_meter(task.rules, opponents).assess(Agent(task), 1, allowance)


class Evaluator:
    def __init__(
        self, task: Task, table: Table, settings: TaskSettings, share: float, executor: SerialExecutor, events: EventLog
    ) -> None:
        self._task, self._table, self._settings, self._share, self._events = task, table, settings, share, events
        self._every = settings.evaluate_every or (math.inf if settings.evaluate_every_episodes else None)
        self._on = settings.evaluation_games != 0
        self._executor, self._job = executor, BackgroundJob(executor)
        self._meter: ProgressMeter | None = None
        self._interim: Stopwatch | None = None
        """That of an evaluation which the last one need not wait for."""
        self._due: float | None = None
        self._given_up_at = 0
        self.latest: Evaluated | None = None
        self._warmed = self._resuming = False

    def warm_up(self) -> None:
        """Compiles what evaluations need, once. Any error will come again in `tick`."""
        if self._on and not self._warmed:
            self._warmed = True
            self._executor.submit(lambda: compile_evaluations(self._task, self._opponents))

    def resume(self, episodes: int) -> None:
        """Goes on from the latest evaluation, if it was of the table with `episodes`."""
        if self._on and self.latest and self.latest.episodes == episodes and not (self._meter or self._job.running):
            self._resuming = True
            self._job.start(partial(self._resume, self.latest))

    @property
    def needs_table_unchanged(self) -> bool:
        """Later tables are rated against the one that `resume` is reading, so it must be the one that was evaluated."""
        return self._resuming and self._job.running

    def tick(self, episodes: int, *, at_once: bool = False, last: bool = False) -> bool:
        """Starts an evaluation if one is due. Returns whether the table with `episodes` needs none any more."""
        self._collect()
        if not self._on or episodes in (0, self._given_up_at):
            return True
        if self.latest and self.latest.episodes == episodes:
            return True
        if last and self._interim:
            self._interim.limit = 0
        self._due = self._due or time.monotonic() + (self._every or _LEAST_REST_SECONDS)
        if not self._job.running and (at_once or last or time.monotonic() >= self._due):
            self._resuming = False
            self._job.start(partial(self._evaluate, last))
        return False

    @property
    def doing(self) -> str | None:
        if not self._job.running:
            return None
        detail = activity.current(self._executor.thread)
        return f"evaluating: {detail}" if detail else "evaluating"

    def abandon(self) -> None:
        self._job.cancel()

    @cached_property
    def _opponents(self) -> list[Player]:
        return opponents_for(self._task, self._settings.evaluate_against)

    def _collect(self) -> None:
        try:
            self.latest = self._job.collect() or self.latest
        except DataLost:
            raise
        except Exception as error:  # Training goes on without its curve.
            self._on = False
            self._events.warn(
                f"{self._task.name}: evaluation failed, and is now off: {as_qarena_error(error)}", traceback_of(error)
            )

    def _load(self) -> tuple[Agent, TableState]:
        agent = Agent(self._task)  # Loading it anew costs less than keeping a replica up to date between evaluations.
        return agent, LogReader(self._table, agent.table).catch_up()

    def _resume(self, latest: Evaluated) -> None:
        self._meter = progress_meter(self._task.rules, self._opponents)
        last = Evaluation(latest.measure, latest.score, latest.headline, {}, latest.interval)
        rating = Interval.around(latest.rating or 0, latest.rating_margin or 0)
        self._meter.resume(self._load()[0], latest.episodes, Assessment(last, rating=rating))

    def _evaluate(self, last: bool) -> Evaluated | None:
        began, (agent, state), evaluated = time.thread_time(), self._load(), None
        if not (self._meter and self.latest):
            self._meter = progress_meter(self._task.rules, self._opponents)
        allowance = self._allowance(state.seconds, last)
        self._interim = None if last else allowance.stopwatch
        with suppress(OutOfTime):
            evaluated = self._report(self._meter.assess(agent, state.stats.episodes, allowance), agent, state)
        if not evaluated and allowance.stopwatch.limit:
            self._given_up_at = state.stats.episodes
            self._events.warn(
                f"{self._task.name}: an evaluation was given up, since its games are slow: "
                "use `qarena eval`, or set evaluation_games to have them played however long they take"
            )
        cost = time.thread_time() - began
        self._due = time.monotonic() + (self._every or max(rest_after(cost, self._share), _LEAST_REST_SECONDS))
        return evaluated

    def _allowance(self, trained_seconds: float, last: bool) -> Allowance:
        games = self._settings.evaluation_games
        if games or self._settings.evaluate_every_episodes:
            seconds, weight = _LAST_COUNTED_SECONDS if last else _COUNTED_SECONDS, _COUNTED_WEIGHT
        else:
            (least, most), weight = _LAST_SECONDS if last else _SECONDS, 1.0
            wanted = self._share * (trained_seconds if last else self._every or _GROWTH * trained_seconds)
            seconds = min(max(wanted, least), most)
        limit = math.inf if games else 2 * seconds + _GRACE_SECONDS
        return Allowance(Stopwatch(self._task.rules, weight, limit), seconds, games)

    def _report(self, assessment: Assessment, agent: Agent, state: TableState) -> Evaluated:
        evaluation, rating = assessment.evaluation, assessment.rating
        evaluated = Evaluated(
            episodes=state.stats.episodes,
            headline=evaluation.headline,
            measure=evaluation.measure,
            score=evaluation.score,
            interval=evaluation.interval,
            playouts=evaluation.details.get("playouts"),
            exploitability=evaluation.details.get("exploitability"),
            advice=assessment.advice(agent),
            rating=round(rating.value, 1) if rating else None,
            rating_margin=round(rating.margin, 1) if rating else None,
        )
        line = {"task": self._task.name, "seconds": state.seconds, **evaluated.to_json()}
        self._events.record("evaluation", **line, result=evaluation.to_json())
        return evaluated
