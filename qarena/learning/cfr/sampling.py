"""Linear Monte Carlo CFR with external sampling (Lanctot et al., 2009; Brown and Sandholm, 2019).

In an episode each player in turn tries all of its own moves, against one draw of chance's and of the others' moves.
"""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.games.views import view_key
from qarena.learning.algorithm import Progress
from qarena.learning.cfr.recipe import CfrRecipe
from qarena.search.tree_size import LONGEST_GAME
from qarena.store.rows import Rows
from qarena.store.train_stats import TrainStats
from qarena.tables.exact import EMPTY, ExactChanges, ExactTable, Slots

_OWN_SHARE = 1e-9
"""The average strategy is sampled in the others' walks. A view that only its own player's reach gets this much."""
_SPARE_ROWS = 30_000
_CHANGES_PER_SYNC = 2_000_000
_MOVES, _REFUSED, _TOO_LONG = range(3)
_NODE = np.dtype([("mover", "i8"), ("count", "i8"), ("move", "i8"), ("paid", "f8"), ("has_rows", "?")], align=True)
"""`move` is the place of the move being tried, and `paid` the walking player's rewards on the way to the node."""


class RegretChanges(NamedTuple):
    own: ExactChanges
    workers: int

    def rows(self) -> Rows:
        rows = self.own.rows()
        return Rows(rows.keys, {**rows.columns, "regret": rows.columns["regret"] / self.workers})


class AveragedRegrets(ExactTable):
    """A replica that publishes its share of the workers' mean regret.

    Within a round every worker answers the same opponents. Their sum would repeat that answer many times over.
    """

    workers = 1

    def cut(self) -> RegretChanges:  # type: ignore[override]
        return RegretChanges(super().cut(), self.workers)

    def undo(self, changes: RegretChanges) -> None:  # type: ignore[override]
        super().undo(changes.own)

    def redo(self, changes: RegretChanges) -> None:  # type: ignore[override]
        super().redo(changes.own)


@compiled
class Sampler(NamedTuple):
    turns: Turns
    slots: Slots
    max_rows: int
    random: Random
    counts: np.ndarray
    nodes: np.ndarray
    """This and the next four have a row for each ply of the line that is being walked."""
    actions: np.ndarray
    places: np.ndarray
    strategy: np.ndarray
    values: np.ndarray

    def enter(self, game: Game, state: State, ply: int, player: int) -> None:
        """Sets up a node, with all of the player's moves to be tried, or one of another's."""
        node, mover = self.nodes[ply], self.turns.mover(game, state, ply)
        node["mover"], node["count"] = mover, game.legal(state, self.actions[ply])
        node["has_rows"] = self.match_regrets(view_key(game, state, mover), ply, node["count"])
        node["move"] = 0 if mover == player else self.draw(ply, node["count"])

    def leave(self, ply: int, player: int, weight: float) -> float:
        """Learns from a node whose moves have their values, and returns its own."""
        node, strategy, values = self.nodes[ply], self.strategy[ply], self.values[ply]
        is_own, expected = node["mover"] == player, 0.0
        for i in range(node["count"] if is_own else 0):
            expected += strategy[i] * values[i]
        for i in range(node["count"] if node["has_rows"] else 0):
            row = self.slots.records[self.places[ply, i]]
            row["weight"] += weight * strategy[i] * (_OWN_SHARE if is_own else 1.0)
            if is_own:
                row["regret"] += weight * (values[i] - expected)
                row["value"] += weight * values[i]
                row["reach"] += weight
                row["visits"] += 1
        return expected if is_own else values[node["move"]]

    def match_regrets(self, origin: int, ply: int, count: int) -> bool:
        """Fills in the strategy of a view. Returns whether it has rows, which are then open at its `places`."""
        slots, total = self.slots, 0.0
        is_new = slots.records[slots.find(origin + self.actions[ply, 0])]["mark"] == EMPTY
        has_rows = not is_new or slots.sizes[0] + count <= self.max_rows
        self.counts[_REFUSED] += not has_rows
        for i in range(count if has_rows else 0):
            place = self.places[ply, i] = slots.find(origin + self.actions[ply, i])
            slots.open(place, np.uint64(origin + self.actions[ply, i]))  # type: ignore[arg-type]
            self.strategy[ply, i] = max(slots.records[place]["regret"], 0.0)
            total += self.strategy[ply, i]
        for i in range(count):
            self.strategy[ply, i] = self.strategy[ply, i] / total if total > 0 else 1 / count
        return has_rows

    def draw(self, ply: int, count: int) -> int:
        left, drawn = self.random.uniform() - self.strategy[ply, 0], 0
        while left >= 0 and drawn < count - 1:
            drawn += 1
            left -= self.strategy[ply, drawn]
        return drawn


