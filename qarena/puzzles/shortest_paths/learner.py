"""Shares a worker's time among the levels, and writes what its searches prove into the table.

Every open level gets an attempt with each strategy, then all get attempts with more effort, and so on, so a hard
level never holds up an easy one. Workers deal the attempts among themselves by number, without talking. On a hard level
they search side by side, and follow each other's leads through the table.

An episode is one short stretch of an attempt, and a move is one option played in it.
"""

import heapq
import math
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qarena.core.random import seeded
from qarena.games.contract import State
from qarena.learning.algorithm import Progress
from qarena.puzzles.contract import UNREACHABLE, PuzzleGame
from qarena.puzzles.shortest_paths.recipe import PathsRecipe
from qarena.puzzles.shortest_paths.table import PathsTable
from qarena.puzzles.solver.attempt import Attempt
from qarena.puzzles.solver.guided import Guide, GuidedAttempt
from qarena.puzzles.solver.planned import PlannedAttempt
from qarena.puzzles.solver.solver import Solver
from qarena.puzzles.solver.strategies import GUIDED, REWORKING, SHORTENING, SOLVING, Strategy
from qarena.store.train_stats import TrainStats

_EPISODE_EFFORT = 50_000
_FIRST_EFFORT = 30_000
_GROWTH = 3
_LAST_GROWTH = 12
_REWORK_DELAY = 1
"""How many rounds the attempts at a shorter solution lag behind those at a first one."""
_SHORTENING_PASSES = 10
_MOST_SHORTENING_EFFORT = 200_000
_LEAST_SHARED_EFFORT = 200_000
"""An easy level is solved before its leads could be of use."""


class _QueuedAttempt(NamedTuple):
    round: int
    turn: int
    """In the first rounds the levels take turns with each strategy. After those, a level's attempts come together."""
    level: int
    number: int
    rework: bool


