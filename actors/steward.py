"""Sees one task through a session: loads its table, staffs it, checkpoints it, and closes it."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from qarena.actors.background import Lanes
from qarena.actors.crew import Crew
from qarena.actors.evaluating import Evaluator
from qarena.actors.gauges import Gauges
from qarena.actors.hosts import Host
from qarena.actors.job import Job
from qarena.actors.journal import Journal
from qarena.actors.messages import Assignment, Charter
from qarena.actors.pacing import Throttle
from qarena.actors.placement import Demand, Slot
from qarena.actors.rating import Rater
from qarena.actors.status import Budget, RunState, TaskStatus
from qarena.learning.task import Task, TaskSpec
from qarena.store.connection import Server
from qarena.store.errors import DataLost
from qarena.store.keeper import Keeper
from qarena.store.runs import RunFolder
from qarena.store.table import Table, TableState

_MAINTAIN_SECONDS = 1.0
_FIRST_CHECKPOINT_SECONDS = 10.0
_EVALUATION_SHARE = 0.03
"""Of one core, for all tasks together."""


@dataclass(frozen=True)
class Context:
    """What all the tasks of a run share."""

    charter: Charter
    job: Job
    folder: RunFolder
    server: Server
    host: Host
    journal: Journal
    lanes: Lanes
    throttle: Throttle | None


class _Phase(Enum):
    LOADING = auto()
    TRAINING = auto()
    CLOSING = auto()
    DONE = auto()


class Steward:
    """`tick` never waits for slow work. That goes, a chore at a time, to the store's lane."""

    def __init__(self, name: str, context: Context, before: TaskStatus, epoch: int) -> None:
        self._context, self._before = context, before
        self._spec = context.folder.task_spec(name)
        self.task = Task(TaskSpec.model_validate_json(self._spec), context.charter.sources.get(name))
        self._settings = context.job.tasks[name]
        self._table = Table(context.server, context.folder.manifest.name, name, self.task.schema)
        self._checkpoints = context.folder.checkpoints(name)
        self._kept = self._checkpoints.numbers()
        self._keeper = Keeper(self._table, epoch)
        self._crew = Crew(self._keeper, context.host, context.journal, self._assign)
        self._crew.play_seconds, self._crew.sync_seconds = before.play_seconds, before.sync_seconds
        share, lanes = _EVALUATION_SHARE / len(context.job.tasks), context.lanes
        self._evaluator = Evaluator(self.task, self._table, self._settings, share, lanes.evaluations, context.journal)
        self._evaluator.latest = before.evaluation
        seed = context.job.settings.seed
        self._rater = Rater(self.task, context.folder, seed, context.throttle, lanes.tournaments, context.journal)
        self._budget = before.budget
        self._settled = before.settled
        self._saved: int | None = None
        """The episodes in the checkpoint that the table last came from or went to."""
        self._next_checkpoint: float | None = None
        self._next_maintenance = self._last_commit = 0.0
        self._state: TableState | None = None
        self._phase = _Phase.LOADING
        self._chore: Future[object] | None = lanes.store.submit(partial(self._load, before.generation))
        self.requested_workers = before.requested_workers

    @property
    def training(self) -> bool:
        return self._phase in (_Phase.LOADING, _Phase.TRAINING)

    @property
    def done(self) -> bool:
        return self._phase is _Phase.DONE

    @property
    def complete(self) -> bool:
        """Whether the task has had all the training that it was to have."""
        if self._state is None or self._budget is None:
            return False
        used = self._budget.share_used(self._state.seconds, self._state.tally.episodes)
        return used >= 1 or (self._settled and self._budget.episodes is None)

    def demand(self) -> Demand:
        charter = self._context.charter
        workers = charter.workers if self.requested_workers is None else self.requested_workers
        return Demand.of(self.task, self._settings, workers, charter.threads)

    def tick(self, slots: Sequence[Slot], stopping: bool) -> None:
        try:
            self._collect_chore()
            if self._phase is _Phase.LOADING and self._chore is None:
                self._begin()
            if self._phase is _Phase.TRAINING:
                self._train(slots, stopping)
            if self._phase is _Phase.CLOSING:
                self._close(stopping)
        except DataLost as loss:
            if self._phase is _Phase.CLOSING and stopping:
                self._context.journal.warn(f"{loss}; checkpoint {self._checkpoint} is the last")
                self._phase = _Phase.DONE
            else:
                self._recover(loss)

    def give_up(self) -> None:
        """After an error: saves what was committed, unless it was saving that failed."""
        self.disband()
        self._phase = _Phase.CLOSING if self._phase is _Phase.TRAINING else _Phase.DONE

    def disband(self) -> None:
        self._crew.disband()
        self._evaluator.abandon()

    def status(self) -> TaskStatus:
        state, crew = self._state, self._crew
        if state is None or self._budget is None:
            return self._before
        unsynced = time.monotonic() - self._last_commit if crew.playing else 0
        return TaskStatus(
            state=self._run_state(),
            episodes=state.tally.episodes,
            moves=state.tally.moves,
            rows=state.rows,
            seconds=state.seconds,
            workers=crew.workers(),
            pending=crew.pending(),
            requested_workers=self.requested_workers,
            budget=self._budget,
            progress=1
            if self.complete
            else min(self._budget.share_used(state.seconds + unsynced, state.tally.episodes), 1),
            settled=self._settled,
            play_seconds=round(crew.play_seconds, 3),
            sync_seconds=round(crew.sync_seconds, 3),
            unseen_share=self._gauges.unseen_share,
            counts=dict(state.tally.counts),
            evaluation=self._evaluator.latest,
            checkpoint=self._checkpoint,
            champion=self._rater.champion,
            ratings=self._rater.ratings,
            generation=state.generation,
        )

    @property
    def _checkpoint(self) -> int | None:
        return max(self._kept, default=None)

    def _run_state(self) -> RunState:
        if self.complete and not self.training and self._state and self._saved == self._state.tally.episodes:
            return "finished"
        return "running" if self._next_checkpoint else "starting"

    def _collect_chore(self) -> None:
        if self._chore and self._chore.done():
            finished, self._chore = self._chore, None
            finished.result()

    def _start_chore(self, chore: Callable[[], object]) -> None:
        self._chore = self._context.lanes.store.submit(chore)

    def _load(self, generation: str | None) -> None:
        """Goes on from Redis if it still holds `generation`, which may be ahead of the last checkpoint."""
        with self._context.journal.listening():
            checkpoint = self._checkpoints.latest()
        try:
            self._saved = checkpoint.tally.episodes if checkpoint else None
            state = self._table.state() if self._keeper.take_over() else None
            if state and state.generation == generation and state.tally.episodes >= (self._saved or 0):
                self._keeper.revoke_all()
            else:
                self._keeper.restore(checkpoint)
                if generation is None or self._before.episodes > (self._saved or 0):
                    origin = f"checkpoint {checkpoint.number}" if checkpoint else "nothing, as it had no checkpoint yet"
                    self._context.journal.warn(f"{self.task.name} was restored from {origin}, at {time.strftime('%X')}")
        finally:
            if checkpoint:
                checkpoint.close()

    def _recover(self, loss: DataLost) -> None:
        self._context.journal.warn(str(loss))
        self.disband()
        self._phase, self._settled = _Phase.LOADING, False
        self._start_chore(partial(self._load, None))

    def _begin(self) -> None:
        state, charter = self._table.state(), self._context.charter
        self._gauges = Gauges(self.task, self._context.journal, state, self._before.unseen_share)
        self._state = state
        self._budget = self._budget or Budget(
            seconds=charter.more_seconds and state.seconds + charter.more_seconds,
            episodes=charter.more_episodes and state.tally.episodes + charter.more_episodes,
        )
        self._keeper.set_limit(self._budget.episodes)
        self._phase = _Phase.TRAINING

    def _train(self, slots: Sequence[Slot], stopping: bool) -> None:
        self._crew.checkpoints = self._checkpoint or 0
        self._crew.poll()
        state = self._observe()
        self._settled = self._crew.settled or (self._settled and self.complete)
        ending = stopping or self.complete
        self._crew.staff([] if ending else slots)
        if ending and not self._crew:
            self._phase = _Phase.CLOSING
            return
        if not ending:
            self._evaluator.tick(state.tally.episodes)
            if not self._chore:  # which might be deleting a checkpoint that the rater would take up
                self._rater.tick(self._kept)
        self._keep_up(state)

    def _observe(self, *, last: bool = False) -> TableState:
        state = self._table.state()
        if not self._crew.playing or (self._state and state.seconds != self._state.seconds):
            self._last_commit = time.monotonic()
        self._state = state
        self._gauges.observe(state, last=last)
        return state

    def _keep_up(self, state: TableState) -> None:
        now, every = time.monotonic(), self._context.job.settings.checkpoint_every
        if self._next_checkpoint is None and self._crew.playing:
            self._next_checkpoint = now + min(every, _FIRST_CHECKPOINT_SECONDS)
        if self._chore:
            return
        # Maintenance comes first, so that checkpoints that take longer than their period cannot crowd it out.
        if now >= self._next_maintenance:
            self._next_maintenance = float("inf")
            self._start_chore(self._maintain)
        elif self._next_checkpoint and now >= self._next_checkpoint and state.tally.episodes != (self._saved or 0):
            self._next_checkpoint = now + every
            self._start_chore(self._save)

    def _maintain(self) -> None:
        try:
            self._keeper.maintain()
        finally:
            self._next_maintenance = time.monotonic() + _MAINTAIN_SECONDS

    def _close(self, stopping: bool) -> None:
        if self._chore and not stopping:
            self._evaluator.tick(self._observe().tally.episodes, last=True)
        if self._chore:
            return
        episodes = self._observe(last=True).tally.episodes
        if episodes != self._saved:
            self._start_chore(self._save)
        elif stopping or all([self._evaluator.tick(episodes, last=True), self._rater.tick(self._kept)]):
            self._phase = _Phase.DONE

    def _save(self) -> None:
        number = max(self._checkpoints.numbers(), default=0) + 1
        state = self._keeper.checkpoint(self._checkpoints, number, {"ratings": self._rater.state})
        self._saved = state.tally.episodes
        self._context.journal.record(
            "checkpoint",
            task=self.task.name,
            checkpoint=number,
            seconds=state.seconds,
            episodes=self._saved,
            rows=state.rows,
        )
        self._checkpoints.retain(self._context.job.settings.keep_checkpoints, self._rater.needed)
        self._kept = self._checkpoints.numbers()

    def _assign(self, token: str, threads: int, hire: int) -> Assignment:
        assert self._state and self._budget
        return Assignment(
            run=self._table.run,
            spec=self._spec,
            source=self.task.source,
            token=token,
            # With the episodes among them, the seeds differ after a resume or a coordinator's restart too.
            seeds=(self._context.job.settings.seed, hire, self._state.tally.episodes),
            threads=threads,
            seconds_limit=self._budget.seconds,
            sync_every=self._settings.sync_every,
            repeatable=self._context.charter.in_process and threads == 1 and self._budget.episodes is not None,
        )
