"""The processor time that full passes take to reach an exploitability, on one thread, once the tree is built.

    python -m benchmarks.regrets

OpenSpiel's C++ CFR+ runs beside them, and so do LiteEFG's CFR+ and DCFR if that package can be imported. Only the
iterations are timed, and each solver measures its own exploitability.
"""

import math
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click
import pyspiel

from benchmarks.common import report
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.exploitability import exploitability_of
from qarena.search.game_tree import game_tree

TARGETS = {"leduc_poker": (0.001, 25), "liars_dice": (0.005, 10)}
"""The exploitability to reach, and the iterations between two looks at it."""


def time_to(target: float, step: int, iterate: Callable[[int], object], measure: Callable[[], float]) -> dict[str, Any]:
    seconds, iterations, reached = 0.0, 0, math.inf
    while reached > target:
        began = time.process_time()
        iterate(step)
        seconds, iterations = seconds + time.process_time() - began, iterations + step
        reached = measure()
    click.echo(f"{reached:.2g} after {iterations} iterations and {seconds:.3g} s", err=True)
    return {"seconds": seconds, "iterations": iterations, "exploitability": reached}


def ours(name: str, target: float, step: int) -> dict[str, Any]:
    """The time includes writing the table after each step."""
    task, began = Task(plan_task(f"openspiel:{name}")), time.process_time()
    game_tree(task.rules)
    building = time.process_time() - began
    task.algorithm.learner([0], 1).train(1, math.inf, Progress())  # This compiles.
    learner, agent = task.algorithm.learner([0], 1), Agent(task)

    def measure() -> float:
        agent.table.load(learner.table.rows())  # type: ignore[attr-defined]
        return exploitability_of(agent).value

    timed = time_to(target, step, lambda count: learner.train(count, math.inf, Progress()), measure)
    return timed | {"seconds to build the tree": building}


def openspiel(name: str, target: float, step: int) -> dict[str, Any]:
    game = pyspiel.load_game(name)
    solver = pyspiel.CFRPlusSolver(game)
    return time_to(
        target,
        step,
        lambda count: [solver.evaluate_and_update_policy() for _ in range(count)],
        lambda: pyspiel.exploitability(game, solver.average_policy()),
    )


def liteefg(algorithm: str, name: str, target: float, step: int) -> dict[str, Any]:
    env = import_module("LiteEFG").OpenSpielEnv(pyspiel.load_game(name), traverse_type="Enumerate")
    graph = import_module(f"LiteEFG.baselines.{algorithm}").graph()
    env.set_graph(graph)

    # Its DCFR keeps an average of its own, and that of its CFR+ is kept by the environment.
    own_average = algorithm == "DCFR"
    strategy = graph.current_strategy("average-iterate") if own_average else graph.current_strategy()

    def iterate(count: int) -> None:
        for _ in range(count):
            graph.update_graph(env)
            if not own_average:
                env.update_strategy(strategy)

    def measure() -> float:
        if own_average:
            env.update_strategy(strategy)
        return sum(env.exploitability(strategy, "last-iterate" if own_average else "linear-avg-iterate")) / 2

    return time_to(target, step, iterate, measure)


@click.command()
def main() -> None:
    results = {}
    for name, goal in TARGETS.items():
        results[name] = {"qarena": ours(name, *goal), "OpenSpiel CFR+": openspiel(name, *goal)}
        for algorithm in ("CFRplus", "DCFR") if find_spec("LiteEFG") else ():
            results[name][f"LiteEFG {algorithm}"] = liteefg(algorithm, name, *goal)
    panels = {
        f"{name}: seconds to {TARGETS[name][0]}": {solver: one["seconds"] for solver, one in solvers.items()}
        for name, solvers in results.items()
    }
    report("regrets", results, panels)


if __name__ == "__main__":
    main()
