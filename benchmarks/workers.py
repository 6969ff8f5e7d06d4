"""What a second one-thread worker gains, beside what the machine allows.

    python -m benchmarks.workers [GAME...] [--time 1m] [--positions SOLVED.tsv]

One worker trains alone for `--time`, then two such runs side by side: the gain in their moves is the most that the
machine has to give. Then two workers train one table, which is measured at every checkpoint. Their gain is how much
sooner they reach the strength that the lone worker had. Each run's strengths are smoothed by a curve through all of its
checkpoints, as one measurement is too noisy to read a time from.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import report, scratch_runs, trained
from benchmarks.connect4 import accuracy, solved_positions
from qarena import Agent, open_run
from qarena.arena.evaluation import evaluate
from qarena.core.units import parse_duration

_CHECKPOINTS = 6


def train(game: str, run: Path, workers: int, seconds: float) -> dict[str, Any]:
    kept = [f"--set=checkpoint_every={seconds / _CHECKPOINTS}s", "--set=keep_checkpoints=100"]
    return trained(game, run, "--workers", workers, "--threads", 1, "--time", f"{seconds}s", *kept)


def curve(run: Path, strength: Callable[[Agent], float]) -> dict[float, float]:
    """The strength of each checkpoint, by the seconds of training before it."""
    opened = open_run(run)
    saved = {line["seconds"]: line["checkpoint"] for line in opened.metrics() if line["kind"] == "checkpoint"}
    return {seconds: strength(opened.agent(checkpoint=number)) for seconds, number in saved.items() if seconds}


def speed_up(slow: dict[float, float], quick: dict[float, float]) -> float:
    """The factor on time that best lays one curve on the other, each taken as a line over the logarithm of time."""
    points = [(np.log(seconds), float(one is quick), 1.0) for one in (slow, quick) for seconds in one]
    slope, lead, _ = np.linalg.lstsq(np.array(points), np.array([*slow.values(), *quick.values()]))[0]
    return float(np.exp(lead / slope))


def measure(game: str, seconds: float, strength: Callable[[Agent], float]) -> dict[str, Any]:
    with scratch_runs() as runs, ThreadPoolExecutor() as side_by_side:
        alone = train(game, runs / "alone", 1, seconds)
        apart = list(side_by_side.map(lambda name: train(game, runs / name, 1, seconds), ("left", "right")))
        together = train(game, runs / "together", 2, seconds)
        curves = {name: curve(runs / name, strength) for name in ("alone", "together")}
    possible = sum(run["moves_per_second"] for run in apart) / alone["moves_per_second"]
    gain = speed_up(curves["alone"], curves["together"])
    figures = {"sooner": gain, "moves side by side": possible, "share": gain / possible}
    return figures | {"alone": alone, "together": together, "curves": curves}


@click.command(help=__doc__)
@click.argument("games", nargs=-1, type=click.Choice(["2048", "connect4"]))
@click.option("--time", "duration", default="1m")
@click.option("--positions", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="For Connect Four.")
def main(games: tuple[str, ...], duration: str, positions: Path | None) -> None:
    strengths: dict[str, Callable[[Agent], float]] = {"2048": lambda agent: evaluate(agent, 500).score}
    if positions:
        strengths["connect4"] = lambda agent: accuracy(agent, solved_positions(positions))["right"]
    elif "connect4" in games:
        raise click.UsageError("Connect Four is scored on solved positions: give --positions")
    results = {game: measure(game, parse_duration(duration), strengths[game]) for game in games or strengths}
    keys = ("sooner", "moves side by side")
    report("workers", results, {game: {key: figures[key] for key in keys} for game, figures in results.items()})


if __name__ == "__main__":
    main()
