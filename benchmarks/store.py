"""What the Q-store costs: syncs, Redis's memory, and queries of a live run. It needs redis-server.

    python -m benchmarks.store [PART...] [--time 2m]

scaling   the same changes, synced to a table and to one with ten times the rows
exact     point queries of an exact table while it trains
ntuple    2048 on two one-thread workers: their syncs, Redis's memory, and queries
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click
import numpy as np

from benchmarks.common import qarena, report, scratch_runs
from qarena import Run, train
from qarena.cluster.private_redis import PrivateRedis, installed_server
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.runs.table_reader import open_table
from qarena.store.redis.client import connect
from qarena.store.redis.replica_sync import ReplicaSync
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.rows import Rows
from qarena.store.segments import entry_layout
from qarena.store.train_stats import TrainStats
from qarena.tables.exact import ExactTable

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


def scaling(redis: str, _: str) -> Results:
    task = Task(plan_task("connect4", preset="exact"))
    keys, layout = np.random.default_rng(0).integers(0, 2**64, 10 * _ROWS, np.uint64), entry_layout(task.schema)

    def sync_seconds(count: int) -> float:
        replica.learn(Rows(keys[:count], {name: np.ones(count, dtype) for name, dtype in layout}))
        return seconds(lambda: steps.rebase(steps.exchange(steps.cut(TrainStats(), None), patience=0)))

    results = {}
    for rows in (_ROWS, 10 * _ROWS):
        manager = TableManager(Table(connect(redis), f"rows-{rows}", task.name, task.schema), epoch=1)
        manager.restore(None)
        replica = ExactTable(task.schema)
        steps = ReplicaSync(manager.table, manager.issue("writer"), replica)
        steps.log_reader.catch_up()
        sync_seconds(rows)
        before, syncs = steps.writer.bytes_sent, [sync_seconds(_CHANGED_ROWS) for _ in range(15)]
        results[f"{rows:,} rows"] = {
            "changed_rows": _CHANGED_ROWS,
            "bytes_a_sync": (steps.writer.bytes_sent - before) // len(syncs),
            "sync_ms": round(1000 * median(syncs), 1),
        }
    return results


def exact(redis: str, _: str) -> Results:
    chance, waits = random.Random(0), []
    with (
        live_run("connect4", redis, preset="exact", time="1h", set=_ALONE) as run,
        open_table(str(run.folder), "connect4") as source,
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
    empty, memory, queries = server.node_info()[0]["used_memory"], [], None
    with live_run("2048", redis, workers=2, threads=1, time=duration) as run:
        table = Table(server, run.name, "2048", task.schema)
        while (status := run.wait(0.2)).active:
            memory.append(server.node_info()[0]["used_memory"] - empty)
            if queries is None and status.tasks["2048"].progress > 0.6:
                queries = _ntuple_queries(run)
    state, trained = table.state(), status.tasks["2048"]
    return {
        "seconds": trained.seconds,
        "rows": trained.rows,
        "sync_share": trained.sync_share,
        "rounds": state.merged_rounds,
        "seconds_a_round": round(trained.seconds / state.merged_rounds, 2),
        "paused_seconds_a_round": round(trained.sync_seconds / 2 / state.merged_rounds, 3),
        "exchange_seconds_a_round": round(trained.exchange_seconds / 2 / state.merged_rounds, 3),
        "snapshot_megabytes": round(state.snapshot_bytes / 1e6),
        "redis_peak_megabytes": round(max(memory) / 1e6),
        "redis_peak_megabytes_by_quarter": [round(part.max() / 1e6) for part in np.array_split(memory, 4)],
        **(queries or {}),
    }


def _ntuple_queries(run: Run) -> Results:
    qarena("query", run.folder, "2048", _BOARD)  # compiles, if no query ever has
    command = seconds(qarena, "query", run.folder, "2048", _BOARD)
    began = time.perf_counter()
    with open_table(str(run.folder), "2048") as source:
        source.query([_BOARD])
        first = time.perf_counter() - began
        later = median(seconds(source.query, [_BOARD]) for _ in range(20))
    return {
        "query_command_seconds": round(command, 2),
        "first_answer_seconds": round(first, 2),
        "later_answers_median_ms": round(1000 * later, 1),
    }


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
        names = ("snapshot_megabytes", "redis_peak_megabytes")
        panels["2048 in Redis"] = {name.replace("_", " "): run[name] for name in names}
    return panels


if __name__ == "__main__":
    main()
