"""Connect Four, end to end: right moves on solved positions, and games against a perfect solver.

    python -m benchmarks.connect4 POSITIONS.tsv... [--time 10m] [--run RUN] [--think 50ms] [--cpu-clock]

The games need `pip install bitbully`, which qarena itself never imports.
"""

import random
import time
from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from benchmarks.common import report, scratch_runs, trained
from qarena import Agent, open_run
from qarena.search import budget


def solved_positions(path: Path) -> dict[str, set[str]]:
    """Each position's best columns, from lines of the moves and then the outcome of each column, or x if it is full."""
    best = {}
    for line in path.read_text().splitlines()[1:]:
        position, *labels = line.split()
        outcomes = {str(column): int(label) for column, label in enumerate(labels, 1) if label != "x"}
        best[position] = {column for column, outcome in outcomes.items() if outcome == max(outcomes.values())}
    return best


def accuracy(agent: Agent, best: dict[str, set[str]], **search: Any) -> dict[str, float]:
    agent.act("start", **search)
    began = time.perf_counter()
    right = sum(agent.act(position, **search) in columns for position, columns in best.items())
    return {"right": right / len(best), "ms_a_move": 1000 * (time.perf_counter() - began) / len(best)}


def against_solver(agent: Agent, games: int, **search: Any) -> dict[str, float]:
    """The agent moves first. The solver draws among its best moves: the quickest wins, or the slowest losses."""
    import bitbully

    solver, draws = bitbully.BitBully(), random.Random(0)

    @cache
    def best_replies(position: str) -> list[str]:
        scores = solver.score_all_moves(bitbully.Board([int(move) - 1 for move in position]))
        return sorted(str(column + 1) for column, score in scores.items() if score == max(scores.values()))

    played = []
    for _ in range(games):
        position = agent.act("start", **search)
        while not agent.query(position).terminal:
            position += draws.choice(best_replies(position)) if len(position) % 2 else agent.act(position, **search)
        played.append(position)
    results = Counter(agent.query(position).result for position in played)
    counts = {"wins": results["first"], "draws": results["draw"], "losses": results["second"]}
    return {"score": (counts["wins"] + counts["draws"] / 2) / games, **counts, "distinct": len(set(played))}


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--time", "duration", default="10m")
@click.option("--run", type=click.Path(path_type=Path), help="Keep the run in this folder, or use the one there.")
@click.option("--depth", "depths", type=int, multiple=True, default=(1, 11))
@click.option("--think", "times", multiple=True, default=("50ms",), help="The time for a move.")
@click.option("--cpu-clock", is_flag=True, help="Count that in CPU time, which suits a busy machine.")
@click.option("--games", default=100)
def main(
    files: tuple[Path, ...],
    duration: str,
    run: Path | None,
    depths: tuple[int, ...],
    times: tuple[str, ...],
    cpu_clock: bool,
    games: int,
) -> None:
    if cpu_clock:
        budget.CLOCK = time.CLOCK_PROCESS_CPUTIME_ID
    with scratch_runs() as runs:
        run = run or runs / "run"
        results: dict[str, Any] = {"training": trained("connect4", run, "--time", duration)}
        agent = open_run(run).agent()
    panels = {}
    searches: list[tuple[str, dict[str, Any]]] = [(f"depth {depth}", {"depth": depth}) for depth in depths]
    for label, search in searches + [(f"{think} a move", {"time": think}) for think in times]:
        figures = {path.stem: accuracy(agent, solved_positions(path), **search) for path in files}
        bars = {f"right on {name}": figure["right"] for name, figure in figures.items()}
        if games and find_spec("bitbully"):
            figures["solver"] = against_solver(agent, games, **search)
            bars["score against the solver"] = figures["solver"]["score"]
        results[label], panels[label.capitalize()] = figures, bars
    report("connect4", results, panels)


if __name__ == "__main__":
    main()
