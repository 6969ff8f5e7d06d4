"""Q-learning on an exact table: the algorithm, its readable table and its learner."""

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
from qarena.games.sample_games import sample_games
from qarena.learning.algorithm import Algorithm
from qarena.learning.batches import BatchedLearner
from qarena.learning.episodes import EpisodeScheduler
from qarena.learning.exact.kernel import BEST, NOTHING, PLAYED, TALLY, TRANSITION, Backup, train
from qarena.learning.exact.planning import Planner
from qarena.learning.exact.q_function import ExactQ
from qarena.learning.exact.recipe import ExactRecipe
from qarena.learning.exact.targets import Targets
from qarena.store.rows import Column, Rows
from qarena.store.train_stats import TrainStats
from qarena.tables.exact import EMPTY, ExactTable
from qarena.tables.value_table import Move, QFunction, ValueTable

_PLANNING_STEPS = 8
_STALLED = 2000
"""After this many episodes that changed no value, planning looks for what they miss, even with no `planning_steps`."""
_HASTE = 0.999_999
"""The discount of a solo game with free circles. Without one, going round for ever would look as good as finishing."""
_WITH_CHANCE: Preset = {"expected_outcomes": 64, "learning_rate_power": 0.7, "planning_steps": _PLANNING_STEPS}


class QLearning(Algorithm):
    recipe_type = ExactRecipe
    round_episodes = 5000

    def __init__(self, rules: Rules, recipe: ExactRecipe) -> None:
        for name in recipe.rewards or ():
            if name not in rules.facts.rewards:
                raise unknown("reward", name, rules.facts.rewards)
        recipe.check_opponent(rules.facts)
        if rules.names_mover and not recipe.keeps_rewards:
            raise InputError(
                f"{rules.facts.name} has current_player or payoff, so it takes none of win, draw, loss, rewards and "
                "potential: change what the game itself pays"
            )
        self.rules, self.recipe, self.discount = rules, recipe, recipe.discount
        self.per_seat = recipe.seats_apart(rules.turns)
        value = (
            Column("value", "<f8", "add") if recipe.running_mean else Column("value", "<f8", "blend", recipe.initial)
        )
        self.schema = (value, Column("visits", "<i8", "add"))

    @classmethod
    def presets(cls, facts: Facts) -> dict[str, Preset]:
        preset: Preset = {"algorithm": "exact", "symmetry": facts.symmetries > 1, "max_moves": 10_000}
        # Without chance one visit teaches a row all that it can learn, so the learning rate is 1 and play is random.
        preset |= {"patience": 500_000} | (_WITH_CHANCE if facts.chance else {"epsilon": 1.0})
        return {"default": preset, "exact": preset}

    @classmethod
    def complete(cls, rules: Rules, settings: Preset) -> Preset:
        suited: Preset = {} if rules.turns.one_value else {"planning_steps": _PLANNING_STEPS}
        if "discount" not in settings and rules.facts.players == 1 and not rules.facts.chance and _circles(rules.game):
            suited["discount"] = _HASTE
        return suited | settings

    def memory_bytes(self) -> int:
        return (1 + self.recipe.frozen_copies) * ExactTable(self.schema).memory_bytes(self.recipe.max_rows)

    def learner(self, seeds: Sequence[int], threads: int) -> "ExactLearner":
        return ExactLearner(self.value_table(), seeds)

    def value_table(self) -> "ExactValues":
        return ExactValues(self.rules, self.recipe, ExactTable(self.schema))


@np.errstate(over="ignore")
def _circles(game: Game) -> bool:
    """Whether a random game comes back to a position with no reward in between."""
    for moves in sample_games(game):
        since_reward = set[int]()
        for move in moves:
            since_reward = set() if move.reward else since_reward | {game.key(move.state)}
            if since_reward and game.key(move.after) in since_reward:
                return True
    return False


class ExactValues(ValueTable):
    table: ExactTable
    columns = ("value", "visits")

    def __init__(self, rules: Rules, recipe: ExactRecipe, table: ExactTable) -> None:
        self.rules, self.recipe, self.table = rules, recipe, table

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
            recipe.seats_apart(self.rules.turns),
            recipe.win,
            recipe.draw,
            recipe.loss,
        )

    def keys(self, move: Move) -> Sequence[int]:
        table = self.q_function()
        return [(_key(self.rules.game, table, *move) + seat) % 2**64 for seat in range(table.seats())]

    def visits(self, move: Move) -> int:
        return int(_record(self.rules.game, self.q_function(), *move)[0])

    def knows(self, move: Move) -> bool:
        """Planning values moves without visiting them. A finished game's row shows nothing, as many moves share it."""
        if self.recipe.rows == "afterstates" and self.rules.game.over(move[2]):
            return False
        return _record(self.rules.game, self.q_function(), *move)[1]

    def afterstate_values(self, afterstates: Sequence[State], players: Sequence[int]) -> np.ndarray | None:
        if self.recipe.rows == "actions":
            return None
        rules, per_seat = self.rules, self.recipe.seats_apart(self.rules.turns)
        asked = list(zip(afterstates, players, strict=True))
        keys = [self.keys((after, 0, after))[player * per_seat] for after, player in asked]
        signs = [1.0 if per_seat else rules.turns.side(rules.game, after, player) for after, player in asked]
        return self.readable(self.table.lookup(np.array(keys, np.uint64))).columns["value"] * signs

    def shown(self, q: float) -> float:
        win, loss = self.recipe.win, self.recipe.loss
        return (q * (win - loss) + win + loss) / 2 if self.rules.turns.zero_sum else q

    def readable(self, rows: Rows) -> Rows:
        if not self.recipe.running_mean:
            return rows
        visits = rows.columns["visits"]
        return Rows(
            rows.keys, {"value": (self.recipe.initial + rows.columns["value"]) / (1 + visits), "visits": visits}
        )


