"""2048, end to end: speed beside TDL2048, and strength.

python -m benchmarks.twenty48 speed [--peer PATH] [--time 2m] [--preset points]
python -m benchmarks.twenty48 strength [--time 10m] [--preset large] [--run RUN]
"""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean
from tempfile import TemporaryFile
from typing import Any

import click
import numpy as np
import psutil

from benchmarks.common import qarena, report, scratch_runs, trained
from qarena import Agent, open_run
from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import prefetch
from qarena.core.memory import reserve
from qarena.core.random import seeded
from qarena.core.units import parse_duration
from qarena.tables.record import RECORD

_AHEAD = 32
_PEER_NETWORKS = {"default": "8x6patt", "points": "4x6patt"}
_BLOCK = re.compile(r"^\d+/\d+ (\d+)ms ([\d.]+)ops(?: \[(\d+)\])?\s+local:\s+avg=(\d+)", re.MULTILINE)


def tdl2048(binary: Path, network: str, threads: int, seconds: float) -> dict[str, float]:
    """It reports each thread's every 1,000 games. The score is that of the last of them, played while learning."""
    with TemporaryFile("w+") as output:
        arguments = f"-n {network} -a 1.0 -t 100000 -p {threads}".split()
        process = subprocess.Popen([binary, *arguments], stdout=output)
        time.sleep(seconds)
        for one in [*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)]:
            with suppress(psutil.NoSuchProcess):
                one.kill()
        process.wait()
        output.seek(0)
        blocks = _BLOCK.findall(output.read())
    by_thread = [[block for block in blocks if block[2] == name] for name in {block[2] for block in blocks}]
    if len(by_thread) != threads:
        raise click.ClickException(f"{binary} did not report 1,000 games on each of {threads} threads in that time")
    speeds = [sum(int(ms) * float(ops) for ms, ops, *_ in own) / sum(int(ms) for ms, *_ in own) for own in by_thread]
    return {"moves_per_second": sum(speeds), "mean_score": mean(int(own[-1][3]) for own in by_thread)}


@kernel
def _read_all(weights: np.ndarray, offsets: np.ndarray) -> float:
    total = 0.0
    for i in range(len(offsets) - _AHEAD):
        prefetch(weights, offsets[i + _AHEAD])
        total += weights[offsets[i]]
    return total


def random_reads_a_second(rows: int) -> float:
    """Of one thread, evenly over a table of the same size. Play reads some rows often, so it can beat this."""
    weights, offsets = reserve(RECORD * rows, np.float32), RECORD * np.random.default_rng(0).integers(rows, size=10**7)
    weights[:] = 1
    _read_all(weights, offsets[:0])
    began = time.process_time()
    _read_all(weights, offsets)
    return len(offsets) / (time.process_time() - began)


def reads_a_move(agent: Agent) -> float:
    """Choosing reads each look-up of each legal move. Learning then reads rows that are still in the cache."""
    rules, random, options = agent.rules, seeded(0), []
    state = rules.start(random)
    while actions := rules.legal(state):
        options.append(len(actions))
        state = rules.sample_outcome(rules.play(state, actions[np.argmax(agent.rate(state)[1])])[0], random)
    return mean(options) * agent.task.algorithm.layout.lookups


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--peer", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--time", "duration", default="2m")
@click.option("--threads", "counts", type=int, multiple=True, default=(1, 2))
@click.option("--preset", type=click.Choice(list(_PEER_NETWORKS)), default="default")
def speed(peer: Path | None, duration: str, preset: str, counts: tuple[int, ...]) -> None:
    results: dict[str, Any] = {}
    for threads in counts:
        with scratch_runs() as runs:
            ours = trained(
                "2048", runs / "run", "--time", duration, "--preset", preset, "--workers", 1, "--threads", threads
            )
            ours["mean_score"] = qarena("eval", runs / "run", "2048")["mean_score"]
            agent = open_run(runs / "run").agent()
        reads = reads_a_move(agent) * ours["moves_per_second"] / threads
        ours["share_of_random_reads"] = reads / random_reads_a_second(agent.task.algorithm.layout.rows)
        results[f"qarena on {threads}"] = ours
        if peer:
            theirs = results[f"TDL2048 on {threads}"] = tdl2048(
                peer, _PEER_NETWORKS[preset], threads, parse_duration(duration)
            )
            ours["speed_ratio"] = ours["moves_per_second"] / theirs["moves_per_second"]
    titles = {"moves_per_second": "Moves a second, by threads", "mean_score": f"Mean score after {duration}"}
    panels = {title: {name: figures[key] for name, figures in results.items()} for key, title in titles.items()}
    report("2048-speed", {"time": duration, **results}, panels)


@main.command()
@click.option("--time", "duration", default="10m")
@click.option("--preset", default="default")
@click.option("--run", type=click.Path(path_type=Path), help="Keep the run in this folder, or use the one there.")
@click.option("--deep-games", default=100, help="How many games to play at depth 3.")
def strength(duration: str, preset: str, run: Path | None, deep_games: int) -> None:
    with scratch_runs() as runs:
        run = run or runs / "run"
        training = trained("2048", run, "--time", duration, "--preset", preset)
        played = {"depth 1": qarena("eval", run, "2048", "--games", 2000, "--seed", 1)}
        if deep_games:
            played["depth 3"] = qarena("eval", run, "2048", "--games", deep_games, "--seed", 1, "--depth", 3)
    scores = {depth: result["mean_score"] for depth, result in played.items()}
    report("2048-strength", {"training": training, **played}, {f"Mean score after {duration}": scores})


if __name__ == "__main__":
    main()
