"""`qarena export`: a table as one file."""

import click

from qarena.cli.options import print_json, run_options
from qarena.core.errors import InputError


@click.command()
@click.argument("run")
@click.argument("game")
@click.option("-o", "--output", metavar="FILE", required=True, help="FILE.csv lists an exact table instead.")
@run_options
def export(run: str, game: str, output: str, as_json: bool, **location: str | None) -> None:
    """Write a table as one file, which qarena.load_agent plays from without Ray or Redis."""
    from qarena.inference.table_reader import open_reference
    from qarena.store.disk.storage_path import StoragePath

    if output.strip() in ("", "-"):
        raise InputError("name the file to write, like -o bot.qarena")
    with open_reference(run, game, **location) as reader:
        rows = reader.export(output)
    size = StoragePath.at(output).size()
    if as_json:
        print_json({"file": output, "game": reader.task.name, "rows": rows, "bytes": size})
    else:
        amount = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB"
        click.echo(f"Wrote {output}: {rows:,} rows of {reader.task.name}, {amount}.")
