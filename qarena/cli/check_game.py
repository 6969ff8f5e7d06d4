"""`qarena check-game`."""

import logging
import sys
import textwrap
from typing import TYPE_CHECKING, Any

import click

from qarena.cli.options import json_option, print_json
from qarena.core.errors import InputError
from qarena.core.units import parse_count

if TYPE_CHECKING:
    from qarena.games.checker.random_games import CheckReport
    from qarena.games.contract import Facts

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
    from qarena.games.checker.turn_warnings import turn_warnings
    from qarena.games.registry import make
    from qarena.learning.settings import plan_task, recipe_settings

    options = dict(pair.partition("=")[::2] for pair in pairs)
    logging.getLogger(turn_warnings.__module__).setLevel(logging.ERROR)  # The report has them.
    try:
        spec = plan_task(game, settings=options)
        checked_game, recipe = make(game, spec.options), recipe_settings(spec.recipe)
    except InvalidGame as refusal:
        checked_game, recipe = refusal.game, {}
    report = check(checked_game, count, seed)
    warnings = turn_warnings(checked_game) if recipe else []
    table: dict[str, Any] = {name: recipe[name] for name in ("algorithm", "tuples", "bins") if name in recipe}
    if as_json:
        print_json(report.to_json() | {"warnings": warnings} | table)
    else:
        _print_report(report)
        _print_table(table, checked_game.facts())
        for warning in warnings:
            click.echo(f"{click.style('warning:', 'yellow')} {warning}")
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


def _print_table(table: dict[str, Any], facts: "Facts") -> None:
    if "tuples" not in table:
        if table:
            click.echo(f"learned by default with the algorithm {table['algorithm']}")
        return
    source = "its own" if facts.tuples else "chosen from its cells and shape"
    click.echo(f"learned by default with {len(table['tuples'])} tuples, {source}:")
    listed = " ".join(",".join(map(str, cells)) for cells in table["tuples"])
    click.echo(textwrap.fill(listed, 120, initial_indent="  ", subsequent_indent="  "))
    for number, (cell, edges) in enumerate(table["bins"], len(facts.cells)):
        click.echo(f"  {number} is cell {cell} in bins that begin at {','.join(map(str, (0, *edges)))}")