def is_dealt_to(progress: Progress, level: int, number: int, levels_left: int) -> bool:
    """Whether this worker makes a level's attempt with this number.

    With more workers than a round has attempts, several make the same one, each with its own seed. The deal shifts
    whenever it would repeat, so that no worker keeps to the same strategies.
    """
    hands = min(progress.workers, len(SOLVING) * levels_left)
    return (level + number + number // math.lcm(hands, len(SOLVING))) % hands == progress.worker % hands


def _growth(completed_rounds: int) -> int:
    return _GROWTH ** min(completed_rounds, _LAST_GROWTH)


class PathsLearner:
    def __init__(
        self, game: PuzzleGame, table: PathsTable, recipe: PathsRecipe, seeds: Sequence[int], guide: Guide | None
    ) -> None:
        self._guide, self._solving = guide, (GUIDED, *SOLVING) if guide else SOLVING
        self._game, self.table, self._recipe, self._random = game, table, recipe, seeded(*seeds)
        self._most_bytes = recipe.search_megabytes << 20
        self._solver = Solver(game, table, self._most_bytes)
        starts = np.array([table.key(game.opening(level)) for level in range(game.openings())], np.int64)
        # A board that is there twice is one level here.
        keys, places, copies = np.unique(starts, return_index=True, return_counts=True)
        order = np.argsort(places)
        self._keys, self._places, self._copies = keys[order], places[order], copies[order]
        self._progress = Progress()
        self._episodes = self._work()
        self._shortening = False
        """Whether a first solution is being shortened, which the run should wait for."""
        self._warm_up()

    @property
    def settled(self) -> bool:
        rows = self.table.lookup(self._keys.view(np.uint64)).columns
        closed = rows["estimate"] >= rows["proven"]
        if not self._recipe.improve:
            closed |= rows["proven"] != UNREACHABLE
        return bool(closed.all() and rows["counted"].all()) and not self._shortening

    def train(self, episodes: int, seconds: float, progress: Progress) -> TrainStats:
        deadline, played, moves = time.monotonic() + seconds, 0, 0
        self._progress = progress
        while played < episodes:
            if (stretch := next(self._episodes)) is None:  # The work is done, and the run may want to end.
                if played:
                    break
                continue
            played, moves = played + 1, moves + stretch
            if time.monotonic() >= deadline:
                break
        return TrainStats(played, moves, self._count() if played else Counter())

    def _work(self) -> Iterator[int | None]:
        """The moves of each episode, for ever. With nothing left to prove, it plays the solutions.

        It begins at the first `train`, when the table has been read from the store.
        """
        yield from self._rounds(self._recipe.improve)
        yield None
        yield from self._rounds(improve=True)
        yield None
        while True:
            level = self._random.below(len(self._keys))
            line = self._line(level)
            self.table.merge_column("visits", dict.fromkeys(map(self.table.key, line[1:]), 1))
            yield len(line) - 1

    def _rounds(self, improve: bool) -> Iterator[int]:
        rows = self.table.lookup(self._keys.view(np.uint64)).columns
        queue = [self._queued(number, level, False) for level, number in enumerate(rows["attempts"].tolist())]
        heapq.heapify(queue)
        while queue:
            _, _, level, number, rework = heapq.heappop(queue)
            key = int(self._keys[level])
            row = self.table.row(key)
            if row["estimate"] >= row["proven"]:
                continue
            if row["proven"] != UNREACHABLE and not rework:
                if improve:
                    heapq.heappush(queue, self._queued(int(row["reworks"]), level, True))
                continue
            if is_dealt_to(self._progress, level, number, levels_left=len(queue) + 1):
                yield from self._solve_and_shorten(level, number, rework)
                self.table.merge_column("reworks" if rework else "attempts", {key: number + 1})
            heapq.heappush(queue, self._queued(number + 1, level, rework))

    def _queued(self, number: int, level: int, rework: bool) -> _QueuedAttempt:
        completed_rounds = number // len(REWORKING if rework else self._solving)
        turn = number if _FIRST_EFFORT * _growth(completed_rounds) < _LEAST_SHARED_EFFORT else 0
        return _QueuedAttempt(completed_rounds + rework * _REWORK_DELAY, turn, level, number, rework)

    def _solve_and_shorten(self, level: int, number: int, rework: bool) -> Iterator[int]:
        """An attempt, and if it finds a solution, a few passes that take the obvious detours out of it."""
        strategies, key = REWORKING if rework else self._solving, int(self._keys[level])
        growth = _growth(number // len(strategies))
        strategy, effort, misses = strategies[number % len(strategies)], _FIRST_EFFORT * growth, len(SHORTENING) - 1
        for passes in range(_SHORTENING_PASSES + 1):
            before = self.table.row(key)["proven"]
            moves = yield from self._attempt(level, strategy, effort)
            row = self.table.row(key)
            misses = 0 if row["proven"] < before else misses + 1
            again = bool(row["estimate"] < row["proven"]) and misses < len(SHORTENING) and passes < _SHORTENING_PASSES
            self._shortening = again and not rework
            yield moves
            if not again:
                return
            strategy = SHORTENING[passes % len(SHORTENING)]
            effort = min(_FIRST_EFFORT * growth, _MOST_SHORTENING_EFFORT)

    def _attempt(self, level: int, strategy: Strategy, effort: int) -> Generator[int, None, int]:
        """Yields the moves of each episode but the last, and returns those: its results are in the table by then."""
        key, line = int(self._keys[level]), self._line(level)
        if self._game.result(line[0]) == "solved":
            self.table.merge_column("proven", {key: 0})
            return 0
        attempt: Attempt | PlannedAttempt | GuidedAttempt | None
        if self._guide and strategy.guided:
            attempt = GuidedAttempt(self.table.rules, self._guide, line[0], effort, self._most_bytes)
        else:
            attempt = self._solver.begin(line, strategy, effort)
        if attempt is None:
            self.table.merge_column("estimate", {key: UNREACHABLE})
            return 0
        shares = strategy.config.checks > 0 and effort >= _LEAST_SHARED_EFFORT
        while True:
            moves = attempt.advance(_EPISODE_EFFORT, self._random)
            if shares and (keys := attempt.new_leads()):
                self.table.merge_column("visits", dict.fromkeys(keys, 1))
            row = self.table.row(key)
            overtaken = row["estimate"] >= row["proven"] or (len(line) == 1 and row["proven"] != UNREACHABLE)
            if attempt.over or overtaken:
                break
            yield moves
        proven = attempt.solutions()
        self.table.merge_column("proven", proven)
        self.table.merge_column("visits", dict.fromkeys(proven.keys() - {key}, 1))
        self.table.merge_column("estimate", attempt.estimates())
        return moves

    def _line(self, level: int) -> list[State]:
        """The start of a level, and the positions along its best solution."""
        start = self._game.opening(int(self._places[level]))
        if self.table.row(int(self._keys[level]))["proven"] == UNREACHABLE:
            return [start]
        return [start, *(state for _, state in self.table.solution(start))]

    def _count(self) -> Counter[str]:
        """The levels newly decided. Each is counted by one worker, whoever decided it, so that none counts twice."""
        mine = slice(self._progress.worker, None, self._progress.workers)
        keys, copies = self._keys[mine], self._copies[mine]
        rows = self.table.lookup(keys.view(np.uint64)).columns
        solved, dead = (
            (rows["counted"] == 0) & has for has in (rows["proven"] != UNREACHABLE, rows["estimate"] == UNREACHABLE)
        )
        self.table.merge_column("counted", dict.fromkeys(keys[solved | dead].tolist(), 1))
        return Counter(solved=int(copies[solved].sum()), unsolvable=int(copies[dead].sum()))

    def _warm_up(self) -> None:
        """Compiles every kernel before the run's clock starts."""
        start, solution = self._solver.warm_up()
        if self._guide:
            GuidedAttempt(self.table.rules, self._guide, start, _FIRST_EFFORT, 1 << 20).advance(1, seeded(0))
        scratch = PathsTable(self.table.rules)
        scratch.merge_column("proven", solution)
        list(scratch.solution(start))
        scratch.make_room(1024)
