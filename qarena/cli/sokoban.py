"""`levels` and `solve`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qarena.cli.options import json_option, print_json, print_result
from qarena.cli.train import placement_options
from qarena.core.errors import InputError

if TYPE_CHECKING:
    from qarena.api.run import Run
    from qarena.api.solving import Solution
    from qarena.cli.solving_progress import SolvingDisplay
    from qarena.puzzles.sokoban.level import Level

_choice_option = click.option("--level", "--levels", "choose", multiple=True, metavar="N-M", help="Like 7 or 1-10,40-.")
_skip_option = click.option("--skip-invalid", is_flag=True, help="Go on with the good levels, and list the others.")


@click.command()
@click.argument("file")
@_choice_option
@_skip_option
@json_option
def levels(file: str, choose: tuple[str, ...], skip_invalid: bool, as_json: bool) -> None:
    """Read a Sokoban level file in any common form, and print it as XSB."""
    from qarena.puzzles.sokoban.sok import write_level

    for level in _read(file, choose, skip_invalid):
        if as_json:
            print_json(level.to_json())
        else:
            click.echo(write_level(level), nl=False)


@click.command()
@click.argument("file", required=False)
@_choice_option
@_skip_option
@click.option("--time", metavar="D", help="The most to spend, like 90s or 1h. Default: 5m.")
@click.option("--improve", is_flag=True, help="Spend the remaining time on solutions with fewer pushes.")
@click.option("--guide", metavar="FILE.qarena", help="Also search by a policy, exported from `qarena train sokoban`.")
@click.option("-o", "--output", metavar="FILE.sok", help="Also write the levels with their solutions.")
@click.option("--name", metavar="RUN", help="Default: `sokoban` and a number.")
@click.option("--resume", metavar="RUN", help="In place of FILE: go on with a run, or just print its answers.")
@click.option("--seed", type=int, metavar="S", help="Default: a random one, which is recorded.")
@click.option("--set", multiple=True, metavar="KEY=VALUE", help="A job or recipe setting, like search_megabytes=2000.")
@placement_options
@json_option
def solve(file: str | None, resume: str | None, output: str | None, as_json: bool, **flags: Any) -> None:
    """Solve the Sokoban levels of a file, and print the solutions in LURD."""
    if (file is None) == (resume is None):
        raise InputError("give either a level file, or --resume RUN")
    if output is not None:
        _check_output(output, file, flags["detach"])
    import qarena
    from qarena.api.solving import solutions, start_solving
    from qarena.cli.solving_progress import SolvingDisplay
    from qarena.cli.summary import resume_command
    from qarena.cluster.foreground import Interrupted

    interruption = None
    with SolvingDisplay(quiet=flags["detach"]) as display:
        try:
            if file is None:
                run = _resume(str(resume), display, **flags)
            else:
                chosen = _read(file, flags.pop("choose"), flags.pop("skip_invalid"))
                display.levels = len(chosen)
                run = start_solving(chosen, **flags, progress=display.show)
        except Interrupted as end:
            interruption, run = end, qarena.open_run(end.status.folder)
    status = run.status()
    again = resume_command(status, flags).replace(" resume ", " solve --resume ", 1)
    if flags["detach"]:
        if as_json:
            print_json(status.to_json())
        click.echo(f"Run {run.name} is solving in the background. For its answers so far: {again}", err=True)
        return
    answers = solutions(run) if status.active or status.tasks["sokoban"].checkpoint else []
    _report(answers, output, as_json)
    if interruption or any(answer.reason == "budget" for answer in answers):
        click.echo(f"To go on: {again}{' --time 10m' if status.state == 'finished' else ''}", err=True)
    if interruption:
        sys.exit(interruption.exit_code)


def _read(file: str, choose: Sequence[str], skip_invalid: bool) -> list["Level"]:
    from qarena.puzzles.sokoban.files import read_levels

    collection = read_levels(file, skip_invalid, ",".join(choose) if choose else None)
    for complaint in collection.skipped:
        click.echo(f"Skipped {complaint}", err=True)
    return collection.levels


def _check_output(output: str, file: str | None, detach: bool) -> None:
    """Checks the file before the search, so that no time is spent on answers that cannot be written."""
    from qarena.store.disk.storage_path import StoragePath

    if detach:
        raise InputError("a detached run has no answers yet: give -o later, with --resume")
    target = StoragePath.at(output)
    if target.local and Path(target.path).is_dir():
        raise InputError(f"cannot write {output}: it is a folder, so name a file")
    if file is not None and target.location == StoragePath.at(file).location:
        raise InputError(f"-o would overwrite {file}, and its notes would be lost: name another file")
    probe = StoragePath.at(f"{target.location}.partial")
    probe.write(b"")
    probe.delete()


def _resume(reference: str, display: "SolvingDisplay", time: str | None, improve: bool, **flags: Any) -> "Run":
    """Goes on for `time` more, or for the rest of the run's budget. A run that is training is left alone."""
    import qarena
    from qarena.api.solving import DEFAULT_TIME
    from qarena.learning.registry import stored
    from qarena.learning.stored_tasks import parse_spec
    from qarena.puzzles.values import SolvingAlgorithm
    from qarena.store.disk.runs import Runs

    for name in ("choose", "skip_invalid", "name", "seed", "set", "guide"):
        if flags.pop(name) not in (None, False, ()):
            flag = "level" if name == "choose" else name.replace("_", "-")
            raise InputError(f"--{flag} is for a new run: a resumed one keeps its levels and settings")
    run = qarena.open_run(reference, runs=flags["runs"], redis=flags["redis"])
    folder, status = Runs().find(run.folder or run.name), run.status()
    spec = parse_spec(folder.task_spec(folder.manifest.tasks[0]), f"run {run.name}")
    if folder.manifest.tasks != ("sokoban",) or not issubclass(stored(spec.recipe.algorithm), SolvingAlgorithm):
        raise InputError(f"run {run.name} is not one of solving Sokoban: use `qarena resume` for it")
    display.levels = len(spec.levels)
    if status.active and not (time or improve):
        return run
    if improve and status.state == "finished":
        time = time or DEFAULT_TIME
    if time or status.state != "finished":
        qarena.resume(str(folder), time=time, set={"improve": True} if improve else {}, progress=display.show, **flags)
    return run


def _report(answers: Sequence["Solution"], output: str | None, as_json: bool) -> None:
    from qarena.puzzles.sokoban.sok import write_level
    from qarena.store.disk.storage_path import StoragePath

    if output and answers:
        StoragePath.at(output).write("".join(write_level(answer.level, answer.solution) for answer in answers).encode())
    for answer in answers:
        print_result(as_json, answer.to_json(), _in_words(answer))
    solved, unsolvable = sum(one.solved for one in answers), sum(one.reason == "unsolvable" for one in answers)
    summary = f"Solved {solved:,} of {len(answers):,} in {sum(one.pushes for one in answers):,} pushes"
    click.echo(summary + (f"; {unsolvable:,} cannot be solved." if unsolvable else "."), err=True)


def _in_words(answer: "Solution") -> str:
    level = answer.level
    name = f"Level {level.number}" + (f" ({level.title})" if level.title != str(level.number) else "")
    if answer.solution:
        proved = " (the fewest)" if answer.shortest else ""
        return f"{name}: {answer.moves} moves, {answer.pushes} pushes{proved}\n{answer.solution}"
    verdicts = {None: "solved already", "unsolvable": "cannot be solved", "budget": "not solved in the time"}
    return f"{name}: {verdicts[answer.reason]}"