class ExactLearner(BatchedLearner):
    def __init__(self, values: ExactValues, seeds: Sequence[int]) -> None:
        rules, recipe = values.rules, values.recipe
        self._values, self._random = values, seeded(*seeds)
        own_turns = rules.facts.players == 2 and (recipe.opponent != "self" or not recipe.zero_sum)
        # Expected updates and planning stand for the greedy reply to each outcome, and need a game that lists those.
        off_policy = recipe.opponent == "self" and recipe.after_exploring == "best" and recipe.keeps_rewards
        off_policy &= defines(type(rules.game), "outcome") or not defines(type(rules.game), "sample_outcome")
        expected_outcomes = recipe.expected_outcomes if off_policy else 0
        self._planner, self._planning_steps = None, recipe.planning_steps
        if off_policy and not recipe.running_mean and (recipe.planning_steps or recipe.patience):
            most_outcomes = max(expected_outcomes, 1)
            self._planner = Planner(rules, values.table, recipe.max_rows, most_outcomes, seeded(*seeds).bits())
        self._backup = Backup(
            own_turns,
            {"best": BEST, "played": PLAYED, "nothing": NOTHING}[recipe.after_exploring],
            recipe.rewards is not None,
            np.array(list({**rules.facts.rewards, **(recipe.rewards or {})}.values()), np.float64),
            recipe.potential,
            recipe.max_rows,
            recipe.learning_rate_power,
        )
        self._outcomes = expected_outcomes if expected_outcomes or recipe.seats_apart(rules.turns) else None
        self._transitions = np.zeros(recipe.max_moves, TRANSITION)
        self._scratch = rules.action_buffer(), np.empty(rules.facts.actions), np.empty(rules.facts.players)
        self._calm_episodes = 0
        super().__init__(rules, values.table, EpisodeScheduler(rules, recipe, self._freeze))
        self._moves_per_call //= 1 + (self._planning_steps if self._planner else 0)

    @property
    def settled(self) -> bool:
        """Calm episodes prove nothing, since they may never get to where the rewards are."""
        return 0 < self._values.recipe.patience <= self._calm_episodes and bool(self._planner and self._planner.solved)

    def _play(self, episodes: int) -> TrainStats:
        values, scheduler = self._values, self._scheduler
        longest, rows = values.recipe.max_moves * values.q_function().seats(), len(self.table)
        self.table.make_room(longest if rows < values.recipe.max_rows else 0, longest)
        plan, opponent = scheduler.plan(episodes), scheduler.opponent(self._random)
        game, backup, tally = values.rules.game, self._backup, np.zeros(1, TALLY)
        with Watch(values.rules.facts.name, self._transitions, *self._scratch):
            train(game, self._targets(), backup, self._outcomes, plan, opponent, self._transitions, tally, self._random)
        counts = {name: tally[name].item() for name in TALLY.names or ()}
        if self._planner:
            counts["changed"] += self._plan(self._planner, counts)
        played, updates = counts["episodes"], max(counts["updates"], 1)
        scheduler.played(played)
        self._calm_episodes = 0 if counts["changed"] or counts["unseen"] else self._calm_episodes + played
        sums = Counter(unseen=counts["unseen"], refused=counts["refused"], new_rows=len(self.table) - rows)
        if opponent is not None:
            sums["rival_moves"] = counts["rival_moves"]
        means = plan.means(played) | {name: counts[name] / updates for name in ("td_error", "learning_rate")}
        return TrainStats(played, counts["moves"], sums).with_means(**means)

    def _plan(self, planner: Planner, counts: dict[str, int]) -> int:
        """Returns how many values changed. It sweeps again as patience ends, since merges may have changed some too."""
        patience, calm = self._values.recipe.patience, self._calm_episodes
        if counts["changed"] or calm < patience <= calm + counts["episodes"]:
            planner.wake()
        if not self._planning_steps and calm >= min(patience, _STALLED):
            self._planning_steps = 1
        return planner.plan(self._targets, self._planning_steps * counts["moves"]) if self._planning_steps else 0

    def _targets(self) -> Targets:
        return Targets(self._values.q_function(), self._values.recipe.discount, *self._scratch)

    def _freeze(self) -> Callable[[], QFunction]:
        return ExactValues(self._values.rules, self._values.recipe, self.table.copy()).q_function


@kernel
def _key(game: Game, table: ExactQ, state: State, action: int, after: State) -> int:
    return table.key(game, state, action, after)


@kernel
def _record(game: Game, table: ExactQ, state: State, action: int, after: State) -> tuple[int, bool]:
    """A move's visits, and whether it has a row."""
    record = table.slots.records[table.slots.find(table.key(game, state, action, after))]
    return record["visits"], record["mark"] != EMPTY
