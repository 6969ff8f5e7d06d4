"""A task's tournaments during training: each checkpoint enters the ladder, within a share of a core."""

from typing import Any

from qarena.actors.event_log import EventLog
from qarena.actors.executors import BackgroundJob, SerialExecutor
from qarena.actors.failures import as_qarena_error, traceback_of
from qarena.actors.pacing import Abandoned, Throttle
from qarena.core.errors import QarenaError
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.ladder import Ladder
from qarena.runs.status import Rating
from qarena.store.disk.runs import RunFolder

LadderState = dict[str, Any]


class Rater:
    """When checkpoints come faster than the share can rate them, it passes over all but the newest."""

    def __init__(
        self,
        task: Task,
        folder: RunFolder,
        seed: int,
        throttle: Throttle | None,
        executor: SerialExecutor,
        events: EventLog,
    ) -> None:
        self._task, self._folder, self._seed = task, folder, seed
        self._throttle, self._events = throttle, events
        self._checkpoints = folder.checkpoints(task.name)
        self._job = BackgroundJob(executor)
        self._playing: list[int] = []
        self.state: LadderState = (folder.read("ratings") or {}).get(task.name, {})
        self._entered = max((rating.checkpoint or 0 for rating in self.ratings), default=0)

    @property
    def champion(self) -> int | None:
        return self.state.get("champion")

    def best(self, newest: int | None) -> int | None:
        """The checkpoint that `@best` names. The newest stands as the best until it has met the champion."""
        rated = max((rating.checkpoint or 0 for rating in self.ratings), default=0)
        return newest if (newest or 0) > rated else self.champion

    @property
    def ratings(self) -> list[Rating]:
        return [Rating.model_validate(rating) for rating in self.state.get("ratings", ())]

    @property
    def needed(self) -> list[int | None]:
        """Retention spares the champion and its challenger. Other opponents are passed over once they are gone."""
        return [self.champion, *self._playing[-1:]]

    def tick(self, kept: list[int]) -> bool:
        """Enters the newest of the `kept` checkpoints if it is new. Returns whether there is nothing more to do."""
        self._collect()
        if not self._job.running and self._throttle and kept and kept[-1] > self._entered:
            self._entered, self._playing = kept[-1], kept
            self._job.start(self._enter)
        return not self._job.running

    def _collect(self) -> None:
        unrated = f"{self._task.name}: checkpoint {self._entered} is not rated, and stands as the best"
        try:
            self.state = self._job.collect() or self.state
        except Abandoned:
            self._events.log("champion", f"{unrated}: its games would have kept the run from ending")
        except Exception as error:
            self._events.warn(f"{unrated}: {as_qarena_error(error)}", traceback_of(error))
        if not self._job.running:
            self._playing = []

    def _enter(self) -> LadderState:
        assert self._throttle
        *earlier, newest = self._playing
        self._throttle.pause()
        ladder = Ladder(self._task, self._seed, self.state or None)
        ladder.enter(newest, self._open_agent, earlier, self._throttle.pause)
        self._throttle.pause()  # An abandoned rating must not write, because another coordinator may be in charge.
        name, state = self._task.name, ladder.state()
        self._folder.write("ratings", {**(self._folder.read("ratings") or {}), name: state})
        if ladder.champion is not None:
            self._folder.set_champion(name, ladder.champion)
        self._events.record("ratings", task=name, checkpoint=newest, champion=ladder.champion, ratings=state["ratings"])
        if ladder.champion not in (None, self.champion):
            self._events.log("champion", f"{name}: checkpoint {ladder.champion} is the champion")
        return state

    def _open_agent(self, number: int) -> Agent:
        agent = Agent(self._task)
        try:
            with self._checkpoints.open(number, verify=False) as checkpoint:
                checkpoint.load_into(agent.table)
        except QarenaError:
            if number in self._checkpoints.numbers():
                raise
            raise FileNotFoundError(f"checkpoint {number} has been deleted") from None
        return agent
