"""What N nodes are worth: they are worth w if one node needs w times the processor time of each to be as strong.

    python -m benchmarks.worth 2048 --nodes 32 --moves 40M
    python -m benchmarks.worth connect4 --nodes 32 --moves 2M

It uses the default recipes and full-size tables, one for each node. Time is counted in moves, and a node that syncs
plays as many fewer as its syncs cost. A game for one is judged by its score, and any other by matches.
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.common import report
from benchmarks.lone_node import LoneNode
from benchmarks.nodes import Nodes
from qarena.cluster.private_redis import PrivateRedis
from qarena.core.units import parse_count
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.runs.jobs import parse_settings
from qarena.store.redis.client import connect


def measure(task: Task, count: int, moves: float, seed: int, lone: LoneNode) -> dict[str, Any]:
    with TemporaryDirectory() as folder, closing(PrivateRedis(Path(folder))) as redis:
        nodes = Nodes(connect(redis.url, timeout=60), task, count, seed)
        nodes.train(moves)
        agent = nodes.agent()
    share = nodes.sync_seconds / (nodes.sync_seconds + nodes.play_seconds)
    return lone.worth(agent, nodes.charged_moves) | {"share of syncs": share, **nodes.traffic()}


@click.command(help=__doc__)
@click.argument("game")
@click.option("--nodes", "counts", type=int, multiple=True, default=[8])
@click.option("--moves", required=True, help="For each node, like 2M.")
@click.option("--lone-moves", help="How far the lone node trains. Default: as far as all the nodes together.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[1, 2])
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
def main(
    game: str, counts: list[int], moves: str, lone_moves: str | None, seeds: list[int], settings: tuple[str, ...]
) -> None:
    task, each = Task(plan_task(game, settings=parse_settings(settings))), parse_count(moves)
    lone = LoneNode(task, 1, parse_count(lone_moves) if lone_moves else max(counts) * each)
    results = {
        f"{count} nodes, seed {seed}": measure(task, count, each, seed, lone) for count in counts for seed in seeds
    }
    worths = {name: figures["worth"] for name, figures in results.items()}
    report(f"worth-{task.name}", results, {f"Worth at {task.name}, after {moves} moves each": worths})


if __name__ == "__main__":
    main()
