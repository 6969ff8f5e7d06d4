"""Takes one task through a session: it loads the table, trains, and closes with a checkpoint and an evaluation."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from qarena.actors.checkpointer import Checkpointer
from qarena.actors.evaluator import Evaluator
from qarena.actors.event_log import EventLog
from qarena.actors.executors import BackgroundJob, Executors
from qarena.actors.hosts import Host
from qarena.actors.messages import SessionConfig, WorkerConfig, WorkerTimes
from qarena.actors.metrics import TrainingMetrics
from qarena.actors.milestones import Milestones
from qarena.actors.pacing import Throttle
from qarena.actors.placement import Demand, Slot
from qarena.actors.rater import Rater
from qarena.actors.recovery import load_table
from qarena.actors.scaling_limit import estimated_worth, scaling_limit
from qarena.actors.worker_pool import WorkerPool
from qarena.core.errors import RulesFault
from qarena.core.watchdog import Watchdog
from qarena.learning.task import Task, TaskSpec
from qarena.play.supervision import earlier_crash
from qarena.runs.budget import BudgetTracker, extended_budget
from qarena.runs.job import Job
from qarena.runs.status import RunState, TaskStatus
from qarena.store.disk.runs import RunFolder
from qarena.store.errors import DataLost, Diverged, StorageFull
from qarena.store.key_gaps import compile_gaps
from qarena.store.redis.client import RedisClient
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager

_MAINTAIN_SECONDS = 1.0
_EVALUATION_SHARE = 0.03
"""This is the share of one core that the evaluations of all tasks take together."""


@dataclass(frozen=True)
class RunContext:
    """What all the tasks of a run share."""

    session: SessionConfig
    job: Job
    folder: RunFolder
    server: RedisClient
    host: Host
    events: EventLog
    executors: Executors
    throttle: Throttle | None


class _Phase(Enum):
    LOADING = auto()
    TRAINING = auto()
    CLOSING = auto()
    DISCARDING = auto()
    DONE = auto()


class TaskController:
    """`tick` never waits for slow work: loads, compactions and checkpoints run in the background, one at a time."""

    def __init__(self, name: str, context: RunContext, before: TaskStatus, epoch: int) -> None:
        folder, events, executors, settings = context.folder, context.events, context.executors, context.job.settings
        self._context, self._before = context, before
        self._spec = folder.task_spec(name)
        self.task = Task(TaskSpec.model_validate_json(self._spec), context.session.sources.get(name))
        self._watchdog = Watchdog(name, context.session.stall_seconds)
        self._crash = earlier_crash(self.task.rules, self._crash_log("coordinator"))
        self._settings = context.job.tasks[name]
        self._table = Table(context.server, folder.manifest.name, name, self.task.schema)
        self._manager = TableManager(self._table, epoch)
        self._checkpointer = Checkpointer(self._manager, folder.checkpoints(name), settings, events)
        self._pool = WorkerPool(self._manager, context.host, events, self._worker_config)
        self._pool.times = WorkerTimes(**before.model_dump(include=set(asdict(WorkerTimes()))))
        share = _EVALUATION_SHARE / len(context.job.tasks)
        self._evaluator = Evaluator(self.task, self._table, self._settings, share, executors.for_evaluations(), events)
        self._evaluator.latest = before.evaluation
        self._rater = Rater(self.task, folder, settings.seed, context.throttle, executors.tournaments, events)
        self._milestones = Milestones(self._settings.evaluate_every_episodes, self._settings.checkpoint_every_episodes)
        self._limit = math.inf
        self._tracker: BudgetTracker | None = None
        self._next_maintenance = 0.0
        self._duties = [self._maintain, self._save]
        self._merged = self._sized = False
        self._phase = _Phase.LOADING
        self._job = BackgroundJob(executors.store)
        self._job.start(partial(self._load, before.generation))
        self.requested_workers = before.requested_workers

    @property
    def training(self) -> bool:
        return self._phase in (_Phase.LOADING, _Phase.TRAINING)

    @property
    def done(self) -> bool:
        return self._phase is _Phase.DONE

    @property
    def preparing(self) -> bool:
        return self._phase is _Phase.LOADING or (self.training and not self._sized) or self._pool.preparing

    @property
    def complete(self) -> bool:
        """Returns whether the task has had all the training that it was to have."""
        return self._tracker is not None and self._tracker.complete

    @property
    def at_milestone(self) -> bool:
        """Returns whether its workers are waiting for the coordinator."""
        return self.training and self._tracker is not None and self._tracker.state.stats.episodes >= self._limit

    @property
    def has_milestones(self) -> bool:
        return any(self._milestones)

    def extend(self, seconds: float | None, episodes: int | None) -> None:
        """Raises the budget to these totals. The next tick acts on it, also if the task had finished."""
        if self._tracker and (budget := self._tracker.budget.raised_to(seconds, episodes)) != self._tracker.budget:
            self._tracker.budget = self._pool.budget = budget
            self._context.events.log("budget", f"{self.task.name}: the budget is raised to {budget}")

    def demand(self) -> Demand:
        session = self._context.session
        workers = session.workers if self.requested_workers is None else self.requested_workers
        return Demand.of(self.task, self._settings, workers, session.threads)

    def tick(self, slots: Sequence[Slot], stopping: bool, hold: bool = False) -> None:
        """With `hold`, workers get ready and do not begin."""
        self._pool.hold = hold or self._evaluator.needs_table_unchanged
        if fault := self._watchdog.fault():  # It sees evaluations, ratings, and workers that are threads.
            raise fault
        if self._crash and self._phase is _Phase.TRAINING:  # By now there is a table to save.
            raise self._crash
        try:
            self._job.collect()
            if self._phase is _Phase.LOADING and not self._job.running:
                self._begin()  # No worker starts until a heartbeat has told a successor of this generation.
            elif self._phase is _Phase.TRAINING:
                self._train(slots, stopping)
            elif self._phase is _Phase.DISCARDING and not self._job.running:
                self._phase = _Phase.DONE
            elif not (self.training or self.complete or stopping or self._job.running):  # It has been extended.
                self._begin()
            if self._phase is _Phase.CLOSING:
                self._close(stopping)
        except Diverged as error:
            raise Diverged(self._explained(error)) from None
        except DataLost as loss:
            if self._phase is _Phase.CLOSING and stopping:
                self._context.events.warn(f"{loss}; checkpoint {self._checkpointer.latest} is the last")
                self._phase = _Phase.DONE
            else:
                self._recover(loss)

    def give_up(self, error: Exception) -> None:
        """After an error, it saves what was committed, unless it was saving that failed or the table has diverged."""
        self.shut_down()
        if isinstance(error, Diverged):  # The syncs before the one that showed it were already on their way there.
            self._phase = _Phase.DISCARDING
            self._job.start(self._manager.discard)
            return
        can_save = self._phase is _Phase.TRAINING or (self._phase is _Phase.CLOSING and isinstance(error, RulesFault))
        self._phase = _Phase.CLOSING if can_save else _Phase.DONE

    def shut_down(self) -> None:
        self._pool.kill_all()
        self._evaluator.abandon()

    def status(self) -> TaskStatus:
        tracker, pool = self._tracker, self._pool
        if tracker is None:
            return self._before.model_copy(update={"doing": None if self.done else "loading the table"})
        state = tracker.state
        times: dict[str, Any] = {name: round(total, 3) for name, total in asdict(pool.times).items()}
        status = TaskStatus(
            state=self._run_state(tracker),
            doing=self._doing(),
            episodes=state.stats.episodes,
            moves=state.stats.moves,
            rows=state.rows,
            seconds=state.seconds,
            workers=pool.workers(),
            pending=pool.pending(),
            requested_workers=self.requested_workers,
            budget=tracker.budget,
            progress=tracker.progress,
            settled=tracker.settled and not self._metrics.shortfall,
            shortfall=self._metrics.shortfall,
            unseen_share=self._metrics.unseen_share,
            counts=state.stats.totals,
            evaluation=self._evaluator.latest,
            checkpoint=self._checkpointer.latest,
            champion=self._rater.best(self._checkpointer.latest),
            ratings=self._rater.ratings,
            generation=state.generation,
            **times,
        )
        cores = self._context.session.cores
        worth = estimated_worth(status, cores, state.merged_rounds, self.task.algorithm.rounds_a_worker)
        return status.model_copy(update={"worth": worth, "scaling_limit": scaling_limit(status, cores, worth)})

    def _doing(self) -> str | None:
        if self._phase is not _Phase.CLOSING:
            return "loading the table" if self._phase is _Phase.LOADING else self._pool.doing
        if self._job.running:
            return f"writing checkpoint {(self._checkpointer.latest or 0) + 1}"
        return self._evaluator.doing or f"rating checkpoint {self._checkpointer.latest}"

    def _explained(self, divergence: Diverged) -> str:
        kept = self._checkpointer.latest
        return (
            f"{self.task.name}: {divergence}. Lower learning_rate, or see that every reward is a finite number of a "
            f"moderate size; `resume` goes on from {f'checkpoint {kept}' if kept else 'an empty table'}"
        )

    def _run_state(self, tracker: BudgetTracker) -> RunState:
        if tracker.complete and not self.training and self._checkpointer.saved_episodes == tracker.state.stats.episodes:
            return "finished"
        return "running" if self._checkpointer.started else "starting"

    def _load(self, generation: str | None) -> None:
        checkpoints, events = self._context.folder.checkpoints(self.task.name), self._context.events
        compile_gaps()  # Otherwise the first checkpoint would wait until the evaluations have been compiled.
        saved = load_table(self._manager, checkpoints, events, generation, self._before.episodes)
        self._checkpointer.saved_episodes = saved

    def _recover(self, loss: DataLost) -> None:
        self._context.events.warn(str(loss))
        self.shut_down()
        self._phase = _Phase.LOADING
        self._job.start(partial(self._load, None))

    def _begin(self) -> None:
        state, session, earlier = self._table.state(), self._context.session, self._tracker
        budget = earlier.budget if earlier else self._before.budget
        budget = budget or extended_budget(state, session.more_seconds, session.more_episodes)
        self._metrics = TrainingMetrics(self.task, self._context.events, state, self._before)
        self._tracker = BudgetTracker(budget, state, settled=self._before.settled and not earlier)
        self._pool.budget = budget
        if self._evaluator.latest and self._evaluator.latest.episodes > state.stats.episodes:
            self._evaluator.latest = None  # It describes a table that has been lost.
        if not self.complete:
            self._evaluator.resume(state.stats.episodes)
        # The session may begin at a milestone that the one before it did not get through.
        self._set_limit_after(max(state.stats.episodes - 1, 0))
        self._phase, self._merged = _Phase.TRAINING, False
        start = f"{self.task.name}: the table is loaded, with {state.stats.episodes:,} episodes"
        self._context.events.log("task", f"{start}; it trains to {budget}")

    def _train(self, slots: Sequence[Slot], stopping: bool) -> None:
        assert self._tracker
        self._pool.checkpoints = self._checkpointer.latest or 0
        self._pool.poll()
        episodes = self._observe()
        self._tracker.note_settled(self._pool.settled)
        ending = stopping or self.complete
        self._pool.resize([] if ending else slots)
        self._sized = True
        if ending and not self._pool:
            self._phase = _Phase.CLOSING
            return
        if self._pool.playing:
            self._checkpointer.start()
        if self._pool.playing or self._has_spare_core:  # The workers' kernels come first.
            self._evaluator.warm_up()
        held = self.at_milestone and not ending
        must_evaluate = held and self._milestones.evaluates_at(episodes)
        evaluated = not ending and self._evaluator.tick(episodes, at_once=must_evaluate)
        if self._job.running:  # It might be deleting a checkpoint that the rater would take up.
            return
        must_save = held and self._milestones.checkpoints_at(episodes) and self._checkpointer.saved_episodes != episodes
        if not ending:
            self._rater.tick(self._checkpointer.kept)
        if held and not must_save and (evaluated or not must_evaluate):
            self._set_limit_after(episodes)
        due = {
            self._save: must_save or self._checkpointer.is_due(episodes),
            self._maintain: time.monotonic() >= self._next_maintenance,
        }
        # The duty that has waited longer goes first, so that neither crowds out the other however slow the store is.
        if duty := next((duty for duty in self._duties if due[duty]), None):
            self._duties.remove(duty)
            self._duties.append(duty)
            self._job.start(duty)

    @property
    def _has_spare_core(self) -> bool:
        """A process compiles one kernel at a time, so threads in this one would wait for each other."""
        session = self._context.session
        return not session.in_process and (session.cores or math.inf) > len(self._context.job.tasks)

    def _set_limit_after(self, episodes: int) -> None:
        limit = self._milestones.limit_after(episodes, self._pool.budget.episodes)
        self._manager.set_limit(limit)
        self._limit = limit or math.inf

    def _close(self, stopping: bool) -> None:
        if self._job.running:
            if not stopping:
                self._evaluator.tick(self._observe(), last=True)
        elif not self._merged:
            self._merged = True
            self._job.start(self._merge_remaining)
        elif (episodes := self._observe(last=True)) != self._checkpointer.saved_episodes:
            self._job.start(self._save)
        elif stopping or all([self._evaluator.tick(episodes, last=True), self._rater.tick(self._checkpointer.kept)]):
            self._phase = _Phase.DONE

    def _observe(self, *, last: bool = False) -> int:
        """Reads the store's counters, and returns the episodes."""
        assert self._tracker
        state = self._table.state()
        self._manager.keep_time()  # It raises if these counters are from before a failover's lost writes.
        milestone = state.stats.episodes >= self._limit
        self._tracker.observe(state, self._pool.playing and not milestone)
        self._metrics.observe(state, last=last, milestone=milestone)
        return state.stats.episodes

    def _maintain(self) -> None:
        try:
            if not self._pool:
                self._manager.merge_remaining()
            self._manager.maintain()
        finally:
            self._next_maintenance = time.monotonic() + _MAINTAIN_SECONDS

    def _merge_remaining(self) -> None:
        with suppress(StorageFull):  # The checkpoint is still written, and a resume on this Redis merges the rest.
            self._manager.revoke_all()
            self._manager.merge_remaining()

    def _save(self) -> None:
        self._checkpointer.save({"ratings": self._rater.state}, lambda: self._rater.needed)

    def _worker_config(self, token: str, threads: int, number: int) -> WorkerConfig:
        assert self._tracker
        budget = self._tracker.budget
        return WorkerConfig(
            run=self._table.run,
            spec=self._spec,
            source=self.task.source,
            token=token,
            # With the episodes among them, the seeds differ after a resume or a coordinator's restart too.
            seeds=(self._context.job.settings.seed, number, self._tracker.state.stats.episodes),
            threads=threads,
            sync_every=self._settings.sync_every,
            repeatable=self._context.session.in_process and threads == 1 and budget.episodes is not None,
            algorithm_source=self._context.session.algorithm_sources.get(self.task.name),
            stall_seconds=self._context.session.stall_seconds,
            crash_log=self._crash_log(f"{self.task.name}-worker"),
        )

    def _crash_log(self, role: str) -> str | None:
        return None if self._context.session.in_process else f"{self._context.session.session}-{role}"
