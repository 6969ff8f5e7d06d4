"""Q-learning on an exact table: the algorithm, its readable table and its learner."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from qarena.core.errors import InputError, unknown
from qarena.core.jit.decorators import kernel
from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Facts, Game, State, defines
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.learning.algorithm import Algorithm, Move, Progress, QFunction, ValueTable
from qarena.learning.episodes import EpisodeScheduler
from qarena.learning.tabular import kernel as alternating
from qarena.learning.tabular import max_n
from qarena.learning.tabular.q_function import ExactQ
from qarena.learning.tabular.recipe import ExactRecipe
from qarena.learning.tabular.table import ExactTable
from qarena.learning.tabular.update import BEST, NOTHING, PLAYED, TALLY, Backup
from qarena.store.rows import Column, Rows
from qarena.store.train_stats import TrainStats

_MOVES_PER_CALL = 50_000
"""The kernel returns after about this many moves, so that the learner can look at the clock."""
_CHANGES_PER_SYNC = 2_000_000
_WITH_CHANCE: Preset = {"expected_outcomes": 64, "learning_rate_power": 0.7, "epsilon": 0.2}


class QLearning(Algorithm):
    recipe_type = ExactRecipe
    round_episodes = 5000

    def __init__(self, rules: Rules, recipe: ExactRecipe) -> None:
        for name in recipe.rewards or ():
            if name not in rules.facts.rewards:
                raise unknown("reward", name, rules.facts.rewards)
        if recipe.opponent != "self" and rules.facts.players == 1:
            raise InputError(f"{rules.facts.name} has one player, so it takes no opponent")
        if rules.any_order and not recipe.keeps_rewards:
            raise InputError(
                f"{rules.facts.name} has current_player or payoff, so it takes none of win, draw, loss, rewards and "
                "potential: change what the game itself pays"
            )
        self.rules, self.recipe, self.discount = rules, recipe, recipe.discount
        value = (
            Column("value", "<f8", "add") if recipe.running_mean else Column("value", "<f8", "blend", recipe.initial)
        )
        self.schema = (value, Column("visits", "<i8", "add"))

    @classmethod
    def presets(cls, facts: Facts) -> dict[str, Preset]:
        preset: Preset = {"learner": "exact", "symmetry": facts.symmetries > 1, "max_moves": 10_000}
        # Without chance one visit teaches a row all that it can learn, so the learning rate is 1 and play is random.
        preset |= {"patience": 500_000} | (_WITH_CHANCE if facts.chance else {"epsilon": 1.0})
        return {"default": preset, "exact": preset}

    def memory_bytes(self) -> int:
        return (1 + self.recipe.frozen_copies) * ExactTable(self.schema).memory_bytes(self.recipe.max_rows)

    def learner(self, seeds: Sequence[int], threads: int) -> "ExactLearner":
        return ExactLearner(self.value_table(), seeds)

    def value_table(self) -> "ExactValues":
        return ExactValues(self.rules, self.recipe, ExactTable(self.schema))


class ExactValues(ValueTable):
    table: ExactTable
    columns = ("value", "visits")

    def __init__(self, rules: Rules, recipe: ExactRecipe, table: ExactTable) -> None:
        self.rules, self.recipe, self.table = rules, recipe, table
        self._two_alternate = rules.facts.players == 2 and not rules.any_order

    def rows(self) -> Rows:
        return self.table.rows()

    def q_function(self) -> ExactQ:
        facts, recipe = self.rules.facts, self.recipe
        return ExactQ(
            self.table.slots,
            recipe.rows == "actions",
            facts.symmetries if recipe.symmetry else 1,
            recipe.running_mean,
            recipe.initial,
            self.rules.turns,
            self._two_alternate,
            recipe.win,
            recipe.draw,
            recipe.loss,
        )

    def keys(self, move: Move) -> Sequence[int]:
        table = self.q_function()
        return [(_key(self.rules.game, table, *move) + seat) % 2**64 for seat in range(table.seats())]

    def visits(self, move: Move) -> int:
        return _visits(self.rules.game, self.q_function(), *move)

    def afterstate_values(self, afterstates: Sequence[State], players: Sequence[int]) -> np.ndarray | None:
        if self.recipe.rows == "actions":
            return None
        keys = [self.keys((after, 0, after))[player] for after, player in zip(afterstates, players, strict=True)]
        return self.readable(self.table.lookup(np.array(keys, np.uint64))).columns["value"]

    def shown(self, q: float) -> float:
        win, loss = self.recipe.win, self.recipe.loss
        return (q * (win - loss) + win + loss) / 2 if self._two_alternate else q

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
        self._scheduler = EpisodeScheduler(rules, recipe, self._freeze)
        own_turns = rules.facts.players == 2 and (recipe.opponent != "self" or not recipe.zero_sum)
        # The mean over chance's outcomes stands for the greedy reply to each, and needs a game that lists them.
        off_policy = recipe.opponent == "self" and recipe.after_exploring == "best" and recipe.keeps_rewards
        expected_outcomes = recipe.expected_outcomes if off_policy and defines(type(rules.game), "outcome") else 0
        self._backup = Backup(
            2 if own_turns else 1,
            {"best": BEST, "played": PLAYED, "nothing": NOTHING}[recipe.after_exploring],
            recipe.rewards is not None,
            np.array(list({**rules.facts.rewards, **(recipe.rewards or {})}.values()), np.float64),
            recipe.potential,
            recipe.max_rows,
            recipe.learning_rate_power,
            expected_outcomes,
        )
        moves = rules.action_buffer(), np.empty(rules.facts.actions)
        self._kernel: Callable[..., None]
        self._work: tuple[np.ndarray, ...]
        if rules.any_order or expected_outcomes:
            self._kernel = max_n.train
            self._work = max_n.MaxNScratch(
                *moves, np.zeros(recipe.max_moves, max_n.STEP), np.empty(rules.facts.players)
            )
        else:
            self._kernel = alternating.train
            self._work = alternating.Scratch(*moves, np.zeros(recipe.max_moves, alternating.TRANSITION))
        self._batch = 1
        self._calm_episodes = 0
        self._scheduler.follow(Progress())
        self._play(0)
        self._scheduler.forget_pool()

    @property
    def settled(self) -> bool:
        return 0 < self._values.recipe.patience <= self._calm_episodes

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        deadline, stats = time.monotonic() + seconds, TrainStats()
        self._scheduler.follow(progress)
        while stats.episodes < episodes:
            stats += self._play(min(self._batch, episodes - stats.episodes))
            self._batch = _MOVES_PER_CALL * stats.episodes // max(stats.moves, stats.episodes) + 1
            if time.monotonic() >= deadline or self.table.changed >= _CHANGES_PER_SYNC:
                break
        return stats

    def _play(self, episodes: int) -> TrainStats:
        values, scheduler = self._values, self._scheduler
        longest, rows = values.recipe.max_moves * values.q_function().seats(), len(self.table)
        self.table.make_room(longest if rows < values.recipe.max_rows else 0, longest)
        plan, opponent = scheduler.plan(episodes), scheduler.opponent(self._random)
        game, table, tally = values.rules.game, values.q_function(), np.zeros(1, TALLY)
        with Watch(values.rules.facts.name, *self._work):
            self._kernel(game, table, self._backup, plan, opponent, self._work, tally, self._random)
        counts = {name: tally[name].item() for name in TALLY.names or ()}
        played, updates = counts["episodes"], max(counts["updates"], 1)
        scheduler.played(played)
        self._calm_episodes = 0 if counts["changed"] or counts["unseen"] else self._calm_episodes + played
        sums = Counter(unseen=counts["unseen"], refused=counts["refused"], new_rows=len(self.table) - rows)
        if opponent is not None:
            sums["rival_moves"] = counts["rival_moves"]
        means = plan.means(played) | {name: counts[name] / updates for name in ("td_error", "learning_rate")}
        return TrainStats(played, counts["moves"], sums).with_means(**means)

    def _freeze(self) -> Callable[[], QFunction]:
        return ExactValues(self._values.rules, self._values.recipe, self.table.copy()).q_function


@kernel
def _key(game: Game, table: ExactQ, state: State, action: int, after: State) -> int:
    return table.key(game, state, action, after)


@kernel
def _visits(game: Game, table: ExactQ, state: State, action: int, after: State) -> int:
    return table.slots.records[table.slots.find(table.key(game, state, action, after))]["visits"]
