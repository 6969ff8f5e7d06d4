"""How training episodes are set up, whatever the table: exploration, openings, and whom they are played against."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from qarena.core.jit.decorators import compiled
from qarena.core.random import Random
from qarena.games.rules import Rules
from qarena.learning.algorithm import Progress
from qarena.learning.recipe import EpisodeRecipe, Schedule
from qarena.search.policy import HEURISTIC, RANDOM, TABLE, Policy, policy
from qarena.tables.value_table import QFunction


@compiled
class EpisodePlan(NamedTuple):
    """The settings of one call of a kernel."""

    episodes: int
    first: int
    """The run's count of episodes as the call begins."""
    pace: int
    """How many episodes the run plays for each one played here."""
    learning_rates: Schedule
    epsilons: Schedule
    opening_share: float
    opening_moves: int
    max_moves: int
    discount: float

    def learning_rate(self, episode: int) -> float:
        return self.learning_rates.at(self.first + episode * self.pace)

    def epsilon(self, episode: int) -> float:
        return self.epsilons.at(self.first + episode * self.pace)

    def means(self, episodes: int) -> dict[str, float]:
        """The settings in force halfway through that many episodes, for `TrainStats.with_means`."""
        return {"learning_rate": self.learning_rate(episodes // 2), "epsilon": self.epsilon(episodes // 2)}

    def opening(self, random: Random) -> int:
        """How many random moves an episode begins with."""
        return random.below(self.opening_moves + 1) if random.uniform() < self.opening_share else 0


class EpisodeScheduler:
    """Keeps one worker's schedules in step with the run, and its pool of opponents with the checkpoints."""

    def __init__(
        self, rules: Rules, recipe: EpisodeRecipe, freeze: Callable[[], Callable[[], QFunction]] | None = None
    ) -> None:
        """For a pool, `freeze` copies the table, and returns a function that makes a `QFunction` of that copy."""
        self._rules, self._recipe, self._freeze = rules, recipe, freeze
        self._pool: deque[Callable[[], QFunction]] = deque(maxlen=recipe.pool_size)
        self._progress = Progress(checkpoints=-1)
        self._uncommitted = 0

    def follow(self, progress: Progress) -> None:
        if progress.episodes != self._progress.episodes:
            self._uncommitted = 0
        if self._freeze and self._recipe.opponent == "pool" and progress.checkpoints != self._progress.checkpoints:
            self._pool.append(self._freeze())
        self._progress = progress

    def played(self, episodes: int) -> None:
        self._uncommitted += episodes

    def plan(self, episodes: int, threads: int = 1) -> EpisodePlan:
        recipe, workers = self._recipe, self._progress.workers
        return EpisodePlan(
            episodes,
            self._progress.episodes + self._uncommitted * workers,
            workers * threads,
            recipe.learning_rates,
            recipe.epsilons,
            recipe.opening_share,
            recipe.opening_moves,
            recipe.max_moves,
            recipe.discount,
        )

    def opponent(self, random: Random) -> Policy | None:
        """Returns None in self-play."""
        match self._recipe.opponent:
            case "self":
                return None
            case "pool":
                return policy(self._rules, TABLE, self._pool[random.below(len(self._pool))]())
            case fixed:
                return policy(self._rules, RANDOM if fixed == "random" else HEURISTIC)

    def forget_pool(self) -> None:
        self._pool.clear()
        self._progress = Progress(checkpoints=-1)