@inline
def _walk(game: Game, sampler: Sampler, player: int, weight: float) -> None:
    """One deal, depth first. A value is the player's return from the whole game."""
    turns, states = sampler.turns, [game.start(sampler.random)]
    ply, is_new, paid = -1 if game.over(states[0]) else 0, True, 0.0
    while ply >= 0:
        node = sampler.nodes[ply]
        if is_new:
            sampler.enter(game, states[ply], ply, player)
            node["paid"] = paid
        after, reward = game.play(states[ply], sampler.actions[ply, node["move"]])
        following = after if game.over(after) else game.sample_outcome(after, sampler.random)
        paid, is_new = node["paid"] + turns.reward_to(player, node["mover"], 1.0 * reward), not game.over(following)
        sampler.counts[_MOVES] += 1
        if is_new:
            states.append(following)
            ply += 1
            if ply == len(sampler.nodes):
                sampler.counts[_TOO_LONG] += 1
                return
            continue
        value = paid + turns.payoff(game, following, player)
        while ply >= 0:
            node = sampler.nodes[ply]
            sampler.values[ply, node["move"]] = value
            if node["mover"] == player and node["move"] + 1 < node["count"]:
                node["move"] += 1
                break
            value, ply = sampler.leave(ply, player, weight), ply - 1
            states.pop()


@kernel
def _sample(game: Game, sampler: Sampler, episodes: int, first: int, pace: int, moves: int, rows: int) -> int:
    """Plays up to `episodes`, and stops early after `moves` or at `rows`. The run's nth episode has the weight n."""
    played = 0
    while played < episodes and not (played and (sampler.counts[_MOVES] >= moves or sampler.slots.sizes[0] >= rows)):
        for player in range(sampler.turns.players):
            _walk(game, sampler, player, 1.0 + first + played * pace)
        played += 1
    return played


class SamplingLearner:
    settled = False

    def __init__(self, rules: Rules, recipe: CfrRecipe, seeds: Sequence[int]) -> None:
        self.table, self._rules, self._max_rows = AveragedRegrets(recipe.columns), rules, recipe.max_rows
        shape = LONGEST_GAME, rules.facts.actions + 1
        self._random, self._nodes = seeded(*seeds), np.zeros(LONGEST_GAME, _NODE)
        self._scratch = np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape)
        self._head_start: int | None = None
        """A table from another run holds heavy weights, beside which a count from 0 would teach it nothing."""
        self._play(0, 0, 1)

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        deadline, stats, pace = time.monotonic() + seconds, TrainStats(), progress.replicas
        self.table.workers = pace
        if self._head_start is None:
            self._head_start = max(self._episodes_in_table() - progress.episodes, 0)
        first = self._head_start + progress.episodes
        while stats.episodes < episodes:
            stats += self._play(episodes - stats.episodes, first + stats.episodes * pace, pace)
            if time.monotonic() >= deadline or self.table.changed >= _CHANGES_PER_SYNC:
                break
        return stats

    def _episodes_in_table(self) -> int:
        """The mean weight of a visit is half the last."""
        records = self.table.slots.records
        return int(2 * records["reach"].sum() / max(records["visits"].sum(), 1))

    def _play(self, episodes: int, first: int, pace: int) -> TrainStats:
        table, rules, before, counts = self.table, self._rules, len(self.table), np.zeros(3, np.int64)
        spare = max(_SPARE_ROWS, before // 8)
        table.make_room(max(0, min(2 * spare, self._max_rows - before)))
        table.make_room(0, len(table.slots.records) - table.changed)
        room = min(self._max_rows, 7 * len(table.slots.records) // 8)  # Probing needs some empty slots.
        sampler = Sampler(rules.turns, table.slots, room, self._random, counts, self._nodes, *self._scratch)
        with Watch(rules.facts.name, counts):
            played = _sample(
                rules.game, sampler, episodes, first, pace, rules.definition.moves_per_call, before + spare
            )
        if counts[_TOO_LONG]:
            raise InputError(
                f"a game of {rules.facts.name} took over {LONGEST_GAME} moves, which is too long for cfr: "
                "use --set algorithm=network"
            )
        refused = int(counts[_REFUSED]) * (room == self._max_rows)
        return TrainStats(played, int(counts[_MOVES]), Counter(new_rows=len(table) - before, refused=refused))
