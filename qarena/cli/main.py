"""The `qarena` command: finds the subcommand, and turns errors into messages and exit codes."""

import importlib
import os
import sys

import click

from qarena.core.errors import InputError, QarenaError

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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"qarena.cli.{COMMANDS[cmd_name]}")
        return next(item for item in vars(module).values() if isinstance(item, click.Command) and item.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="qarena")
def qarena() -> None:
    """Train game-playing agents by self-play, then query, rate and ship them."""


def main() -> None:
    try:
        sys.exit(qarena.main(prog_name="qarena", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except QarenaError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # A reader such as `head` has closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> None:
    click.echo(f"qarena: {message}", err=True)
    sys.exit(code)
