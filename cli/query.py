"""`qarena query` and `eval`: reading a run, live or finished."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from qarena.cli.options import print_json, run_options
from qarena.core.errors import InputError, unknown
from qarena.core.text import decode, read_text

if TYPE_CHECKING:
    from qarena.inference.table_reader import TableReader
    from qarena.learning.agent import Agent, Answer

_FILE_BYTES = 64 * 2**20
_MOST_GAMES = 1_000_000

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
@run_options
def query(
    run: str, game: str, positions: tuple[str, ...], file: str | None, depth: int, as_json: bool, **location: str | None
) -> None:
    """Show the value of each move in some positions, or at the start.

    RUN is a name, a path or an exported file; RUN@3 is its third checkpoint, and RUN@best its champion.
    """
    _refuse_misspelt_flags(run, game, *positions)
    text = _read(file) if file else ""

    from rich.console import Console

    from qarena.cli.boards import draw_answer
    from qarena.inference.position_files import read_positions

    console, answer = Console(), None
    with _opened(run, game, location) as reader:
        rules = reader.task.rules
        asked = chain(positions, read_positions(rules, text, file)) if file else positions or ["start"]
        for answer in reader.answers(asked, depth):
            if as_json:
                print_json(answer.to_json())
            else:
                console.print(draw_answer(rules, answer))
    if answer is None:
        raise InputError(f"there is no position in {'standard input' if file == '-' else file}")


@click.command("eval")
@click.argument("run")
@click.argument("game")
@click.option("--games", metavar="N", help="How many to play, against each baseline in a game for two. Default: 1000.")
@_depth_option
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="S", help="One seed gives one result.")
@run_options
def evaluate_run(
    run: str, game: str, games: str | None, depth: int, seed: int, as_json: bool, **location: str | None
) -> None:
    """Play games by a run's table, without learning, and report how they went."""
    from qarena.arena.evaluation import evaluate
    from qarena.arena.supervision import supervised
    from qarena.core.units import parse_count
    from qarena.learning.search.searcher import check_depth

    count = None if games is None else parse_count(games)
    if count and count > _MOST_GAMES:
        raise InputError(f"--games can be {_MOST_GAMES:,} at most")
    check_depth(depth)
    with _opened(run, game, location) as reader:
        agent = reader.agent()
    evaluation = supervised(agent.rules, evaluate, agent, count, depth, seed)
    if as_json:
        print_json(evaluation.to_json())
        return
    click.echo(f"{run} at {agent.task.name}, depth {depth}: {evaluation.headline}")
    for name, figure in _figures(evaluation.to_json()):
        click.echo(f"  {name:19} {figure}")


def _refuse_misspelt_flags(*arguments: str) -> None:
    for argument in arguments:
        if re.fullmatch(r"--[a-z][a-z-]+(=.*)?", argument) and set(argument) - set("-xo"):
            flags = [flag for parameter in query.params for flag in parameter.opts if flag.startswith("--")]
            raise unknown("flag", argument.partition("=")[0], flags)


class _Exported:
    """An exported file, which answers as a run's table does."""

    def __init__(self, agent: "Agent") -> None:
        self._agent, self.task = agent, agent.task

    def agent(self) -> "Agent":
        return self._agent

    def answers(self, positions: Iterable[str], depth: int) -> "Iterator[Answer]":
        return (self._agent.query(position, depth) for position in positions)


def _opened(run: str, game: str, location: dict[str, str | None]) -> "AbstractContextManager[TableReader | _Exported]":
    if os.path.isfile(run):  # noqa: PTH113  # Path's raises on a name that is too long
        from qarena.inference.exports import load_agent

        return nullcontext(_Exported(load_agent(run, game)))
    from qarena.inference.table_reader import open_reference

    return open_reference(run, game, **location)


def _read(file: str) -> str:
    if file != "-":
        return read_text(file, _FILE_BYTES)
    data = sys.stdin.buffer.read(_FILE_BYTES + 1)
    if len(data) > _FILE_BYTES:
        raise InputError(f"standard input is larger than the limit of {_FILE_BYTES >> 20} MB: split it")
    return decode(data)


def _figures(details: dict[str, Any]) -> Iterator[tuple[str, str]]:
    intervals = details.pop("intervals", {})
    for name, value in details.items():
        if name == "against":
            for opponent, results in value.items():
                counts = ", ".join(f"{results[kind]:,} {kind}" for kind in ("wins", "draws", "losses"))
                yield f"against {opponent}", f"{_estimate(results['score'], results['interval'], '.1%')}: {counts}"
        elif name == "reached":
            for tile, share in value.items():
                yield f"reached {tile}", _estimate(share, intervals[name][tile], ".1%")
        elif isinstance(value, list):
            yield name, ", ".join(map(str, value)) or "none"
        else:
            form = ",.0f" if isinstance(value, int) or abs(value) >= 100 else ".3g"
            yield name.replace("_", " "), _estimate(value, intervals.get(name), form)


def _estimate(value: float, interval: Sequence[float] | None, form: str) -> str:
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
