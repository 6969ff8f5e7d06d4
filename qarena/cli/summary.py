"""A run's status in words and tables, and the commands to try next."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from qarena.games.registry import BUILT_IN, definition
from qarena.games.trust import code_of
from qarena.render.numbers import short
from qarena.runs.status import RunStatus, TaskStatus
from qarena.store.disk.runs import RunFolder, Runs
from qarena.store.redis.urls import without_password


def speed(task: TaskStatus) -> str:
    return short(task.moves / task.seconds) if task.seconds else "0"


def learned(task: TaskStatus) -> str:
    return task.evaluation.headline if task.evaluation else ""


def plain_table(*headings: str) -> Table:
    """A heading that ends in `>` is for numbers."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        numeric = heading.endswith(">")
        table.add_column(
            heading.rstrip(">"), justify="right" if numeric else "left", no_wrap=numeric or heading == "game"
        )
    return table


def print_summary(status: RunStatus) -> None:
    console = plain_console()
    console.print(
        f"Run {status.run} is {status.shown_state}." + (f" {status.error}" if status.error else ""), soft_wrap=True
    )
    table = plain_table("game", "time>", "episodes>", "moves/s>", "rows>", "learned")
    for name, task in status.tasks.items():
        words = [learned(task), "nothing left to learn" if task.settled else ""]
        cells = name, f"{task.seconds:.0f} s", f"{task.episodes:,}", speed(task), short(task.rows)
        table.add_row(*map(Text, cells), Text("; ".join(filter(None, words))))
    console.print(table)
    for name, task in status.tasks.items():
        if task.shortfall:
            console.print(f"{name}: {task.shortfall}", soft_wrap=True, style="yellow")
        elif task.evaluation and task.evaluation.advice and not task.settled:
            console.print(f"{name}: {task.evaluation.advice}", soft_wrap=True)


def print_details(status: RunStatus) -> None:
    console = plain_console()
    for name, task in status.tasks.items():
        console.print(f"\n{name}: {', '.join(_facts(task))}", soft_wrap=True)
        if task.time_shares:
            shares = ", ".join(f"{share:.0%} {activity}" for activity, share in task.time_shares.items())
            console.print(f"  The workers' time: {shares}", soft_wrap=True)
        if task.worth:
            console.print(
                f"  Its {len(task.workers)} workers are worth about {task.worth:g} lone ones, by a rough estimate"
            )
        if task.scaling_limit:
            console.print(f"  Warning: more workers would not help, as {task.scaling_limit}", style="yellow")
        for worker in task.workers:
            rounds = f", rounds of {worker.period:.2f} s, {worker.staleness:.2f} s stale" if worker.period else ""
            where = f"on {worker.node}, pid {worker.pid}, {worker.threads} thread(s)"
            console.print(f"  {worker.id}: {worker.state} {where}{rounds}", soft_wrap=True)
        for pending in task.pending:
            console.print(f"  {pending.id} is pending: {pending.reason}", soft_wrap=True)
        for rating in task.ratings[:8]:
            console.print(f"  rating of {rating.name}: {rating.rating:.0f} ({rating.low:.0f} to {rating.high:.0f})")
    console.print(f"\nFolder: {status.folder}", soft_wrap=True)
    for warning in status.warnings:
        console.print(f"Warning: {warning}", soft_wrap=True, style="yellow")


def print_runs(statuses: Sequence[RunStatus]) -> None:
    table = plain_table("run", "state", "time>", "episodes>", "games")
    for status in statuses:
        tasks = status.tasks.values()
        seconds, episodes = max((task.seconds for task in tasks), default=0), sum(task.episodes for task in tasks)
        table.add_row(
            *map(Text, (status.run, status.shown_state, f"{seconds:.0f} s", f"{episodes:,}", ", ".join(status.tasks)))
        )
    plain_console().print(table)


def print_next_steps(status: RunStatus, flags: Mapping[str, Any]) -> None:
    run, games = reference_to(status.run, status.folder), list(status.tasks)
    if status.active:
        heading = f"Run {status.run} is training in the background, and writes to {status.folder}. Try:"
        steps = [command_line("status", run), command_line("scale", run, "--workers", "2"), command_line("stop", run)]
    else:
        heading = "\nTry next:"
        duel = next((game for game in ("connect4", "tictactoe") if game in games), None)
        shown = duel or games[0]
        steps = [
            _first_look(status, run, shown),
            command_line("eval", run, "2048" if "2048" in games else shown),
            *(
                [command_line("play", duel, "human", run), command_line("tournament", duel, run, "heuristic", "random")]
                if duel
                else []
            ),
            resume_command(status, flags) + (" --time 10m" if status.state == "finished" else ""),
        ]
    plain_console().print(heading, *(f"  {step}" for step in steps), sep="\n", soft_wrap=True)


def resume_command(status: RunStatus, flags: Mapping[str, Any]) -> str:
    words = ["resume", reference_to(status.run, status.folder)]
    words += ["--ray", flags["ray"]] if flags.get("ray") else []
    if flags.get("redis") and not os.environ.get("QARENA_REDIS") == flags["redis"] == without_password(flags["redis"]):
        words += ["--redis", without_password(flags["redis"])]
    return command_line(*words, *(["--in-process"] if flags.get("in_process") else []))


def _first_look(status: RunStatus, run: str, task: str) -> str:
    """A library's game may start at random, and a card game does. Neither then has a position called `start`."""
    spec: Any = {"game": task} if task in BUILT_IN else json.loads(RunFolder.at(status.folder).task_spec(task))
    game = spec["game"]
    if "views" in (spec.get("playthrough") or {}).get("digests", ()):
        return command_line("play", task, "human", run)
    return command_line("query", run, task, definition(game).example_position if code_of(game) is None else "start")


def _facts(task: TaskStatus) -> list[str]:
    facts = [task.shown_state, *filter(None, [task.doing]), f"{task.progress:.0%} of its budget"]
    if task.unseen_share is not None:
        facts.append(f"{task.unseen_share:.0%} of moves in unseen positions")
    facts += [f"checkpoint {task.checkpoint}"] if task.checkpoint else ["no checkpoint yet"]
    return facts + ([f"champion {task.champion}"] if task.champion else [])


def reference_to(name: str, folder: str) -> str:
    """The name of a run or a sweep if that finds it, or else its path."""
    return name if str(Runs().root / name) == folder else folder


def command_line(*words: str) -> str:
    """Writes a command as it can be typed here. After `make train`, the program is in a folder that is not on PATH."""
    program = Path(sys.argv[0])
    found = shutil.which("qarena")
    if program.name != "qarena" or (found and Path(found).resolve() == program.resolve()):
        return shlex.join(["qarena", *words])
    nearby = program.is_absolute() and program.parent.parent.is_relative_to(Path.cwd())
    return shlex.join([str(program.relative_to(Path.cwd()) if nearby else program), *words])


def plain_console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
