"""A learner that only counts visits, and remembers what it has played, so that any table can be checked exactly."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from qarena.store.rows import Column, Rows
from qarena.store.train_stats import TrainStats

SCHEMA = (Column("visits", "<i8", "add"),)
SHARED_ROWS = 12
"""Every learner visits these. After them comes a row for each learner, which counts its episodes."""
HOT = 1000
"""A learner with hot rows counts its episodes a second time, this many rows further on."""
EPISODES_A_SECOND = 100


class Changes(NamedTuple):
    added: Counter
    before: dict

    def rows(self):
        keys = sorted(self.added)
        return Rows(np.array(keys, np.uint64), {"visits": np.array([self.added[key] for key in keys], np.int64)})


class VisitTable:
    """A `Replica`. It takes rounds `beside_play` as an n-tuple table does, or else in a pause as an exact one does."""

    def __init__(self, beside_play=False):
        self._beside_play = beside_play
        self.visits, self._uncut = Counter(), Changes(Counter(), {})

    def clear(self):
        self.visits = Counter()

    def load(self, rows):
        self.apply(rows)

    def apply(self, changes):
        assert not self._uncut.added
        self.visits.update(_by_key(changes))

    def learn(self, added):
        for key in added:
            self._uncut.before.setdefault(key, self.visits[key])
        self._uncut.added.update(added)
        self.visits.update(added)

    def cut(self):
        changes, self._uncut = self._uncut, Changes(Counter(), {})
        return changes

    def undo(self, changes):
        assert not self._uncut.added
        if self._beside_play:
            self.visits.subtract(changes.added)
        else:
            dict.update(self.visits, changes.before)

    def redo(self, changes):
        self.learn(changes.added)

    def apply_beside_play(self, merged, own):
        if self._beside_play:
            for rows in merged:
                self.visits.update(_by_key(rows))
            for rows in own:
                self.visits.subtract(_by_key(rows))
        return self._beside_play


class HotVisitTable(VisitTable):
    def watch_hot_rows(self, changes):
        assert not self._uncut.added

    def cut_hot_rows(self):
        hot = [key for key in self._uncut.added if key >= HOT]
        return Changes(Counter({key: self._uncut.added.pop(key) for key in hot}), {})


def _by_key(rows):
    return dict(zip(rows.keys.tolist(), rows.columns["visits"].tolist(), strict=True))


class Played(NamedTuple):
    visits: Counter
    seconds: float


class CountingLearner:
    settled = False

    def __init__(self, scheduler, row, beside_play, hot_rows, before_playing):
        self._scheduler, self._before_playing = scheduler, before_playing
        self._speed = EPISODES_A_SECOND * scheduler.random.uniform(0.5, 2)
        self.table = HotVisitTable(True) if hot_rows else VisitTable(beside_play)
        self.row, self.episodes, self.hot_rows = row, 0, hot_rows
        self.history = {0: Played(Counter(), 0)}
        """All that it had played at the end of each slice, by the number of episodes."""

    def train(self, episodes, seconds, progress):
        self._before_playing(self)
        if not episodes:
            return TrainStats()
        random = self._scheduler.random
        if seconds < math.inf:
            share = random.random() if random.random() < 0.03 else 1  # Now and then a sync cannot wait.
            episodes = min(episodes, int(share * seconds * self._speed) + 1)
        self._scheduler.sleep(episodes / self._speed)
        rows = random.sample(range(SHARED_ROWS), random.randint(1, SHARED_ROWS))
        added = Counter(dict.fromkeys([*rows, self.row], episodes))
        self.table.learn(added + Counter({HOT + self.row: episodes * self.hot_rows}))
        before = self.history[self.episodes]
        self.episodes += episodes
        self.history[self.episodes] = Played(before.visits + added, before.seconds + episodes / self._speed)
        return TrainStats(episodes, episodes * len(rows))
