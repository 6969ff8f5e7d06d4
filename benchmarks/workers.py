"""What real workers are worth, counted in moves, and where their time goes. They run through Ray and Redis.

    python -m benchmarks.workers connect4 --workers 16 --time 240s --lone-moves 45M
    python -m benchmarks.workers connect4 --workers 16 --hosts 4 --lone-moves 45M     # as root

The workers may share a few cores, since only their moves count. With `--hosts` they are spread over test hosts, half of
which get less of the processor, and use a Redis Cluster that is 2 ms away.
"""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.common import report, scratch_runs
from benchmarks.hosts import cluster, link_bytes
from benchmarks.lone_node import LoneNode
from qarena import RunStatus, open_run, train
from qarena.core.units import parse_count
from qarena.learning.settings import plan_task
from qarena.learning.task import Task

_QUIET = {"evaluation_games": 0, "tournament_share": 0}
"""On shared cores, the coordinator's games would be counted against the workers."""


def on_this_machine(game: str, runs: Path, flags: dict[str, Any]) -> tuple[list[RunStatus], dict[str, Any]]:
    statuses: list[RunStatus] = []
    train(game, runs=runs, set=_QUIET, progress=statuses.append, **flags)
    return statuses, {}


def on_hosts(game: str, runs: Path, flags: dict[str, Any], count: int) -> tuple[list[RunStatus], dict[str, Any]]:
    with cluster(count, flags["workers"]) as (hosts, redis):
        words = [f"--{flag}={value}" for flag, value in flags.items()] + [f"--set={k}={v}" for k, v in _QUIET.items()]
        hosts[0].qarena_json("train", game, *words, "--ray", "auto", "--redis", redis, "--detach")

        def follow() -> Iterator[RunStatus]:
            while (status := RunStatus.model_validate(hosts[0].status(flags["name"], redis))).active:
                yield status
                time.sleep(2)
            yield status

        statuses = list(follow())
        shutil.copytree(hosts[0].files / "runs" / flags["name"], runs / flags["name"])
        return statuses, {"bytes on each host's link": {host.address: link_bytes(host) for host in hosts[1:]}}


def measure(game: str, flags: dict[str, Any], hosts: int, lone: LoneNode) -> dict[str, Any]:
    with scratch_runs() as runs:
        statuses, figures = on_hosts(game, runs, flags, hosts) if hosts else on_this_machine(game, runs, flags)
        run = open_run(runs / flags["name"])
        agent, tasks = run.agent(), [task for status in statuses for task in status.tasks.values()]
        left = [re.search(r"on (\S+) .* after (\S+)", line["message"]) for line in run.logs()]
        figures |= lone.worth(agent, tasks[-1].moves / flags["workers"])
    workers = [worker for task in tasks for worker in task.workers if worker.staleness]
    return figures | {
        "as `status` estimates it, on these cores": next((task.worth for task in reversed(tasks) if task.worth), None),
        "moves each": tasks[-1].moves / flags["workers"],
        "shares of the workers' time": tasks[-1].time_shares,
        "median round, in seconds": median(worker.period for worker in workers),
        "median staleness, in seconds": median(worker.staleness for worker in workers),
        "episodes of each worker, by host": sorted(" ".join(found.groups()) for found in left if found),
    }


@click.command(help=__doc__)
@click.argument("game")
@click.option("--workers", default=8)
@click.option("--hosts", default=0)
@click.option("--time", "duration", default="240s")
@click.option("--lone-moves", required=True, help="How far the lone node trains: as far as all workers, like 45M.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[1, 2])
def main(game: str, workers: int, hosts: int, duration: str, lone_moves: str, seeds: list[int]) -> None:
    task = Task(plan_task(game))
    lone, flags = LoneNode(task, 1, parse_count(lone_moves)), {"name": "run", "workers": workers, "threads": 1}
    results = {f"seed {seed}": measure(game, flags | {"time": duration, "seed": seed}, hosts, lone) for seed in seeds}
    worths = {seed: figures["worth"] for seed, figures in results.items()}
    report(f"workers-{task.name}", results, {f"What {workers} workers are worth at {task.name}": worths})


if __name__ == "__main__":
    main()
