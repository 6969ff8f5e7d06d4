"""How much sooner more workers solve one hard level.

    python -m benchmarks.sokoban_workers FILE --level 12,21 --workers 1 --workers 8

Simulated workers take turns on one core, with the real learner and default settings. In a round each plays for the same
processor time, and then all get each other's changes. Each level is solved on its own.
"""

import time
from pathlib import Path
from statistics import geometric_mean

import click

from benchmarks.common import report
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.level import Level

ROUND_SECONDS = 0.25


def seconds_to_solve(level: Level, workers: int, seed: int, limit: float) -> float:
    """The processor time of the worker that finds the first solution, or `limit` if none does."""
    task = Task(plan_task("sokoban", starts=[level], settings={"improve": False}))
    learners = [task.algorithm.learner([seed, worker], 1) for worker in range(workers)]
    start, clocks, now = task.rules.parse("start"), [0.0] * workers, 0.0
    while now < limit:
        now += ROUND_SECONDS
        for worker, learner in enumerate(learners):
            while clocks[worker] < now:
                began = time.thread_time()
                learner.train(1, ROUND_SECONDS, Progress(worker=worker, workers=workers))
                clocks[worker] += time.thread_time() - began
                if learner.table.proven_move(start) is not None:
                    limit = min(limit, clocks[worker])
                    break
        changes = [learner.table.cut().rows() for learner in learners]
        for worker, learner in enumerate(learners):
            for rows in changes[:worker] + changes[worker + 1 :]:
                learner.table.apply(rows)
    return limit


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--level", "chosen", required=True, help="Like 7 or 1-10,15.")
@click.option("--workers", "counts", type=int, multiple=True, default=[1, 8])
@click.option("--seed", "seeds", type=int, multiple=True, default=[1, 2])
@click.option("--limit", type=float, default=60, help="Seconds for each worker. An unsolved level counts as this long.")
def main(file: Path, chosen: str, counts: list[int], seeds: list[int], limit: float) -> None:
    levels, results = read_levels(file, choose=chosen).levels, {}
    for count in counts:
        times = [seconds_to_solve(level, count, seed, limit) for level in levels for seed in seeds]
        rounded, unsolved = [round(seconds, 1) for seconds in times], times.count(limit)
        results[f"{count} workers"] = {"seconds": rounded, "unsolved": unsolved, "mean": geometric_mean(times)}
    means = {name: row["mean"] for name, row in results.items()}
    report("sokoban-workers", results, {"Seconds to a first solution, geometric mean": means})


if __name__ == "__main__":
    main()
