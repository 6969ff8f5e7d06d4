"""Makes an `Algorithm` of a class that is written on the kit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from pydantic import ValidationError

from qarena.core.random import seeded
from qarena.core.validation import first_fault
from qarena.core.watchdog import Watch
from qarena.games.contract import Facts
from qarena.games.rules import Rules
from qarena.games.user_code import read_source
from qarena.learning.algorithm import Algorithm
from qarena.learning.batches import BatchedLearner
from qarena.learning.episodes import EpisodeScheduler
from qarena.learning.kit.checks import check, explain_failure
from qarena.learning.kit.columns import AlgorithmError
from qarena.learning.kit.declaration import Declaration
from qarena.learning.kit.episode import empty_record
from qarena.learning.kit.kernel import PLAYED, rows_needed, train
from qarena.learning.kit.loading import TEXTBOOK, load
from qarena.learning.kit.recipe import DECLARED, KitRecipe
from qarena.learning.kit.table import KitValues, schema_of
from qarena.store.train_stats import TrainStats
from qarena.tables.exact import ExactTable
from qarena.tables.value_table import QFunction

_SPARE_ROWS = 30_000
"""A position's rows are adjacent, which makes linear probing slow in a full table. So a small one is kept sparse."""


class KitAlgorithm(Algorithm):
    """It knows an algorithm by its recipe alone, until `load_code` or `learner` is called."""

    recipe_type = KitRecipe
    round_episodes = 5000
    model_free = True

    def __init__(self, rules: Rules, recipe: KitRecipe) -> None:
        recipe.check_opponent(rules.facts)
        self.rules, self.recipe, self.discount = rules, recipe, recipe.discount
        self.schema, self.per_seat = schema_of(recipe.columns), not rules.turns.one_value
        self._source: str | None = None
        self._declaration: Declaration | None = None

    @classmethod
    def settings_of(cls, recipe: KitRecipe) -> dict[str, Any]:
        return {name: value for name, value in super().settings_of(recipe).items() if name not in DECLARED}

    def load_code(self, source: str | None = None) -> str | None:
        """A `source` has been checked by the process that sent it."""
        if self._declaration is None:
            name, recipe = self.recipe.algorithm, self.recipe
            self._source = read_source(name) if source is None else source
            declaration = load(name, self._source)
            _check_unchanged(declaration, recipe)
            if source is None and name not in TEXTBOOK:
                check(declaration, self.rules, recipe)
            self._declaration = declaration
        return self._source

    def memory_bytes(self) -> int:
        return (1 + self.recipe.frozen_copies) * ExactTable(self.schema).memory_bytes(self.recipe.max_rows)

    def learner(self, seeds: Sequence[int], threads: int) -> "KitLearner":
        self.load_code()
        assert self._declaration
        return KitLearner(self._declaration, self.value_table(), seeds)

    def value_table(self) -> KitValues:
        return KitValues(self.rules, self.recipe, ExactTable(self.schema))


@cache
def with_settings(declaration: Declaration) -> type[KitAlgorithm]:
    """The algorithm with a `recipe_type` that knows the settings which its class declares."""

    class DeclaredRecipe(KitRecipe):
        @classmethod
        def setting_names(cls, facts: Facts) -> set[str]:
            return declaration.setting_names()

        @classmethod
        def from_settings(cls, facts: Facts, settings: Mapping[str, Any]) -> Any:
            return declaration.recipe(settings)

    return type(KitAlgorithm.__name__, (KitAlgorithm,), {"recipe_type": DeclaredRecipe})


def _check_unchanged(declaration: Declaration, recipe: KitRecipe) -> None:
    """A run may be resumed with an edited file, as long as that fits the run's table and settings."""
    if (declaration.declared_columns(recipe.initial), declaration.plays_by) != (recipe.columns, recipe.plays_by):
        columns = ", ".join(f"{name} = {kind.title()}({initial:g})" for name, kind, initial in recipe.columns)
        table = f"{columns}, and plays by {' and '.join(recipe.plays_by)}"
        declaration.refuse(None, f"the run's table has {table}: declare the same again, or start a new run")
    try:
        declaration.own_settings(**(recipe.model_extra or {}))
    except ValidationError as error:
        declaration.refuse(first_fault(error).field, f"the run has {first_fault(error)}")


class KitLearner(BatchedLearner):
    table: ExactTable
    settled = False

    def __init__(self, declaration: Declaration, values: KitValues, seeds: Sequence[int]) -> None:
        rules, recipe = values.rules, values.recipe
        self._values, self._declaration, self._random = values, declaration, seeded(*seeds)
        trajectories = 1 if recipe.opponent != "self" or rules.turns.zero_sum else rules.facts.players
        self._record = empty_record(trajectories, recipe.max_moves, rules.facts.actions)
        self._memory = declaration.new_memory(recipe, rules.facts.actions, seeded(*seeds, 1))
        self._state = rules.start(seeded(0))
        super().__init__(rules, values.table, EpisodeScheduler(rules, recipe, self._freeze))

    def _play(self, episodes: int) -> TrainStats:
        values, rows_before = self._values, len(self.table)
        plan, opponent = self._scheduler.plan(episodes), self._scheduler.opponent(self._random)
        played, writes = np.zeros(1, PLAYED), np.zeros_like(values.storage().writes)
        while True:
            self._make_room()
            storage, record = values.storage()._replace(writes=writes), self._record
            members = values.bound_columns(storage) | self._memory
            algorithm = self._declaration.instance(values.recipe, members, self._random)
            game, table = values.rules.game, values.q_function()._replace(storage=storage)
            try:
                with Watch(values.rules.facts.name, record.cursor, played, writes):
                    self._state = train(game, algorithm, table, plan, opponent, record, self._state, played)
            except AlgorithmError as error:
                episode = played["episodes"].item()
                algorithm = algorithm._replace(epsilon=plan.epsilon(episode), learning_rate=plan.learning_rate(episode))
                explain_failure(self._declaration, algorithm, record, error)
            if played["episodes"].item() == episodes:
                break
        self._scheduler.played(episodes)
        counts = Counter(unseen=played["unseen"].item(), refused=writes["refused"].item())
        counts["new_rows"] = len(self.table) - rows_before
        if opponent is not None:
            counts["rival_moves"] = played["rival_moves"].item()
        if values.rules.facts.players == 1:
            counts["score"] = round(played["score"].item())
        means = plan.means(episodes)
        if updates := writes["updates"].item():
            means |= {name: writes[name].item() / updates for name in ("td_error", "learning_rate")}
            if self._memory:  # Where each move brings many updates, fewer moves take a call's time.
                moves = played["moves"].item()
                self._moves_per_call = values.rules.definition.moves_per_call * moves // max(updates, moves)
        return TrainStats(episodes, played["moves"].item(), counts).with_means(**means)

    def _make_room(self) -> None:
        """The undo log gets room for every record, since an update may change any row."""
        table, record = self.table, self._record
        needed = 2 * int(rows_needed(record))
        if needed > len(record.rows):
            self._record = record._replace(rows=np.resize(record.rows, 2 * needed))
        table.make_room(max(0, min(max(3 * needed, _SPARE_ROWS), self._values.recipe.max_rows - len(table))))
        table.make_room(0, len(table.slots.records) - table.changed)

    def _freeze(self) -> Callable[[], QFunction]:
        return KitValues(self._values.rules, self._values.recipe, self.table.copy()).q_function
