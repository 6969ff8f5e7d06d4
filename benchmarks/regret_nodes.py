"""What N nodes are worth to sampled CFR at Liar's Dice: w, if one node needs w times the moves of each to be as sound.

python -m benchmarks.regret_nodes --nodes 32 --moves 2M --rounds 1000
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.common import report
from benchmarks.nodes import Nodes
from qarena.cluster.private_redis import PrivateRedis
from qarena.core.units import parse_count
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.exploitability import exploitability_of
from qarena.store.redis.client import connect

GAME = f"{Path(__file__).parent}/liars_dice.py:LiarsDice"


def curve(task: Task, count: int, moves: float, rounds: int, seed: int, points: int) -> list[tuple[float, float]]:
    """The moves of each node and the exploitability, after the last rounds."""
    found, length = [], moves / rounds
    with TemporaryDirectory() as folder, closing(PrivateRedis(Path(folder))) as redis:
        nodes = Nodes(connect(redis.url, timeout=60), task, count, seed)
        for left in reversed(range(rounds)):
            nodes.play_round(length, (lambda full: length / 4) if left else None)
            if left < points:
                found.append((nodes.moves_each, exploitability_of(nodes.agent()).value))
    return found


@click.command()
@click.option("--nodes", "count", default=32)
@click.option("--moves", default="2M", help="For each node.")
@click.option("--rounds", default=1000)
@click.option("--seed", default=1)
def main(count: int, moves: str, rounds: int, seed: int) -> None:
    task = Task(plan_task(GAME, settings={"algorithm": "cfr", "sampling": True}))
    [(each, reached)] = curve(task, count, parse_count(moves), rounds, seed, 1)
    alone = curve(task, 1, count * each, count, seed, count)
    # Exploitability falls as a power of the moves, and a fitted line is steadier than two noisy points.
    slope, offset = np.polyfit(*np.log(alone[count // 8 :]).T, deg=1)
    worth = float(np.exp((np.log(reached) - offset) / slope) / each)
    results = {"nodes": count, "rounds": rounds, "moves each": each, "exploitability": reached, "worth": worth}
    report("regret_nodes", results | {"one node": alone}, {"worth": {f"{count} nodes": worth}})


if __name__ == "__main__":
    main()
