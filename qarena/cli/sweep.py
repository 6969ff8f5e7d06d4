"""`sweep`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from qarena.cli.options import json_option
from qarena.cli.train import job_options, placement_options

if TYPE_CHECKING:
    from qarena.runs.sweep_results import SweepProgress


@click.command()
@click.argument("game", metavar="GAME | JOB.toml")
@click.option("--vary", multiple=True, metavar="KEY=V1,V2", help="A setting and its values. Several make a grid.")
@click.option("--seeds", type=int, default=3, show_default=True, metavar="N", help="The runs for each combination.")
@click.option("--name", metavar="SWEEP", help="Its runs are SWEEP-1, SWEEP-2 and so on. Default: GAME-sweep-N.")
@click.option("--seed", type=int, metavar="S", help="The first seed. Default: 1.")
@click.option("--measure", metavar="NAME", help="Compare by this metric, like episode_length. Default: score.")
@job_options
@placement_options
@json_option
def sweep(game: str, as_json: bool, **flags: Any) -> None:
    """Train a grid of settings over several seeds, and compare the means.

    The same command resumes a sweep that was interrupted. A worker has one thread, unless --threads says otherwise.
    """
    import qarena
    from qarena.cli.sweep_summary import print_next_sweep_steps, print_sweep
    from qarena.cluster.sweep_launch import SweepInterrupted

    try:
        results = qarena.sweep(game, **flags, progress=_say)
    except SweepInterrupted as end:
        print_sweep(end.results, as_json)
        click.echo(f"Sweep {end.results.name} was interrupted. The same command goes on with it.", err=True)
        sys.exit(end.exit_code)
    print_sweep(results, as_json)
    if not as_json:
        print_next_sweep_steps(results)
    sys.exit(1 if results.errors else 0)


def _say(progress: "SweepProgress") -> None:
    from qarena.cli.summary import learned
    from qarena.runs.sweep_results import label_of

    if progress.member is None or progress.status is None:
        done = f", of which {progress.ended} finished earlier" if progress.ended else ""
        watching = f"`qarena status {progress.sweep}` shows how it stands"
        click.echo(f"Sweep {progress.sweep}: {progress.runs} run(s){done}. {watching}.", err=True)
        return
    [task], member = progress.status.tasks.values(), progress.member
    outcome = learned(task) if progress.status.state == "finished" and task.evaluation else progress.status.state
    label = label_of(member.settings | {"seed": member.seed})
    click.echo(f"[{progress.ended}/{progress.runs}] {member.name} ({label}): {outcome}", err=True)
