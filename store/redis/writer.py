"""A worker's calls to the store: it reserves episodes, publishes what they taught, and merges its part of a round."""

import math
import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from qarena.core.units import MAX_COUNT
from qarena.store.divergence import check_values
from qarena.store.merging import add_up_alike, merge_round
from qarena.store.redis import round_scripts
from qarena.store.redis.table import Batch, MissingSegment, Table, flatten, stats_fields
from qarena.store.rounding import Rounder
from qarena.store.rows import Rows, concatenate
from qarena.store.segments import contribution_layout, entry_layout
from qarena.store.train_stats import TrainStats

_ROWS_A_PART, _AVERAGED_ROWS_A_PART = 100_000, 400_000
"""A part of a round is worth a merger of its own once all writers together have this many rows in it. Averaging takes
so little time that such a part's cost lies mostly in fetching a segment from each writer."""
_SEGMENTS_A_PART = 2
"""Unless all writers change the same rows, the segments at the ends of a part are read twice."""
_FEWEST_ROWS = 4096
"""A contribution is not cut into smaller segments than this, however many writers there are."""


class Grant(NamedTuple):
    episodes: int
    """This says how many the writer may play in all, counted from its start."""
    writers: int
    """This says how many writers take part in the rounds."""
    alone: bool
    """This says whether this is the only writer, and no changes of others are waiting for a merge."""
    open_round: int
    seconds_left: float
    """This is the time until the open round ends."""
    trained_seconds: float
    """This is the task's training time up to this moment."""


class Receipt(NamedTuple):
    name: str
    round: int
    """The changes are in the log once this many rounds are merged."""


