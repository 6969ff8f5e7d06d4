"""How much of its budget a task has used, and whether it is complete."""

from collections.abc import Mapping

from qarena.core.clock import Clock, awake_time
from qarena.core.errors import InputError
from qarena.core.units import MAX_COUNT
from qarena.runs.status import Budget
from qarena.store.redis.table import TableState


class BudgetTracker:
    def __init__(self, budget: Budget, state: TableState, settled: bool, clock: Clock = awake_time) -> None:
        self.budget, self.state, self.settled = budget, state, settled
        self._clock = clock
        self._playing = False
        self._last_commit = clock()

    def observe(self, state: TableState, playing: bool) -> None:
        """Takes the store's counters, and whether any worker is playing."""
        if not self._playing or state.seconds != self.state.seconds:
            self._last_commit = self._clock()
        self.state, self._playing = state, playing

    def note_settled(self, settled: bool) -> None:
        """A task that has ended for want of anything to learn stays settled when its workers have left."""
        self.settled = settled or (self.settled and self.complete)

    @property
    def complete(self) -> bool:
        """An episode budget is exact, so it is played out even when there is nothing left to learn."""
        used = self.budget.share_used(self.state.seconds, self.state.stats.episodes)
        return used >= 1 or (self.settled and self.budget.episodes is None)

    @property
    def progress(self) -> float:
        """The share of the budget that is used. It counts the time since the last commit, so that it rises evenly."""
        unsynced = self._clock() - self._last_commit if self._playing else 0
        used = self.budget.share_used(self.state.seconds + unsynced, self.state.stats.episodes)
        return 1 if self.complete else min(used, 1)


def extended_budget(state: TableState, more_seconds: float | None, more_episodes: int | None) -> Budget:
    """Returns the budget of a run that is resumed for this much more."""
    return Budget(
        seconds=more_seconds and state.seconds + more_seconds,
        episodes=more_episodes and state.stats.episodes + more_episodes,
    )


def raised_budgets(
    budgets: Mapping[str, Budget], more_seconds: float | None, more_episodes: int | None
) -> dict[str, Budget]:
    """Returns the budgets of a live run's tasks that are extended by this much. Each keeps its kinds of limit."""
    if more_seconds and not any(budget.seconds for budget in budgets.values()):
        raise InputError("the budget is in episodes and has no time to add to: give --episodes")
    if more_episodes and not any(budget.episodes for budget in budgets.values()):
        raise InputError("the budget is a time and has no episodes to add to: give --time")
    return {
        name: budget.raised_to(
            more_seconds and round((budget.seconds or 0) + more_seconds, 3),
            more_episodes and min((budget.episodes or 0) + more_episodes, MAX_COUNT),
        )
        for name, budget in budgets.items()
    }
