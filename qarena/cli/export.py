"""`qarena export` and `transitions`: a table, or played games, as one file."""

from pathlib import PurePath
from typing import Any

import click

from qarena.cli.options import json_option, print_result, run_options
from qarena.core.errors import InputError


@click.command()
@click.argument("run")
@click.argument("game")
@click.option("-o", "--output", metavar="FILE", required=True, help="Its suffix names the format.")
@click.option(
    "--bits",
    type=click.Choice([32, 16, 8]),
    default=32,
    help="Round a network's weights for a smaller file. 8 can cost much strength.",
)
@click.option("--max-moves", metavar="N", help="Moves to try in finding positions. Default: 200k, or all for JSON.")
@run_options
def export(run: str, game: str, output: str, bits: int, max_moves: str | None, as_json: bool, **location: Any) -> None:
    """Write a table as one file. RUN may also be a .qarena file.

    \b
    FILE.qarena              for qarena.load_agent, which needs neither Ray nor Redis
    FILE.onnx                a network or an n-tuple table, for ONNX Runtime in any language
    FILE.json                an exact table by position, or the weights of any other
    FILE.parquet, FILE.npz   every row, for analysis; FILE.csv too for an exact table
    """
    from qarena.core.units import parse_count
    from qarena.runs.table_reader import open_table

    if output.strip() in ("", "-"):
        raise InputError("name the file to write, like -o bot.qarena")
    limit = None if max_moves is None else 0 if max_moves == "0" else parse_count(max_moves)
    with open_table(run, game, **location) as reader:
        _report(output, reader.task.name, reader.export(output, bits, limit), as_json)


@click.command()
@click.argument("game")
@click.argument("file")
@click.option("-o", "--output", metavar="FILE", required=True, help="FILE.parquet or FILE.npz.")
@json_option
def transitions(game: str, file: str, output: str, as_json: bool) -> None:
    """Turn the games that a tournament saved in FILE into a row for each move."""
    from qarena.export.column_files import WRITERS, check_library
    from qarena.export.transitions import read_transitions
    from qarena.store.disk.storage_path import StoragePath

    if (suffix := PurePath(output).suffix.lower()) not in (".parquet", ".npz"):
        raise InputError("transitions are written as Parquet or NPZ: give -o FILE.parquet or -o FILE.npz")
    check_library(suffix)
    with StoragePath.at(output).writing() as target:
        name, columns = read_transitions(file, game)
        WRITERS[suffix](target, columns)
    _report(output, name, len(columns["step"]), as_json)


def _report(output: str, game: str, rows: int, as_json: bool) -> None:
    from qarena.store.disk.storage_path import StoragePath

    size = StoragePath.at(output).size()
    amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB"
    written = {"file": output, "game": game, "rows": rows, "bytes": size}
    print_result(as_json, written, f"Wrote {output}: {rows:,} rows of {game}, {amount}.")
