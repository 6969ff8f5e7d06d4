"""The `qarena` command: finds the subcommand, and turns errors into messages and exit codes."""

import copy
import importlib
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext

import click

from qarena.cli.contained import run_contained
from qarena.cli.waiting import waits_shown
from qarena.core.containment import is_contained
from qarena.core.errors import InputError, QarenaError, RulesFault

# Each command is the function of its name in a module of this package. Those modules import the rest of qarena only
# inside their commands, so that `--help` stays quick.
COMMANDS = {
    "train": "train",
    "resume": "train",
    "sweep": "sweep",
    "status": "run_control",
    "scale": "run_control",
    "extend": "run_control",
    "logs": "logs",
    "stop": "run_control",
    "remove-keys": "run_control",
    "query": "query",
    "eval": "evaluate",
    "export": "export",
    "transitions": "export",
    "tournament": "tournament",
    "calibrate": "calibrate",
    "play": "play",
    "levels": "sokoban",
    "solve": "sokoban",
    "report": "serve",
    "serve": "serve",
    "check-game": "check_game",
    "trust": "trust",
    "doctor": "doctor",
}
_WITHOUT_RULES = ("status", "scale", "extend", "logs", "stop", "remove-keys", "report", "serve", "trust", "doctor")
"""Every other command runs in a process of its own, which is ended if a game's rules hang. `serve` keeps its own."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"qarena.cli.{COMMANDS[cmd_name]}")
        found = next(one for one in vars(module).values() if isinstance(one, click.Command) and one.name == cmd_name)
        if ctx.obj and cmd_name not in _WITHOUT_RULES:
            found = copy.copy(found)
            found.callback = ctx.obj
        return found


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="qarena")
def qarena() -> None:
    """Train game-playing agents by self-play, then query, rate and ship them."""


def main() -> None:
    """The arguments are checked here. A command that runs rules is then given them again, in the other process."""
    arguments = sys.argv[1:]
    embedded = sys.stdout is not sys.__stdout__  # Another process could not write to the caller's stream.
    sys.exit(_run(arguments, None if embedded else lambda **_: run_contained(_run, arguments)))


def _run(arguments: list[str], stand_in: Callable[..., object] | None = None) -> int | str | None:
    """Returns the exit status."""
    try:
        with waits_shown() if is_contained() else nullcontext():
            return qarena.main(arguments, "qarena", standalone_mode=False, obj=stand_in)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except QarenaError as error:
        if isinstance(error, RulesFault) and is_contained():
            raise  # The first process looks for the position.
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except (click.Abort, KeyboardInterrupt):
        return 130
    except SystemExit as end:
        return end.code
    except BrokenPipeError:  # A reader such as `head` has closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _fail(message: str, code: int) -> int:
    click.echo(f"qarena: {message}", err=True)
    return code
