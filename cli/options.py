"""Flags and output that several commands share."""

import json
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
runs_option = click.option("--runs", metavar="DIR", help="Where runs live. Default: $QARENA_RUNS, else ./runs.")
redis_option = click.option("--redis", metavar="URL", envvar="QARENA_REDIS", help="The run's Redis, or $QARENA_REDIS.")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))
