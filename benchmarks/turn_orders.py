"""Strength with no settings and no tuples given, on games that qarena has no presets for.

    python -m benchmarks.turn_orders [NAME ...] [--seed 1] [--games 400] [--episodes N]

pig, pig-cells  2 minutes; the exact share of wins against optimal play, over both seats
kalah, hex      2 minutes; the score against mcts:1000, over both seats
trio            20 seconds; the share of all positions in which the move is that of max^n. Also as trio-exact
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.common import qarena, report, scratch_runs
from benchmarks.pig import share_against_optimal_play
from qarena import open_run
from tests.games.turn_games import TRIO, max_n

ROOT = Path(__file__).parent.parent


def against_optimal_pig(run: Path, games: int) -> float:
    return share_against_optimal_play(open_run(run).agent())


def against_mcts(run: Path, games: int) -> float:
    return open_run(run).evaluate(games=games, against=["mcts:1000"]).to_json()["against"]["mcts:1000"]["score"]


def max_n_moves(run: Path, games: int) -> float:
    agent = open_run(run).agent()
    game, right = agent.rules.game, []
    for state, actions in max_n(game).items():
        own = {str(action): values[game.current_player(state)] for action, values in actions.items()}
        right.append(own[agent.act(game.show(state))] == max(own.values()))
    return sum(right) / len(right)


class Case(NamedTuple):
    game: str
    time: str
    judge: Callable[[Path, int], float]
    preset: str = "default"


CASES = {
    "pig": Case(f"{ROOT}/examples/pig.py:Pig", "2m", against_optimal_pig),
    "pig-cells": Case("benchmarks.pig:PigWithCells", "2m", against_optimal_pig),
    "kalah": Case(f"{ROOT}/examples/kalah.py:Kalah", "2m", against_mcts),
    "hex": Case(f"{ROOT}/benchmarks/hex.py:Hex", "2m", against_mcts),
    "trio": Case(TRIO, "20s", max_n_moves),
    "trio-exact": Case(TRIO, "20s", max_n_moves, "exact"),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--seed", default=1)
@click.option("--games", default=400, help="Against mcts:1000.")
@click.option("--episodes", help="In place of the time, for a machine that is not idle.")
def main(names: tuple[str, ...], seed: int, games: int, episodes: str | None) -> None:
    os.environ["PYTHONPATH"] = str(ROOT)  # The workers import the games of this folder.
    results = {}
    with scratch_runs() as runs:
        for name in names or CASES:
            game, time, judge, preset = CASES[name]
            budget = ("--episodes", episodes) if episodes else ("--time", time)
            qarena("train", game, "--runs", runs, "--name", name, "--seed", seed, "--preset", preset, *budget)
            [task] = qarena("status", runs / name)["tasks"].values()
            figures = {key: task[key] for key in ("seconds", "episodes", "moves", "rows", "sync_share")}
            results[name] = {"score": judge(runs / name, games), **figures}
    report("turn_orders", {"seed": seed, **results}, {"Score": {name: one["score"] for name, one in results.items()}})


if __name__ == "__main__":
    main()
