"""`qarena query`: the values of moves, from a run that is live or finished, or from an export."""

import re
import sys
from itertools import chain

import click

from qarena.cli.options import print_json, run_options
from qarena.core.errors import InputError, unknown
from qarena.core.text import decode, read_text

_FILE_BYTES = 64 * 2**20


# Boards such as `--X-O----` start with a dash.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("game")
@click.argument("positions", nargs=-1, metavar="[POSITION]...")
@click.option("--file", metavar="FILE", help="More positions, one a line; - for standard input.")
@click.option("--depth", type=int, metavar="D", help="Moves to search ahead. 1, the default, plays by the table.")
@click.option("--time", metavar="D", help="Search each position for this long, such as 50ms, or until --depth.")
@run_options
def query(
    run: str,
    game: str,
    positions: tuple[str, ...],
    file: str | None,
    depth: int | None,
    time: str | None,
    as_json: bool,
    runs: str | None,
    redis: str | None,
) -> None:
    """Show the value of each move in some positions, or at the start.

    RUN is a name, a path or an exported file; RUN@3 is its third checkpoint, and RUN@best its champion.
    """
    _refuse_misspelt_flags(run, game, *positions)
    text = _read(file) if file else ""

    from rich.console import Console

    from qarena.cli.boards import draw_answer
    from qarena.games.position_files import read_positions
    from qarena.runs.table_reader import open_table

    console, answer = Console(), None
    with open_table(run, game, runs=runs, redis=redis) as reader:
        rules = reader.task.rules
        asked = chain(positions, read_positions(rules, text, file)) if file else positions or ["start"]
        for answer in reader.answers(asked, depth, time):
            if as_json:
                print_json(answer.to_json())
            else:
                console.print(draw_answer(rules, answer))
    if answer is None:
        raise InputError(f"there is no position in {'standard input' if file == '-' else file}")


def _refuse_misspelt_flags(*arguments: str) -> None:
    for argument in arguments:
        if re.fullmatch(r"--[a-z][a-z-]+(=.*)?", argument) and set(argument) - set("-xo"):
            flags = [flag for parameter in query.params for flag in parameter.opts if flag.startswith("--")]
            raise unknown("flag", argument.partition("=")[0], flags)


def _read(file: str) -> str:
    if file != "-":
        return read_text(file, _FILE_BYTES)
    data = sys.stdin.buffer.read(_FILE_BYTES + 1)
    if len(data) > _FILE_BYTES:
        raise InputError(f"standard input is larger than the limit of {_FILE_BYTES >> 20} MB: split it")
    return decode(data)
