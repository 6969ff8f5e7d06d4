"""What real workers are worth, counted in moves, and where their time goes. They run through Ray and Redis.

    python -m benchmarks.workers 2048 --workers 8 --time 240s

The workers may share a few cores, since only their moves count. The one-node curves are those of `benchmarks.worth`.
"""

from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.common import report, scratch_runs
from benchmarks.worth import TRIALS, Strength, kept_curve, moves_to_reach, strength_measure
from qarena import RunStatus, train


def measure(name: str, workers: int, budget: dict[str, str], seed: int, strength: Strength) -> dict[str, Any]:
    rounds: list[tuple[float, float]] = []

    def note(status: RunStatus) -> None:
        [task] = status.tasks.values()
        rounds.extend((worker.period, worker.staleness) for worker in task.workers if worker.staleness)

    with scratch_runs() as runs:
        game, preset = TRIALS[name].game, TRIALS[name].preset
        run = train(game, preset=preset, workers=workers, threads=1, seed=seed, runs=runs, progress=note, **budget)
        [task], reached = run.status().tasks.values(), strength(run.agent())
    return {
        "moves each": task.moves / workers,
        "strength": reached,
        "shares of the workers' time": task.time_shares,
        "median round, in moves": median(period for period, _ in rounds) * task.moves / workers / task.seconds,
        "median round, in seconds": median(period for period, _ in rounds),
        "median staleness, in seconds": median(staleness for _, staleness in rounds),
    }


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(TRIALS)))
@click.option("--workers", default=8)
@click.option("--time", "duration", default="240s")
@click.option("--episodes", help="In place of --time, for all workers together.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[1, 2])
@click.option("--positions", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="For Connect Four.")
def main(
    name: str, workers: int, duration: str, episodes: str | None, seeds: list[int], positions: Path | None
) -> None:
    budget = {"episodes": episodes} if episodes else {"time": duration}
    strength = strength_measure(name, positions)
    results = {f"seed {seed}": measure(name, workers, budget, seed, strength) for seed in seeds}
    alone = [kept_curve(name, (), strength, 1, TRIALS[name].baseline, seed) for seed in (1, 2)]
    for figures in results.values():
        figures["worth"] = moves_to_reach(figures["strength"], alone) / figures["moves each"]
    worths = {seed: figures["worth"] for seed, figures in results.items()}
    report(f"workers-{name}", results, {f"What {workers} workers are worth at {name}": worths})


if __name__ == "__main__":
    main()
