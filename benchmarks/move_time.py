"""How long `agent.act(position, time=...)` really takes, in self-play with each table of a run.

    python -m benchmarks.move_time RUN [--think 50ms] [--moves 500] [--cpu-clock]

The first move, which loads or compiles the search, is reported apart.
"""

import time

import click
import numpy as np

from benchmarks.common import qarena, report
from qarena import Agent, open_run
from qarena.core.random import seeded
from qarena.search import budget

_RANDOM_SHARE = 0.1
"""This share of the moves is replaced by a random one, so that games differ."""


def move_times(agent: Agent, think: str, moves: int) -> dict[str, float]:
    rules, random, wall, cpu = agent.rules, seeded(0), [], []
    state = rules.start(random)
    while len(wall) <= moves:
        position, named = rules.game.show(state), rules.moves(state)
        began = time.perf_counter(), time.process_time()
        move = agent.act(position, time=think)
        wall.append(1000 * (time.perf_counter() - began[0]))
        cpu.append(1000 * (time.process_time() - began[1]))
        if random.uniform() < _RANDOM_SHARE:
            move = list(named)[random.below(len(named))]
        state = rules.sample_outcome(rules.play(state, named[move])[0], random)
        state = state if rules.legal(state) else rules.start(random)
    figures = {"first_ms": wall[0]}
    for prefix, times in (("", wall[1:]), ("cpu_", cpu[1:])):
        for name, percent in (("median", 50), ("p99", 99), ("longest", 100)):
            figures[f"{prefix}{name}_ms"] = float(np.percentile(times, percent))
    return figures


@click.command(help=__doc__)
@click.argument("run")
@click.option("--think", default="50ms")
@click.option("--moves", default=500)
@click.option("--cpu-clock", is_flag=True, help="Let the search count CPU time, which suits a busy machine.")
def main(run: str, think: str, moves: int, cpu_clock: bool) -> None:
    if cpu_clock:
        budget.CLOCK = time.CLOCK_PROCESS_CPUTIME_ID
    results = {game: move_times(open_run(run).agent(game), think, moves) for game in qarena("status", run)["tasks"]}
    slowest = {game: figures["p99_ms"] for game, figures in results.items()}
    report("move_time", {"think": think, **results}, {f"Milliseconds at {think}, 99th percentile": slowest})


if __name__ == "__main__":
    main()
