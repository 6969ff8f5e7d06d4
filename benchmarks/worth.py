"""What N nodes are worth: they are worth w if one node needs w times the moves of each to be as strong.

    python -m benchmarks.worth 2048 --nodes 8 --moves 80M
    python -m benchmarks.worth connect4 --nodes 8 --moves 4M --positions solved.tsv

It uses the default recipes and full-size tables, with rounds as long as a real run's. Each curve is kept in
results/curves/, so that the one-node curves are played once. Delete that folder after a change to learning.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

from benchmarks.common import RESULTS, report
from benchmarks.connect4 import accuracy, solved_positions
from benchmarks.large_nim import LargeNim, is_won
from benchmarks.nodes import Nodes
from qarena import Agent
from qarena.cluster.private_redis import PrivateRedis
from qarena.core.random import seeded
from qarena.core.units import parse_count
from qarena.games.contract import State
from qarena.games.registry import make
from qarena.games.rules import Rules
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.evaluation import evaluate
from qarena.runs.jobs import parse_settings
from qarena.search.limits import MAX_DEPTH
from qarena.search.policy import HeuristicQ
from qarena.search.searcher import Searcher
from qarena.store.redis.client import connect

Strength = Callable[[Agent], float]
Curve = list[dict[str, float]]

ROOT = Path(__file__).parents[1]
_GROWTH = 2.5


@dataclass(frozen=True)
class Trial:
    game: str
    first_round: float
    round: float
    """A real one-thread worker's moves in its first round of 0.5 s, and once its period has stopped growing."""
    baseline: float
    """The moves that the lone node plays."""
    strength: Strength | None
    """None for a game that is scored on the solved positions of `--positions`."""
    preset: str = "default"


def round_lengths(trial: Trial, until: float) -> Iterator[float]:
    """Rounds grow as a worker's period does, and are stretched a little so that a whole number of them fits."""
    lengths = [trial.first_round]
    while sum(lengths) < until:
        lengths.append(min(lengths[-1] * _GROWTH, trial.round))
    return (length * until / sum(lengths) for length in lengths)


def play_curve(task: Task, trial: Trial, count: int, moves: float, seed: int, strength: Strength) -> Curve:
    """The strength at the end and half-way. A lone node is measured twelve times, evenly in the logarithm of moves."""
    due, curve = [moves / 2 ** (step / 2) for step in range(11, 0, -1)] if count == 1 else [moves / 2], []
    with TemporaryDirectory() as folder, closing(PrivateRedis(Path(folder))) as redis:
        nodes = Nodes(connect(redis.url, timeout=60), task, count, seed)
        for length, following in pairwise([*round_lengths(trial, moves), 0]):
            traffic = nodes.play_round(length, following)
            if nodes.moves_each + following / 2 >= due[0] or not following:
                due = [point for point in due if point > nodes.moves_each + following / 2] or [np.inf]
                curve.append({"moves": nodes.moves_each, "strength": strength(nodes.agent()), **asdict(traffic)})
                click.echo(f"{task.name}, {count} node(s), seed {seed}: {json.dumps(curve[-1])}", err=True)
    return curve


def kept_curve(name: str, settings: Sequence[str], strength: Strength, count: int, moves: float, seed: int) -> Curve:
    path = RESULTS / "curves" / f"{'-'.join([name, *settings])}-{count}x{moves / 1e6:g}M-seed{seed}.json"
    if not path.exists():
        trial = TRIALS[name]
        task = Task(plan_task(trial.game, preset=trial.preset, settings=parse_settings(settings)))
        played = play_curve(task, trial, count, moves, seed, strength)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(played))
    return json.loads(path.read_text())


