"""What merging costs: replicas that take turns through the real store code, against one learner.

    python -m benchmarks.replicas [TRIAL...] [--positions SOLVED.tsv] [--set KEY=VALUE]

Each plays a round on the table as of its last sync, then syncs. They are *worth* n learners when one learner needs n
times a replica's episodes to be as strong. No clock is involved, so one seed gives one result.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import report
from benchmarks.connect4 import accuracy, solved_positions
from qarena import Agent
from qarena.arena.evaluation import evaluate
from qarena.cluster.jobs import parse_settings
from qarena.games.connect4.features import random_walks
from qarena.games.rules import Rules
from qarena.learning.algorithm import Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.store.redis.client import in_memory
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.redis.writer import Writer


@dataclass(frozen=True)
class Trial:
    game: str
    settings: dict[str, Any]
    round_episodes: int
    rounds: int
    """For each of 8 replicas. 32 play as many episodes in all."""


# Retries would begin part of the way through, make the last episodes count for more, and flatter the replicas.
_SMALL_2048 = {"tuples": "01234 45678 01245 45689", "retries": 0}
TRIALS = {
    "2048-td": Trial("2048", _SMALL_2048 | {"coherence": "off"}, 50, 40),
    "2048": Trial("2048", _SMALL_2048, 50, 40),
    "connect4": Trial("connect4", {"tuples": random_walks(40, 8)}, 250, 40),
    "tictactoe": Trial("tictactoe", {}, 20, 16),
    "sokoban": Trial("sokoban", {}, 1, 8),
}


def rounds(task: Task, replicas: int, episodes: int, seed: int) -> Iterator[Callable[[], Agent]]:
    """Plays on for ever. After each round it gives a way to read the store's table."""
    table = Table(in_memory(), "replicas", task.name, task.schema)
    manager = TableManager(table, epoch=1, grace_seconds=0)
    manager.take_over()
    manager.restore(None)
    learners = [task.algorithm.learner([seed, replica], 1) for replica in range(replicas)]
    writers = [Writer(table, manager.issue(f"{task.name}-{at}"), one.table) for at, one in enumerate(learners)]
    states = [writer.pull() for writer in writers]

    def agent() -> Agent:
        reader = Agent(task)
        LogReader(table, reader.table).catch_up()
        return reader

    while True:
        for place, (learner, writer) in enumerate(zip(learners, writers, strict=True)):
            progress = Progress(states[place].stats.episodes, place, replicas)
            states[place] = writer.sync(learner.train(writer.reserve(episodes), math.inf, progress))
            manager.maintain()
        yield agent


def worth(strength: float, curve: dict[float, float]) -> float:
    """Where `strength` stands on one learner's curve, between its points by the logarithm of the episodes."""
    return 2 ** float(np.interp(strength, np.maximum.accumulate(list(curve.values())), np.log2(list(curve))))


def measure(trial: Trial, settings: dict[str, Any], strength: Callable[[Agent], float], seed: int) -> dict[str, Any]:
    task = Task(plan_task(trial.game, settings=trial.settings | settings))
    curve = {}
    for done, agent in zip(range(1, 33), rounds(task, 1, trial.round_episodes * trial.rounds // 4, seed), strict=False):
        if done in (1, 2, 4, 8, 16, 24, 32):
            curve[done / 4] = strength(agent())
    results: dict[str, Any] = {"episodes": 8 * trial.rounds * trial.round_episodes, "one learner, by eighths": curve}
    for replicas in (8, 32):
        turns = zip(
            range(8 * trial.rounds // replicas), rounds(task, replicas, trial.round_episodes, seed), strict=False
        )
        merged = strength([agent for _, agent in turns][-1]())
        results[f"{replicas} replicas"] = {
            "strength": merged,
            "one share alone": curve[8 / replicas],
            "worth": worth(merged, curve) * replicas / 8,
        }
    return results


def share_of_true_values(agent: Agent) -> float:
    """Of all positions of a small game for two, those whose value the agent knows."""
    rules: Rules = agent.rules
    right = []

    @cache
    def value(state: Any) -> float:
        moves = [rules.play(state, action) for action in rules.legal(state)]
        true = max((reward - value(after) for after, reward in moves), default=0.0)
        right.append(round(max(agent.rate(state)[1], default=0.0)) == true)
        return true

    value(rules.parse("start"))
    return sum(right) / len(right)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--positions", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="For Connect Four.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
@click.option("--seed", default=0)
def main(names: tuple[str, ...], positions: Path | None, settings: tuple[str, ...], seed: int) -> None:
    strengths: dict[str, Callable[[Agent], float]] = {
        "2048": lambda agent: evaluate(agent, 1000).score,
        "tictactoe": share_of_true_values,
        "sokoban": lambda agent: evaluate(agent).score,
    }
    if positions:
        strengths["connect4"] = lambda agent: accuracy(agent, solved_positions(positions))["right"]
    elif "connect4" in names:
        raise click.UsageError("Connect Four is scored on solved positions: give --positions")
    trials = {name: TRIALS[name] for name in names or TRIALS if TRIALS[name].game in strengths}
    results = {name: measure(one, parse_settings(settings), strengths[one.game], seed) for name, one in trials.items()}
    panels = {
        f"What {group} are worth, in learners": {name: figures[group]["worth"] for name, figures in results.items()}
        for group in ("8 replicas", "32 replicas")
    }
    report("replicas", results, panels)


if __name__ == "__main__":
    main()
