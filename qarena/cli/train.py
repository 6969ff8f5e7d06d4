"""`train` and `resume`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from qarena.cli.options import F, json_option, print_json, redis_option, runs_option

if TYPE_CHECKING:
    from qarena.api.run import Run

_time_option = click.option("--time", metavar="D", help="How long to train, like 90s or 10m. Start-up is not counted.")
_episodes_option = click.option("--episodes", metavar="N", help="The exact number for each game, like 50k.")
_JOB = (
    _time_option,
    _episodes_option,
    click.option("--preset", metavar="NAME", help="The recipe to start from, such as `classic`."),
    click.option("--set", multiple=True, metavar="KEY=VALUE", help="A job or recipe setting; GAME.KEY for one game."),
    click.option("--levels", metavar="FILE", help="Sokoban levels, in any common form."),
    click.option("--from", "from_run", metavar="RUN[@N]", help="Start from this run's table, and with its recipe."),
)
_PLACEMENT = (
    click.option("--workers", type=int, metavar="N", help="For each game. Default: one on each node."),
    click.option("--threads", type=int, metavar="T", help="For each n-tuple worker. Default: its share of the cores."),
    runs_option,
    redis_option,
    click.option("--ray", metavar="ADDRESS", help="Join this Ray cluster, HOST:PORT or `auto`. Needs --redis."),
    click.option("--detach", is_flag=True, help="Return at once, and train in the background."),
    click.option("--in-process", is_flag=True, help="Use no Ray and no server: for tests and repeatable runs."),
)


def placement_options(command: F) -> F:
    """The flags that say where a run trains. They have the names of `qarena.train`'s keywords."""
    for option in reversed(_PLACEMENT):
        command = option(command)
    return command


def job_options(command: F) -> F:
    """The flags for a new run's budget and recipe. They too have the names of `qarena.train`'s keywords."""
    for option in reversed(_JOB):
        command = option(command)
    return command


@click.command()
@click.argument("games", nargs=-1, metavar="[GAME... | JOB.toml]")
@click.option("--name", metavar="RUN", help="Default: the game's name, or `run`, and a number.")
@click.option("--seed", type=int, metavar="S", help="Default: a random one, which is recorded.")
@job_options
@placement_options
@json_option
def train(games: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Train by self-play. With no arguments: all four games, for a minute."""
    import qarena

    _run(lambda progress: qarena.train(*games, **flags, progress=progress), as_json, flags)


@click.command()
@click.argument("run")
@_time_option
@_episodes_option
@click.option("--set", multiple=True, metavar="KEY=VALUE", help="Change a setting from now on, if that is safe.")
@click.option("--game", multiple=True, metavar="FILE.py:CLASS", help="A game of the run whose file has moved.")
@placement_options
@json_option
def resume(run: str, as_json: bool, **flags: Any) -> None:
    """Train a run further: by --time or --episodes more, or else for the rest of its budget."""
    import qarena

    _run(lambda progress: qarena.resume(run, **flags, progress=progress), as_json, flags)


def _run(start: Callable[[Any], "Run"], as_json: bool, flags: dict[str, Any]) -> None:
    from qarena.cli.summary import print_next_steps, print_summary
    from qarena.cli.training_progress import ProgressDisplay

    with _explaining_the_end(as_json, flags), ProgressDisplay(quiet=flags["detach"]) as display:
        run = start(display.show)
    status = display.last or run.status()
    if as_json:
        print_json(status.to_json())
        return
    if not status.active:
        print_summary(status)
    print_next_steps(status, flags)


@contextmanager
def _explaining_the_end(as_json: bool, flags: dict[str, Any]) -> Iterator[None]:
    """Wraps a foreground run. After a signal it says how to resume, and exits with 130 or 143."""
    from qarena.cli.summary import resume_command
    from qarena.cluster.foreground import Interrupted, RunFailed

    try:
        yield
    except (Interrupted, RunFailed) as end:
        if as_json:
            print_json(end.status.to_json())
        if isinstance(end, RunFailed):
            raise
        how = "was given up; its last checkpoint stands" if end.status.state == "lost" else "is saved"
        click.echo(f"Run {end.status.run} {how}. To go on: {resume_command(end.status, flags)}", err=True)
        sys.exit(end.exit_code)
