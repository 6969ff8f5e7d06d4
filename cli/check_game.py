"""`qarena check-game`."""

import sys
import textwrap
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
    """Test a game against the invariants that training relies on, and show the moves that break one.

    GAME is a built-in name, FILE.py:Class or module:Class. The exit status is 1 if one is broken.
    """
    count = parse_count(positions)
    if count > _MOST_POSITIONS:
        raise InputError(f"--positions can be {_MOST_POSITIONS:,} at most: check again with another --seed instead")

    from qarena.games.checker.random_games import InvalidGame, check
    from qarena.games.registry import make
    from qarena.learning.settings import plan_task

    options = dict(pair.partition("=")[::2] for pair in pairs)
    try:
        checked_game = make(game, plan_task(game, settings=options).options)
    except InvalidGame as refusal:
        checked_game = refusal.game
    report = check(checked_game, count, seed)
    if as_json:
        print_json(report.to_json())
    else:
        _print_report(report)
    sys.exit(0 if report.passed else 1)


def _print_report(report: "CheckReport") -> None:
    click.echo(f"{report.game}: looked at {report.positions:,} positions of {report.games:,} random games")
    for one in report.verdicts:
        click.echo(f"  {click.style(one.verdict.ljust(9), _COLOURS[one.verdict])} {one.invariant}")
        if violation := one.violation:
            lines = [violation.message]
            if violation.moves:
                shown = [*violation.moves[:_MOVES_SHOWN], *["..."] * (len(violation.moves) > _MOVES_SHOWN)]
                lines += [f"from:     {violation.start}", f"moves:    {' '.join(shown)}"]
            if violation.position is not None:
                lines.append(f"position: {violation.position}")
            click.echo(textwrap.indent("\n".join(lines), " " * 14))