def moves_to_reach(strength: float, curves: list[Curve]) -> float:
    """Reads the moves off a cubic through all one-node points, in the logarithm of the moves.

    A fit is steadier than the line between two noisy points. Beyond the last point it gives that point's moves.
    """
    points = np.array([(np.log(point["moves"]), point["strength"]) for curve in curves for point in curve])
    grid = np.linspace(points[:, 0].min(), points[:, 0].max(), 1000)
    fitted = np.maximum.accumulate(np.polynomial.Polynomial.fit(*points.T, deg=3)(grid))
    return float(np.exp(np.interp(strength, fitted, grid)))


def mean_score(agent: Agent) -> float:
    return evaluate(agent, 1000).score


def share_of_true_values(agent: Agent) -> float:
    """The share of 5,000 random starts of large Nim whose value has the right sign."""
    random = seeded(12345)
    states = [LargeNim().start(random) for _ in range(5000)]
    return float(np.mean([np.sign(max(agent.rate(state)[1])) == (1 if is_won(state) else -1) for state in states]))


@cache
def solved_endings() -> list[tuple[State, set[int]]]:
    """3,000 Othello positions after 23 random moves in which the choice matters, each with its best moves."""
    rules, random, solved = Rules(make(TRIALS["othello"].game)), seeded(12345), []
    searcher = Searcher(rules)
    while len(solved) < 3000:
        state = rules.start(random)
        for _ in range(23):
            if actions := rules.legal(state):
                state = rules.play(state, actions[random.below(len(actions))])[0]
        actions, scores = searcher.rate(HeuristicQ(rules.turns), state, MAX_DEPTH)
        if len(outcomes := set(map(round, scores))) > 1:
            solved.append((state, {at for at, score in enumerate(scores) if round(score) == max(outcomes)}))
    return solved


def share_of_best_moves(agent: Agent) -> float:
    return float(np.mean([np.argmax(agent.rate(state)[1]) in best for state, best in solved_endings()]))


TRIALS = {
    "2048": Trial("2048", 0.5e6, 6e6, 800e6, mean_score),
    "2048-points": Trial("2048", 0.5e6, 6e6, 800e6, mean_score, preset="points"),
    "connect4": Trial("connect4", 0.07e6, 0.3e6, 40e6, None),
    "othello": Trial(f"{ROOT}/examples/othello.py:Othello", 0.3e6, 0.1e6, 16e6, share_of_best_moves),
    "large-nim": Trial(f"{ROOT}/benchmarks/large_nim.py:LargeNim", 0.5e6, 0.3e6, 64e6, share_of_true_values),
}


def strength_measure(name: str, positions: Path | None) -> Strength:
    if strength := TRIALS[name].strength:
        return strength
    if positions is None:
        raise click.UsageError("Connect Four is scored on solved positions: give --positions")
    solved = solved_positions(positions)
    return lambda agent: accuracy(agent, solved)["right"]


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(TRIALS)))
@click.option("--nodes", "counts", type=int, multiple=True, default=[8])
@click.option("--moves", required=True, help="For each node, like 80M.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[1, 2])
@click.option("--positions", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="For Connect Four.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
def main(
    name: str, counts: list[int], moves: str, seeds: list[int], positions: Path | None, settings: tuple[str, ...]
) -> None:
    curve = partial(kept_curve, name, settings, strength_measure(name, positions))
    ends = {count: [curve(count, parse_count(moves), seed)[-1] for seed in seeds] for count in counts}
    alone = [curve(1, TRIALS[name].baseline, seed) for seed in seeds]
    results: dict[str, Any] = {"one node": alone}
    for count, points in ends.items():
        mean = {key: float(np.mean([point[key] for point in points])) for key in points[0]}
        by_seed = [moves_to_reach(point["strength"], alone) / point["moves"] for point in points]
        worth = moves_to_reach(mean["strength"], alone) / mean["moves"]
        results[f"{count} nodes"] = mean | {"worth": worth, "worth by seed": by_seed}
    worths = {f"{count} nodes": results[f"{count} nodes"]["worth"] for count in counts}
    report(f"worth-{name}", results, {f"Worth at {name}, after {moves} moves each": worths})


if __name__ == "__main__":
    main()
