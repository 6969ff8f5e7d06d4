"""The cliff walk and the maximisation bias of Sutton and Barto's chapter 6, averaged over many seeds.

    python -m benchmarks.textbook [--seeds 100] [-o CHART.png]

Each run is a learner on its own, without a store, so that there can be hundreds of them.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import RESULTS
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.store.train_stats import TrainStats

EXAMPLES = Path(__file__).parent.parent / "examples"
CLIFF, BIAS = f"{EXAMPLES}/cliff_walk.py:CliffWalk", f"{EXAMPLES}/maximisation_bias.py:MaximisationBias"
POINTS = 60


def runs(game: str, algorithm: str, seeds: int, episodes: int) -> Iterator[tuple[list[TrainStats], Agent]]:
    """For each seed, what happened in each of `POINTS` equal stretches, and the agent at the end."""
    task = Task(plan_task(game, settings={"algorithm": algorithm}))
    for seed in range(seeds):
        learner, agent = task.algorithm.learner([seed], 1), Agent(task)
        stretches = [learner.train(episodes // POINTS, math.inf, Progress()) for _ in range(POINTS)]
        agent.table.apply(learner.table.cut().rows())
        yield stretches, agent


def greedy_path(agent: Agent) -> tuple[str, ...]:
    """It is cut off if it goes round in a circle."""
    path = ["3,0"]
    while (answer := agent.query(path[-1])).best and len(set(path)) == len(path):
        path.append(next(move.after for move in answer.actions if move.action == answer.best))
    return tuple(path)


def cliff_walk(board: Any, curve: Any, seeds: int, episodes: int = 3000) -> dict[str, Any]:
    figures = {}
    for name in ("sarsa", "q_learning"):
        scores, paths = [], Counter[tuple[str, ...]]()
        for stretches, agent in runs(CLIFF, name, seeds, episodes):
            scores.append([stats.counts["score"] / stats.episodes for stats in stretches])
            paths[greedy_path(agent)] += 1
        rows, columns = np.array([cell.split(",") for cell in paths.most_common(1)[0][0]], int).T
        board.plot(columns, rows, marker=".", label=name)
        curve.plot(np.arange(1, POINTS + 1) * episodes // POINTS, np.mean(scores, axis=0), label=name)
        lengths = Counter(str(len(path) - 1) if path[-1] == "3,11" else "circle" for path in paths.elements())
        figures[name] = {"moves_of_greedy_path": lengths, "return_in_last_third": np.mean(np.array(scores)[:, 40:])}
    board.fill_between([0.5, 10.5], 2.5, 3.5, color="lightgray", label="cliff")
    board.set(title="Cliff walk: the commonest greedy path", xlim=(-0.5, 11.5), ylim=(3.5, -1.5), xticks=[], yticks=[])
    curve.set(title="Cliff walk: return while exploring", xlabel="episodes", ylim=(-100, 0))
    return figures


def maximisation_bias(curve: Any, seeds: int, episodes: int = 300) -> dict[str, Any]:
    figures = {}
    for name in ("q_learning", "double_q"):
        by_seed = [[stats.moves / stats.episodes - 1 for stats in run] for run, _ in runs(BIAS, name, seeds, episodes)]
        left = 100 * np.mean(by_seed, axis=0)  # Going left takes two moves, and going right one.
        curve.plot(np.arange(1, POINTS + 1) * episodes // POINTS, left, label=name, color=f"C{len(figures) + 1}")
        figures[name] = {"percent_left_at_most": left.max(), "percent_left_in_last_50": left[-10:].mean()}
    curve.axhline(5, color="gray", linestyle="--", label="exploring alone")
    curve.set(title="Maximisation bias: % going left", xlabel="episodes", ylim=(0, 100))
    return figures


@click.command(help=__doc__)
@click.option("--seeds", default=100)
@click.option("-o", "output", type=Path, default=RESULTS / "textbook.png")
def main(seeds: int, output: Path) -> None:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    board, returns, bias = figure.subplots(1, 3)
    figures = {"cliff_walk": cliff_walk(board, returns, seeds), "maximisation_bias": maximisation_bias(bias, seeds)}
    board.legend(ncols=3, loc="upper center")
    returns.legend()
    bias.legend()
    output.parent.mkdir(exist_ok=True)
    figure.savefig(output, dpi=90)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
