"""A trained Sokoban policy on levels that it has not seen: played at depth 1, and as the guide of a search.

python -m benchmarks.sokoban_policy POLICY.qarena LEVELS

Each search stops at its first solution. The unguided one is A*, with which `solve` begins.
"""

import time
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from benchmarks.common import report
from qarena.core.random import seeded
from qarena.export.exports import load_agent
from qarena.games.contract import State
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.play.agent import Agent
from qarena.play.evaluation import evaluate_player
from qarena.play.players import as_learned
from qarena.puzzles.patterns.guide import PolicyGuide, read_guide
from qarena.puzzles.shortest_paths.table import PathsTable
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.solver.attempt import Attempt
from qarena.puzzles.solver.guided import GuidedAttempt
from qarena.puzzles.solver.strategies import SOLVING
from qarena.tables.flat import Weights

EFFORT, MOST_BYTES = 1_000_000, 1 << 27


def searched(begin: Callable[[State], Attempt | GuidedAttempt], starts: list[State]) -> dict[str, Any]:
    begin(starts[0]).advance(1, seeded(0))  # This compiles.
    began, expanded, pushes = time.process_time(), [], []
    for start in starts:
        attempt = begin(start)
        while not attempt.over:
            attempt.advance(EFFORT, seeded(0))
        expanded.append(attempt.expanded)
        if solutions := attempt.solutions():
            pushes.append(max(solutions.values()))
    return {
        "solved": len(pushes),
        "pushes": sum(pushes),
        "mean expanded": round(float(np.mean(expanded)), 1),
        "median expanded": float(np.median(expanded)),
        "CPU seconds": round(time.process_time() - began, 1),
    }


@click.command(help=__doc__)
@click.argument("policy", type=click.Path(exists=True, dir_okay=False))
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
def main(policy: str, file: str) -> None:
    agent, levels = load_agent(policy), read_levels(file).levels
    rules, game = agent.rules, agent.rules.game
    guide, starts = PolicyGuide(rules, read_guide(rules, policy)), [rules.parse(level.position) for level in levels]
    table, played = PathsTable(rules), Rules(make("sokoban", {}, levels))

    def unguided(start: State) -> Attempt:
        return Attempt(game.puzzle(start, 0), table, [start], SOLVING[0].config, EFFORT, MOST_BYTES)

    result = {
        f"depth 1, {name}": {"solved": evaluate_player(played, as_learned("", one), None, 0).details["solved"]}
        for name, one in (("empty table", Agent(agent.task)), ("trained", agent))
    }
    result["unguided search"] = searched(unguided, starts)
    empty = PolicyGuide(rules, Weights(1 << 10))
    result["search by an empty table"] = searched(
        lambda at: GuidedAttempt(rules, empty, at, EFFORT, MOST_BYTES), starts
    )
    result["guided search"] = searched(lambda start: GuidedAttempt(rules, guide, start, EFFORT, MOST_BYTES), starts)
    searches = {name: row["mean expanded"] for name, row in result.items() if "search" in name}
    report("sokoban-policy", result, {"Positions expanded, a level": searches})


if __name__ == "__main__":
    main()
