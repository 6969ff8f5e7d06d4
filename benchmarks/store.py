"""What the Q-store costs: syncs, Redis's memory, and queries of a live run. It needs redis-server.

    python -m benchmarks.store [PART...] [--time 2m]

scaling   the same changes, synced to a table and to one with ten times the rows
exact     point queries of an exact table while it trains
ntuple    2048 on two one-thread workers: their syncs, Redis's memory against its bound, and queries
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click
import numpy as np

from benchmarks.common import qarena, report, scratch_runs
from qarena import Run, train
from qarena.cluster.private_redis import PrivateRedis, installed_server
from qarena.inference.table_reader import open_reference
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.store.redis.client import connect
from qarena.store.redis.compaction import compacted_segments
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.redis.writer import Writer
from qarena.store.rows import Replica, Rows
from qarena.store.segments import change_layout
from qarena.store.train_stats import TrainStats

Results = dict[str, Any]

_ROWS, _CHANGED_ROWS = 500_000, 100_000
_QUERIES = 500
_ALONE = {"evaluation_games": 0, "tournament_share": 0}
_BOARD = "2,4,8,16/0,0,4,2/0,0,2,0/0,0,0,0"


@contextmanager
def own_redis() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="qarena-") as folder, closing(PrivateRedis(Path(folder))) as redis:
        yield redis.url


@contextmanager
def live_run(game: str, redis: str, **flags: Any) -> Iterator[Run]:
    """Once it has committed episodes."""
    with scratch_runs() as runs:
        run = train(game, runs=runs, redis=redis, detach=True, **flags)
        try:
            while not (status := run.wait(0.5)).tasks[game].episodes:
                if not status.active:
                    raise SystemExit(f"the run is {status.state}: {status.error}")
            yield run
        finally:
            run.stop()


def seconds(action: Callable[..., object], *arguments: Any) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


class Scripted:
    """A replica that sends given changes, and merges them as the real one does."""

    def __init__(self, replica: Replica) -> None:
        self.clear, self.load, self.apply = replica.clear, replica.load, replica.apply
        self.changes: Rows

    def take_changes(self) -> Rows:
        return self.changes


def scaling(redis: str, _: str) -> Results:
    task = Task(plan_task("connect4", preset="exact"))
    keys = np.random.default_rng(0).integers(0, 2**64, 10 * _ROWS, dtype=np.uint64)

    def changes(count: int) -> Rows:
        return Rows(np.sort(keys[:count]), {name: np.ones(count, dtype) for name, dtype in change_layout(task.schema)})

    results = {}
    for rows in (_ROWS, 10 * _ROWS):
        manager = TableManager(Table(connect(redis), f"rows-{rows}", task.name, task.schema), epoch=1)
        manager.restore(None)
        replica = Scripted(task.algorithm.learner([0], 1).table)
        writer = Writer(manager.table, manager.issue("writer"), replica)  # type: ignore[arg-type]
        other = Writer(manager.table, manager.issue("other"), task.algorithm.learner([1], 1).table)
        writer.pull()
        replica.changes = changes(rows)
        writer.sync(TrainStats())
        manager.compact()
        other.pull()
        replica.changes, before = changes(_CHANGED_ROWS), writer.bytes_sent
        rounds = [(seconds(writer.sync, TrainStats()), seconds(other.pull)) for _ in range(15)]
        results[f"{rows:,} rows"] = {
            "changed_rows": _CHANGED_ROWS,
            "bytes_a_sync": (writer.bytes_sent - before) // len(rounds),
            "sync_ms": round(1000 * median(sync for sync, _ in rounds), 1),
            "merge_ms_in_another_worker": round(1000 * median(merge for _, merge in rounds), 1),
        }
    return results


def exact(redis: str, _: str) -> Results:
    chance, waits = random.Random(0), []
    with (
        live_run("connect4", redis, preset="exact", time="1h", set=_ALONE) as run,
        open_reference(str(run.folder), "connect4") as source,
    ):
        source.query(["start"])  # compiles, if no query ever has
        for _query in range(_QUERIES):
            waits.append(seconds(source.query, ["".join(chance.choices("1234567", k=chance.randint(1, 6)))]))
            time.sleep(0.04)
        if not source.live:
            raise SystemExit("the run ended before the queries did")
        task = run.status().tasks["connect4"]
    return {
        "rows": task.rows,
        "queries": _QUERIES,
        "median_ms": round(1000 * median(waits), 2),
        "p95_ms": round(1000 * quantiles(waits, n=20)[-1], 2),
    }


def ntuple(redis: str, duration: str) -> Results:
    server, task = connect(redis), Task(plan_task("2048"))
    entries: dict[str, tuple[int, int]] = {}
    empty, memory, queries = server.node_info()[0]["used_memory"], [], None
    with live_run("2048", redis, workers=2, threads=1, time=duration) as run:
        table = Table(server, run.name, "2048", task.schema)
        while (status := run.wait(0.2)).active:
            memory.append(server.node_info()[0]["used_memory"] - empty)
            entries |= {entry.name: (entry.size, entry.rows) for entry in table.view().entries}
            if queries is None and status.tasks["2048"].progress > 0.6:
                queries = _ntuple_queries(run)
    state, trained = table.state(), status.tasks["2048"]
    return {
        "seconds": trained.seconds,
        "rows": trained.rows,
        "sync_share": trained.sync_share,
        "syncs": state.head,
        "seconds_between_a_workers_syncs": round(2 * trained.seconds / state.head, 2),
        "seconds_a_sync": round(trained.sync_seconds / state.head, 3),
        "megabytes_a_sync": round(median(size for size, _ in entries.values()) / 1e6, 1),
        "rows_a_sync": round(median(rows for _, rows in entries.values())),
        **_costs_of_the_log(table, task),
        "snapshot_megabytes": round(state.snapshot_bytes / 1e6),
        "redis_peak_megabytes": round(max(memory) / 1e6),
        "redis_peak_megabytes_by_quarter": [round(part.max() / 1e6) for part in np.array_split(memory, 4)],
        "redis_bound_megabytes": round(2 * (state.snapshot_bytes + state.log_cap) / 1e6),
        **(queries or {}),
    }


def _ntuple_queries(run: Run) -> Results:
    qarena("query", run.folder, "2048", _BOARD)  # compiles, if no query ever has
    command = seconds(qarena, "query", run.folder, "2048", _BOARD)
    began = time.perf_counter()
    with open_reference(str(run.folder), "2048") as source:
        source.query([_BOARD])
        first = time.perf_counter() - began
        later = median(seconds(source.query, [_BOARD]) for _ in range(20))
    return {
        "query_command_seconds": round(command, 2),
        "first_answer_seconds": round(first, 2),
        "later_answers_median_ms": round(1000 * later, 1),
    }


def _costs_of_the_log(table: Table, task: Task) -> Results:
    """To merge the entries that the run has left into a warm replica, and to fold them into its snapshot."""
    replica, state = task.algorithm.learner([0], 1).table, table.state()
    entries = table.view(state.generation, state.trimmed).entries

    def merge() -> None:
        for entry in entries:
            for changes in table.pieces(entry, table.changes):
                replica.apply(changes)

    def compact() -> None:
        table.upload("snapshot:benchmark", compacted_segments(table, replace(table.view(), entries=entries)))

    merge()
    size = sum(entry.size for entry in entries)
    return {f"{work.__name__}_ms_a_megabyte": round(1e9 * seconds(work) / size, 2) for work in (merge, compact) if size}


_PARTS = {part.__name__: part for part in (scaling, exact, ntuple)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--time", "duration", default="2m", help="For the 2048 run.")
def main(parts: tuple[str, ...], duration: str) -> None:
    if installed_server() is None:
        raise SystemExit("this benchmark needs redis-server on PATH")
    results = {}
    for part in parts or _PARTS:
        with own_redis() as redis:
            results[part] = _PARTS[part](redis, duration)
    report("store", results, _panels(results))


def _panels(results: Results) -> dict[str, dict[str, float]]:
    panels = {}
    if sizes := results.get("scaling"):
        panels["Milliseconds to sync the same changes"] = {size: sizes[size]["sync_ms"] for size in sizes}
    if waits := results.get("exact"):
        panels["Milliseconds to query a live exact table"] = {"median": waits["median_ms"], "95%": waits["p95_ms"]}
    if run := results.get("ntuple"):
        names = ("megabytes_a_sync", "snapshot_megabytes", "redis_peak_megabytes", "redis_bound_megabytes")
        panels["2048 in Redis"] = {name.replace("_", " "): run[name] for name in names}
    return panels


if __name__ == "__main__":
    main()
