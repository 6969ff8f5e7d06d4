"""`logs`. It needs the run's folder or its Redis, and never Ray."""

import textwrap
from contextlib import closing
from datetime import datetime
from typing import Any

import click

from qarena.cli.options import print_json, run_options

_COLOURS = {"warning": "yellow", "error": "red"}


@click.command()
@click.argument("run")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run is over. With --json, a line each.")
@run_options
def logs(run: str, follow: bool, runs: str | None, redis: str | None, as_json: bool) -> None:
    """Show a run's events and its workers' errors."""
    from qarena.runs.run_log import follow_log, read_log
    from qarena.runs.run_status import read_status
    from qarena.store.location import locate

    with closing(locate(run, runs, redis)) as location:
        if as_json and not follow:
            print_json(read_log(location))
            return
        last = None
        for entry in follow_log(location) if follow else read_log(location):
            print_json(entry) if as_json else _print_entry(entry)
            last = entry["kind"]
        status = read_status(location)
    if last != "end" and not status.active:  # It ended without a word, or is from a release that kept no log.
        click.echo(f"Run {status.run} is {status.state}. {status.error or ''}".strip(), err=True)


def _print_entry(entry: dict[str, Any]) -> None:
    line = f"{datetime.fromtimestamp(entry['at']):%Y-%m-%d %H:%M:%S} {entry['level']:7} {entry['message']}"
    click.secho(line, fg=_COLOURS.get(entry["level"]))
    if "traceback" in entry:
        click.echo(textwrap.indent(entry["traceback"].rstrip(), "    "))
