"""`qarena check-game`."""

import sys
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from qarena.cli.options import json_option, print_json
from qarena.core.errors import InputError
from qarena.core.units import parse_count

if TYPE_CHECKING:
    from qarena.games.checker.random_games import CheckReport

_MOST_POSITIONS = 1_000_000
_MOVES_SHOWN = 200
_COLOURS = {"holds": "green", "broken": "red", "unchecked": "yellow"}


@click.command("check-game")
@click.argument("game")
@click.option("--positions", default="1000", metavar="N", help="How many to look at, from random games. Default: 1000.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="S", help="One seed gives one result.")
@click.option("--set", "pairs", multiple=True, metavar="game.KEY=VALUE", help="One of the game's options.")
@json_option
def check_game(game: str, positions: str, seed: int, pairs: tuple[str, ...], as_json: bool) -> None:
    """Test a game against the laws that training relies on, and show the moves that break one.

    GAME is a built-in name, FILE.py:Class or module:Class. The exit status is 1 if a law is broken.
    """
    count = parse_count(positions)
    if count > _MOST_POSITIONS:
        raise InputError(f"--positions can be {_MOST_POSITIONS:,} at most: check again with another --seed instead")

    from qarena.games.checker.random_games import InvalidGame, check
    from qarena.games.registry import make
    from qarena.learning.settings import plan_task

    options = dict(pair.partition("=")[::2] for pair in pairs)
    try:
        subject = make(game, plan_task(game, settings=options).options)
    except InvalidGame as refusal:
        subject = refusal.game
    report = check(subject, count, seed)
    if as_json:
        print_json({"passed": report.passed, **asdict(report)})
    else:
        _print_report(report)
    sys.exit(0 if report.passed else 1)


def _print_report(report: "CheckReport") -> None:
    click.echo(f"{report.game}: looked at {report.positions:,} positions of {report.games:,} random games")
    for law in report.laws:
        click.echo(f"  {click.style(law.verdict.ljust(9), _COLOURS[law.verdict])} {law.law}")
        if breach := law.breach:
            lines = [breach.message]
            if breach.moves:
                shown = [*breach.moves[:_MOVES_SHOWN], *["..."] * (len(breach.moves) > _MOVES_SHOWN)]
                lines += [f"from:     {breach.start}", f"moves:    {' '.join(shown)}"]
            if breach.position is not None:
                lines.append(f"position: {breach.position}")
            click.echo(textwrap.indent("\n".join(lines), " " * 14))
