"""An n-tuple table outside training: values in bulk, and the size, speed and strength of its ONNX exports.

    python -m benchmarks.exports values [--time 2m] [--run RUN]
    python -m benchmarks.exports onnx GAME [--time 2m] [--run RUN] [--games N]

Times are the process's CPU time, on one thread.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import onnxruntime

from benchmarks.common import qarena, report, scratch_runs, trained
from qarena import Agent, open_run, tournament
from qarena.core.random import seeded
from qarena.tables.position_arrays import cells_of_states

time_option = click.option("--time", "duration", default="2m")
run_option = click.option("--run", type=click.Path(path_type=Path), help="Keep the run here, or use the one here.")


def afterstates(agent: Agent, count: int) -> list[Any]:
    """The positions after every legal move of the agent's own games, where one move in 50 is random."""
    rules, random, found = agent.rules, seeded(0), list[Any]()
    state = rules.start(random)
    while len(found) < count:
        actions, scores = agent.rate(state)
        if not actions:
            state = rules.start(random)
            continue
        found += [rules.play(state, action)[0] for action in actions]
        chosen = random.below(len(actions)) if random.below(50) == 0 else scores.index(max(scores))
        state = rules.sample_outcome(found[chosen - len(actions)], random)
    return found[:count]


def per_second(function: Callable[[Any], object], positions: Any) -> float:
    """The median of five calls, after one that compiles."""
    seconds = []
    for _ in range(6):
        began = time.process_time()
        function(positions)
        seconds.append(time.process_time() - began)
    return len(positions) / float(np.median(seconds[1:]))


@click.group(help=__doc__)
def main() -> None:
    onnxruntime.disable_telemetry_events()


@main.command()
@time_option
@run_option
def values(duration: str, run: Path | None) -> None:
    """`agent.values` on 2048 positions from the agent's own games, shuffled so that neighbours share few rows."""
    with scratch_runs() as runs:
        training = trained("2048", run := run or runs / "run", "--time", duration)
        agent = open_run(run).agent("2048")
    states = afterstates(agent, 500_000)
    cells, random = cells_of_states(agent.rules, states, []), np.random.default_rng(0)
    speeds = {
        "array, in the order of play": per_second(agent.values, cells),
        "array, shuffled": per_second(agent.values, random.permutation(cells)),
        "array of random boards": per_second(agent.values, random.integers(0, [12] * 16 + [1], cells.shape)),
        "texts": per_second(agent.values, list(map(agent.rules.game.show, states[:10_000]))),
    }
    report("values", {"training": training, "positions_per_second": speeds}, {"Positions a second": speeds})


@main.command()
@click.argument("game")
@time_option
@run_option
@click.option("--games", default=2000)
def onnx(game: str, duration: str, run: Path | None, games: int) -> None:
    """Each size of export against the run's own table. The matches use .qarena files with the same rounded weights."""
    options, sizes = onnxruntime.SessionOptions(), {}
    options.intra_op_num_threads = 1
    with scratch_runs() as runs:
        training = trained(game, run := run or runs / "run", "--time", duration)
        agent = open_run(run).agent(game)
        cells = cells_of_states(agent.rules, afterstates(agent, 10_000), [])
        for bits in (32, 16, 8):
            written = qarena("export", run, game, "-o", runs / "bot.onnx", "--bits", bits)
            session = onnxruntime.InferenceSession(runs / "bot.onnx", options)
            errors = abs(session.run(None, {"cells": cells})[0] - agent.values(cells))
            speed = per_second(lambda some: session.run(None, {"cells": some}), cells)  # noqa: B023
            figures = {"weights": written["rows"], "megabytes": written["bytes"] / 1e6, "positions_per_second": speed}
            sizes[f"{bits} bits"] = figures | {"mean_error": errors.mean(), "largest_error": errors.max()}
        for bits in (16, 8):
            qarena("export", run, game, "-o", runs / f"{bits}.qarena", "--bits", bits)
            match = tournament(game, runs / f"{bits}.qarena", run, games=games, in_process=True).to_json()
            sizes[f"{bits} bits"] |= {"players": match["players"], "against_the_run": match["pairs"][0]}
    panel = {name: figures["megabytes"] for name, figures in sizes.items()}
    report(f"onnx-{game}", {"training": training, **sizes}, {"Megabytes": panel})


if __name__ == "__main__":
    main()
