"""The speed of each textbook algorithm beside that of the built-in exact learner, on one thread and without a store.

    python -m benchmarks.algorithms [GAME ...] [--moves 4M] [--algorithm NAME ...]

All learn with a row for each position and action, a learning rate of 0.1 and their default exploration. Each makes the
same number of moves from an empty table. They take turns in slices, so that a busy machine slows all of them alike, and
CPU time is counted. Compiling is not.
"""

import time
from collections.abc import Sequence

import click

from benchmarks.common import report
from qarena.core.units import parse_count
from qarena.learning.algorithm import Progress
from qarena.learning.kit.loading import TEXTBOOK
from qarena.learning.settings import plan_task
from qarena.learning.task import Task

EXACT = {"rows": "actions", "symmetry": False, "epsilon": 0.1, "learning_rate": 0.1}
ONE_SAMPLE = {"expected_outcomes": 0, "learning_rate_power": 0}
"""These keep the exact learner from doing more work for each move in a game of chance than the others do."""
SLICES = 20


def moves_per_second(game: str, names: Sequence[str], moves: int) -> dict[str, float]:
    settings = {"exact": EXACT | ONE_SAMPLE} | {name: {} for name in names}
    tasks = {name: Task(plan_task(game, settings={"algorithm": name, **own})) for name, own in settings.items()}
    learners = {name: task.algorithm.learner([1], 1) for name, task in tasks.items()}
    made, seconds = dict.fromkeys(learners, 0), dict.fromkeys(learners, 0.0)
    for done in range(1, SLICES + 1):
        for name, learner in learners.items():
            began = time.process_time()
            while made[name] < moves * done / SLICES:
                made[name] += learner.train(10**9, 0, Progress()).moves
            seconds[name] += time.process_time() - began
            learner.table.cut()
    return {name: made[name] / seconds[name] for name in learners}


@click.command(help=__doc__)
@click.argument("games", nargs=-1)
@click.option("--moves", default="4M")
@click.option("--algorithm", "names", multiple=True, help="A name or file.py:Class. By default, the textbook's.")
def main(games: Sequence[str], moves: str, names: Sequence[str]) -> None:
    speeds = {
        game: moves_per_second(game, names or list(TEXTBOOK), parse_count(moves))
        for game in games or ("tictactoe", "connect4", "2048")
    }
    shares = {game: {name: speed / some["exact"] for name, speed in some.items()} for game, some in speeds.items()}
    panels = {f"{game}: speed as a share of the exact learner's": some for game, some in shares.items()}
    report("algorithms", {"moves_per_second": speeds, "share_of_exact": shares}, panels)


if __name__ == "__main__":
    main()
