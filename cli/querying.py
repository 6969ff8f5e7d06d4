"""`qarena query`, `eval` and `export`: reading a run, live or finished."""

import re
import sys
from typing import Any

import click

from qarena.cli.options import json_option, print_json, redis_option, runs_option
from qarena.core.errors import InputError, unknown
from qarena.core.text import decode, read_text

_FILE_BYTES = 64 * 2**20

_depth_option = click.option(
    "--depth", type=int, default=1, metavar="D", help="Moves to search ahead. 1, the default, plays by the table."
)


# Boards such as `--X-O----` start with a dash.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("game")
@click.argument("positions", nargs=-1, metavar="[POSITION]...")
@click.option("--file", metavar="FILE", help="More positions, one a line; - for standard input.")
@_depth_option
@redis_option
@runs_option
@json_option
def query(
    run: str, game: str, positions: tuple[str, ...], file: str | None, depth: int, as_json: bool, **place: str | None
) -> None:
    """Show the value of each move in some positions, or at the start.

    RUN is a name or a path; RUN@3 is its third checkpoint, and RUN@best its champion.
    """
    _refuse_misspelt_flags(run, game, *positions)
    lines = _numbered_lines(file) if file else {}

    from qarena.reading import open_reference

    with open_reference(run, game, **place) as source:
        for number, line in lines.items():
            try:
                source.task.rules.parse(line)
            except InputError as error:
                raise InputError(f"{file}, line {number}: {error}") from None
        answers = source.query([*positions, *lines.values()] if positions or file else ["start"], depth)
    if as_json:
        for answer in answers:
            print_json(answer.to_json())
        return

    from rich.console import Console

    from qarena.cli.boards import draw_answer

    console = Console()
    for answer in answers:
        console.print(draw_answer(source.task.rules, answer))


@click.command("eval")
@click.argument("run")
@click.argument("game")
@click.option("--games", metavar="N", help="How many to play.")
@_depth_option
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="S", help="One seed gives one result.")
@redis_option
@runs_option
@json_option
def evaluate_run(
    run: str, game: str, games: str | None, depth: int, seed: int, as_json: bool, **place: str | None
) -> None:
    """Play games by a run's table, without learning, and report how they went."""
    from qarena.arena.evaluation import evaluate
    from qarena.core.units import parse_count
    from qarena.learning.search import check_depth
    from qarena.reading import open_reference

    count = None if games is None else parse_count(games)
    check_depth(depth)
    with open_reference(run, game, **place) as source:
        agent = source.agent()
    evaluation = evaluate(agent, count, depth, seed)
    if as_json:
        print_json(evaluation.to_json())
        return
    click.echo(f"{run} at {agent.task.name}, depth {depth}: {evaluation.headline}")
    for name, value in evaluation.to_json().items():
        click.echo(f"  {name.replace('_', ' '):22} {_in_words(value)}")


@click.command()
@click.argument("run")
@click.argument("game")
@click.option("-o", "--output", metavar="FILE", required=True, help="FILE.csv lists an exact table instead.")
@redis_option
@runs_option
@json_option
def export(run: str, game: str, output: str, as_json: bool, **place: str | None) -> None:
    """Write a table as one file, which qarena.load_agent plays from without Ray or Redis."""
    from qarena.reading import open_reference
    from qarena.store.files import Place

    with open_reference(run, game, **place) as source:
        rows = source.export(output)
    size = Place.at(output).size()
    if as_json:
        print_json({"file": output, "game": source.task.name, "rows": rows, "bytes": size})
    else:
        amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB"
        click.echo(f"Wrote {output}: {rows:,} rows of {source.task.name}, {amount}.")


def _refuse_misspelt_flags(*arguments: str) -> None:
    for argument in arguments:
        if re.fullmatch(r"--[a-z][a-z-]+(=.*)?", argument) and set(argument) - set("-xo"):
            flags = [flag for parameter in query.params for flag in parameter.opts if flag.startswith("--")]
            raise unknown("flag", argument.partition("=")[0], flags)


def _numbered_lines(file: str) -> dict[int, str]:
    if file == "-":
        data = sys.stdin.buffer.read(_FILE_BYTES + 1)
        if len(data) > _FILE_BYTES:
            raise InputError(f"standard input is larger than the limit of {_FILE_BYTES >> 20} MB: split it")
    text = decode(data) if file == "-" else read_text(file, _FILE_BYTES)
    # Only the end of a line is stripped: a Sokoban board's indent is part of it.
    return {number: line.rstrip() for number, line in enumerate(text.split("\n"), 1) if line.strip()}


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_in_words(inner)}" for name, inner in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_in_words, value))}]"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)
