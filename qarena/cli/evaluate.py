"""`qarena eval`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import click

from qarena.cli.options import print_json, run_options
from qarena.core.errors import InputError

_MOST_GAMES = 1_000_000


@click.command("eval")
@click.argument("run")
@click.argument("game")
@click.option("--games", metavar="N", help="How many to play, against each opponent if there are any. Default: 1000.")
@click.option("--against", multiple=True, metavar="PLAYER", help="An opponent. Default: the baselines and mcts.")
@click.option("--depth", type=int, metavar="D", help="Moves to search ahead. 1, the default, plays by the table.")
@click.option("--time", metavar="D", help="Search each move for this long, such as 50ms.")
@click.option("--level", metavar="NAME", help="Play at easy, medium or hard, as `qarena calibrate` found them.")
@click.option("--levels", metavar="FILE", help="For Sokoban: play these levels, and not the run's own.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="S", help="One seed gives one result.")
@run_options
def evaluate_run(
    run: str,
    game: str,
    games: str | None,
    against: tuple[str, ...],
    depth: int | None,
    time: str | None,
    level: str | None,
    levels: str | None,
    seed: int,
    as_json: bool,
    **location: str | None,
) -> None:
    """Play games by a run's table, without learning, and report how they went.

    A PLAYER is any that `qarena tournament` takes, such as mcts:1000, file.py:function or another run.
    """
    from qarena.core.units import parse_count
    from qarena.play.player_names import parse_table
    from qarena.runs.table_evaluation import evaluate_table

    count = None if games is None else parse_count(games)
    if count and count > _MOST_GAMES:
        raise InputError(f"--games can be {_MOST_GAMES:,} at most")
    table = parse_table(run, depth=depth, time=time, level=level)
    with redirect_stdout(sys.stderr):  # A user's player may print.
        evaluation = evaluate_table(table, game, count, seed, against, levels=levels, **location)
    if as_json:
        print_json(evaluation.to_json())
        return
    click.echo(f"{table.reference} at {game}, {table.options.describe()}: {evaluation.headline}")
    for name, figure in _figures(evaluation.to_json()):
        click.echo(f"  {name:19} {figure}")


def _figures(details: dict[str, Any]) -> Iterator[tuple[str, str]]:
    intervals = details.pop("intervals", {})
    for name, value in details.items():
        if name == "against":
            for opponent, results in value.items():
                yield f"against {opponent}", _results(results)
        elif name == "playouts":
            continue  # The headline has them.
        elif name == "reached":
            for tile, share in value.items():
                yield f"reached {tile}", _estimate(share, intervals[name][tile], ".1%")
        elif isinstance(value, list):
            yield name, ", ".join(map(str, value)) or "none"
        else:
            form = ",.0f" if isinstance(value, int) or abs(value) >= 100 else ".3g"
            yield name.replace("_", " "), _estimate(value, intervals.get(name), form)


def _results(results: dict[str, Any]) -> str:
    counts = ", ".join(f"{results[kind]:,} {kind}" for kind in ("wins", "draws", "losses"))
    line = f"{_estimate(results['score'], results['interval'], '.1%')}: {counts}"
    if "mean_score" in results:
        line += f"; mean score {_estimate(results['mean_score'], results['mean_score_interval'], 'z.3g')}"
    if results["distinct"] < results["games"] / 10:
        line += f"; only {results['distinct']:,} different games, where `qarena tournament` would vary the openings"
    return line


def _estimate(value: float, interval: Sequence[float] | None, form: str) -> str:
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
