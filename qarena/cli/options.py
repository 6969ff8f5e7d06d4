"""Flags and output that several commands share."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _hide_password(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    """Starts this command again with `--redis` in its environment if the URL has a password, which `ps` would show."""
    if url is None:
        return None
    from qarena.store.redis.urls import without_password

    if without_password(url) != url and sys.platform != "win32":  # There the new process would outlive the command.
        arguments = list(sys.orig_argv)
        for index, argument in enumerate(arguments):
            if argument == f"--redis={url}" or arguments[index : index + 2] == ["--redis", url]:
                del arguments[index : index + (2 if argument == "--redis" else 1)]
                os.execve(sys.executable, arguments, {**os.environ, "QARENA_REDIS": url})
    return url


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
runs_option = click.option("--runs", metavar="DIR", help="Where runs live. Default: $QARENA_RUNS, else ./runs.")
redis_option = click.option(
    "--redis", metavar="URL", envvar="QARENA_REDIS", callback=_hide_password, help="The run's Redis, or $QARENA_REDIS."
)


def run_options(command: F) -> F:
    """Adds the flags of a command that reads a run: `--redis`, `--runs` and `--json`."""
    return redis_option(runs_option(json_option(command)))


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def print_result(as_json: bool, value: Any, text: str) -> None:
    click.echo(json.dumps(value, allow_nan=False) if as_json else text)