class Writer:
    """One incarnation of a worker, named by the token that the coordinator issued to it.

    One thread may call `reserve` while another makes the other calls. Calls wait through an outage for as long as the
    client's patience. After any error the writer is finished, and its replacement needs a new token.
    """

    def __init__(self, table: Table, token: str) -> None:
        self._table, self._token = table, token
        self._sequence, self._writers = 0, 1
        self._rounder, self._merge_rounder = Rounder(table.schema), Rounder(table.schema)
        self._averages = all(column.averaged for column in table.schema)
        self._rows_a_part = _AVERAGED_ROWS_A_PART if self._averages else _ROWS_A_PART
        self.period = 0.0
        """These are the seconds between syncs that this writer would like.

        A round gets the longest that anyone asked for.
        """
        self.bytes_sent = self.bytes_merged = 0

    def reserve(self, episodes: int = MAX_COUNT) -> Grant:
        """Asks for `episodes` in all, published ones included, and gets those or what the task's limit leaves.

        Reserved episodes are nobody else's until this writer's token is revoked.
        """
        reply = self._script(round_scripts.RESERVE, episodes, round(self.period * 1000))
        granted, writers, unmerged, open_round, left, trained = map(int, reply)
        self._writers = max(writers, 1)
        return Grant(granted, writers, writers == 1 and not unmerged, open_round, left / 1000, trained / 1000)

    def publish(self, changes: Rows, stats: TrainStats, for_round: int | None, leaving: bool = False) -> Receipt:
        """Commits changes with their counters, all or nothing.

        Without `for_round` they go straight into the log, which is right for a writer that is alone.
        Changes that have diverged are refused.
        """
        check_values(self._table.schema, changes)
        layout = (contribution_layout if for_round else entry_layout)(self._table.schema)
        name, rows_a_part = f"{self._token}:{self._sequence + 1}", max(self._rows_a_part // self._writers, _FEWEST_ROWS)
        # Small contributions get small segments, so that several writers can merge them.
        most_rows = max(rows_a_part, len(changes) // (_SEGMENTS_A_PART * self._writers)) if for_round else 2**32
        batch = self._table.upload_rows(name, [self._rounder.rounded(changes)], layout, most_rows)
        if for_round:
            batch = replace(batch, segments=tuple(segment.without_index() for segment in batch.segments))
        parts = max(math.ceil(batch.rows / rows_a_part), len(batch.segments) // _SEGMENTS_A_PART)
        how = for_round or "direct", round(self.period * 1000), "leaving" if leaving else parts
        counters = flatten({"episodes": int(stats.episodes), **stats_fields(stats)})
        [in_round] = self._script(round_scripts.PUBLISH, _manifest(batch), batch.size, *how, *counters)
        self._sequence += 1
        self.bytes_sent += batch.size
        return Receipt(batch.name, int(in_round))

    def merge_available(self, patience: float | None, preferred: int = 0) -> int:
        """Merges parts for as long as any is free, and returns the number of merged rounds."""
        worked = True
        while worked:
            merged, worked = self.merge_part(patience, preferred)
        return merged

    def merge_part(self, patience: float | None, preferred: int = 0) -> tuple[int, bool]:
        """Seals the open round if it is due, and merges one key range of the sealed round if any is free.

        A round waits `patience` seconds for a late writer or a claimed part, or with None for as long as that writer
        is live. Returns the number of merged rounds, and whether there was a part to merge.
        """
        waiting = -1 if patience is None else round(patience * 1000)
        merged, *claim = self._script(round_scripts.CLAIM, waiting, preferred)
        if not claim:
            return int(merged), False
        number, part, parts, seal = int(merged) + 1, int(claim[0]), claim[1], claim[3]
        contributions = [Batch.unpack(manifest, ()) for manifest in claim[2]]
        try:
            entry = self._merge(f"round:{number}:{secrets.token_hex(6)}", contributions, part, parts)
        except MissingSegment:
            if (merged := self._table.state().merged_rounds) < number:
                raise
            return merged, True  # Another writer was quicker, and has deleted the contributions.
        merged = int(self._script(round_scripts.FINISH, number, part, _manifest(entry), entry.size, seal)[0])
        if merged >= number:
            self._table.server.delete(key for batch in contributions for key in self._table.keys(batch))
        return merged, True

    def _merge(self, name: str, contributions: Sequence[Batch], part: int, parts: int) -> Batch:
        schema, pieces = self._table.schema, []
        if bounds := _key_range(contributions, part, parts):
            low, high = map(np.uint64, bounds)
            wanted = [(batch, _segments_within(batch, *bounds)) for batch in contributions]
            self.bytes_merged += sum(batch.segments[index].size for batch, some in wanted for index in some)
            if self._averages:
                found = [[rows] for rows in add_up_alike(schema, self._table.segments_of_all(wanted))]
            else:
                found = self._table.pieces_of_each(wanted)
            streams = [
                (rows[rows.keys.searchsorted(low) : rows.keys.searchsorted(high, "right")] for rows in some)
                for some in found
            ]
            pieces = list(merge_round(schema, streams))
        rounded = [self._merge_rounder.rounded(concatenate(pieces))] if pieces else []
        return self._table.upload_rows(name, rounded, entry_layout(schema))

    def _script(self, source: str, *args: Any) -> list[Any]:
        return self._table.script(source, self._token, self._sequence, *args)


def _manifest(batch: Batch) -> bytes:
    return batch.pack() if batch.segments else b""


def _segments_within(batch: Batch, low: int, high: int) -> range:
    first = bisect_left(batch.segments, low, key=lambda segment: segment.last)
    return range(first, bisect_right(batch.segments, high, key=lambda segment: segment.first))


def _key_range(contributions: Sequence[Batch], part: int, parts: int) -> tuple[int, int] | None:
    """Returns the least and greatest key of a part, or None if the round is too small to need that part.

    The cuts follow the segments of the largest contribution, so the parts are about equal however keys are spread.
    """
    segments = max((batch.segments for batch in contributions), key=len, default=())
    parts = min(parts, len(segments))
    if part >= parts:
        return None
    cuts = [0, *(segments[at * len(segments) // parts].first for at in range(1, parts)), 2**64]
    return cuts[part], cuts[part + 1] - 1
