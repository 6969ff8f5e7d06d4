"""Q-learning on an exact table, as a `Method`."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from qarena.core.errors import InputError, unknown
from qarena.core.jit import kernel
from qarena.core.random import seeded
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning import exact_kernel
from qarena.learning.episodes import Planner
from qarena.learning.exact_kernel import BEST, NOTHING, PLAYED, TURN, Backup, Counts, ExactEstimator, Scratch
from qarena.learning.exact_table import ExactTable
from qarena.learning.learner import Progress, Tally
from qarena.learning.method import Estimator, Method, Move, Values
from qarena.learning.recipes import ExactRecipe
from qarena.learning.rows import Column, Rows

_MOVES_PER_CALL = 50_000
"""Between two looks at the clock."""
_CHANGES_PER_SYNC = 2_000_000


class ExactMethod(Method):
    round_episodes = 5000

    def __init__(self, rules: Rules, recipe: ExactRecipe) -> None:
        for name in recipe.rewards or ():
            if name not in rules.facts.rewards:
                raise unknown("reward", name, rules.facts.rewards)
        if recipe.opponent != "self" and rules.facts.players == 1:
            raise InputError(f"{rules.facts.name} has one player, so it takes no opponent")
        self.rules, self.recipe, self.discount = rules, recipe, recipe.discount
        value = (
            Column("value", "<f8", "add") if recipe.running_mean else Column("value", "<f8", "blend", recipe.initial)
        )
        self.schema = (value, Column("visits", "<i8", "add"))

    def memory_bytes(self) -> int:
        copies = 1 + self.recipe.pool_size * (self.recipe.opponent == "pool")
        return copies * ExactTable(self.schema).memory_bytes(self.recipe.max_rows)

    def learner(self, seeds: Sequence[int], threads: int) -> "ExactLearner":
        return ExactLearner(self.values(), seeds)

    def values(self) -> "ExactValues":
        return ExactValues(self.rules, self.recipe, ExactTable(self.schema))


class ExactValues(Values):
    table: ExactTable
    columns = ("value", "visits")

    def __init__(self, rules: Rules, recipe: ExactRecipe, table: ExactTable) -> None:
        self.rules, self.recipe, self.table = rules, recipe, table

    def estimator(self) -> ExactEstimator:
        facts, recipe = self.rules.facts, self.recipe
        return ExactEstimator(
            self.table.slots,
            recipe.rows == "actions",
            facts.symmetries if recipe.symmetry else 1,
            recipe.running_mean,
            recipe.initial,
            facts.players == 2,
            recipe.win,
            recipe.draw,
            recipe.loss,
        )

    def keys(self, move: Move) -> Sequence[int]:
        return [_row(self.rules.game, self.estimator(), *move)[0] % 2**64]

    def visits(self, move: Move) -> int:
        return _row(self.rules.game, self.estimator(), *move)[1]

    def shown(self, q: float) -> float:
        win, loss = self.recipe.win, self.recipe.loss
        return (q * (win - loss) + win + loss) / 2 if self.rules.facts.players == 2 else q

    def readable(self, rows: Rows) -> Rows:
        if not self.recipe.running_mean:
            return rows
        visits = rows.columns["visits"]
        return Rows(
            rows.keys, {"value": (self.recipe.initial + rows.columns["value"]) / (1 + visits), "visits": visits}
        )


class ExactLearner:
    def __init__(self, values: ExactValues, seeds: Sequence[int]) -> None:
        rules, recipe = values.rules, values.recipe
        self.table, self._values, self._random = values.table, values, seeded(*seeds)
        self._planner = Planner(rules, recipe, self._freeze)
        own_turns = rules.facts.players == 2 and (recipe.opponent != "self" or not recipe.zero_sum)
        self._backup = Backup(
            2 if own_turns else 1,
            {"best": BEST, "played": PLAYED, "nothing": NOTHING}[recipe.after_exploring],
            recipe.rewards is not None,
            np.array(list({**rules.facts.rewards, **(recipe.rewards or {})}.values()), np.float64),
            recipe.potential,
            recipe.max_rows,
        )
        self._work = Scratch(rules.action_buffer(), np.empty(rules.facts.actions), np.zeros(recipe.max_moves, TURN))
        self._batch = 1
        self._calm_episodes = 0
        self._planner.follow(Progress())
        self._play(0)
        self._planner.forget_pool()
        self.table.apply(self.table.take_changes())

    @property
    def settled(self) -> bool:
        return 0 < self._values.recipe.patience <= self._calm_episodes

    def train(self, episodes: int, seconds: float, progress: Progress) -> Tally:
        deadline, tally = time.monotonic() + seconds, Tally()
        self._planner.follow(progress)
        while tally.episodes < episodes:
            tally += self._play(min(self._batch, episodes - tally.episodes))
            self._batch = _MOVES_PER_CALL * tally.episodes // max(tally.moves, tally.episodes) + 1
            if time.monotonic() >= deadline or self.table.changed >= _CHANGES_PER_SYNC:
                break
        return tally

    def _play(self, episodes: int) -> Tally:
        values, planner = self._values, self._planner
        longest = values.recipe.max_moves
        self.table.make_room(longest if len(self.table) < values.recipe.max_rows else 0, longest)
        plan, rival = planner.plan(episodes), planner.opponent(self._random)
        game, table = values.rules.game, values.estimator()
        counts = Counts(*exact_kernel.train(game, table, self._backup, plan, rival, self._work, self._random))
        planner.played(counts.episodes)
        self._calm_episodes = 0 if counts.changed or counts.unseen else self._calm_episodes + counts.episodes
        sums = Counter(unseen=counts.unseen, refused=counts.refused)
        if rival is not None:
            sums["rival_moves"] = counts.moves // 2  # turns alternate, so that is right to half a move a game
        return Tally(counts.episodes, counts.moves, sums)

    def _freeze(self) -> Callable[[], Estimator]:
        return ExactValues(self._values.rules, self._values.recipe, self.table.copy()).estimator


@kernel
def _row(game: Game, table: ExactEstimator, state: State, action: int, after: State) -> tuple[int, int]:
    """The key of a move's row, and its visits."""
    key = table.key(game, state, action, after)
    return key, table.slots.records[table.slots.find(key)]["visits"]
