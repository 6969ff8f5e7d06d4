"""`status`, `scale`, `extend`, `stop` and `remove-keys`. They need the run's folder or its Redis, and never Ray."""

from typing import TYPE_CHECKING

import click

from qarena.cli.options import print_json, print_result, run_options

if TYPE_CHECKING:
    from qarena.store.disk.sweeps import SweepFolder


def _sweep_named(name: str, runs: str | None) -> "SweepFolder | None":
    from qarena.store.disk.runs import Runs
    from qarena.store.disk.sweeps import find_sweep

    return find_sweep(Runs(runs), name)


@click.command()
@click.argument("run", required=False)
@run_options
def status(run: str | None, runs: str | None, redis: str | None, as_json: bool) -> None:
    """Show how a run or a sweep stands, or list the runs."""
    import qarena
    from qarena.cli.summary import print_details, print_runs, print_summary, resume_command

    if run is not None and (sweep := _sweep_named(run, runs)):
        from qarena.cli.sweep_summary import print_sweep
        from qarena.runs.sweep_results import read_sweep

        print_sweep(results := read_sweep(sweep), as_json)
        for name, error in {} if as_json else results.errors.items():
            click.echo(f"Run {name} failed: {error}")
        return
    if run is not None:
        found = qarena.open_run(run, runs=runs, redis=redis).status()
        if as_json:
            print_json(found.to_json())
        else:
            print_summary(found)
            print_details(found)
            if found.state in ("stopped", "failed", "lost"):
                click.echo(f"To go on: {resume_command(found, {'redis': redis})}")
        return
    from qarena.web.run_catalog import RunCatalog

    statuses = RunCatalog(runs, redis).statuses()
    if as_json:
        print_json([found.to_json() for found in statuses])
    elif statuses:
        print_runs(statuses)
    else:
        click.echo("There are no runs yet: `qarena train` starts one.")


@click.command()
@click.argument("run")
@click.option("--workers", type=int, required=True, metavar="N", help="For each game; 0 pauses it.")
@click.option("--game", metavar="GAME", help="Only this game of the run.")
@run_options
def scale(run: str, workers: int, game: str | None, runs: str | None, redis: str | None, as_json: bool) -> None:
    """Change the number of workers while a run trains."""
    import qarena

    found = qarena.open_run(run, runs=runs, redis=redis)
    found.scale(workers, game)
    print_result(
        as_json,
        found.status().to_json(),
        f"Run {found.name} is going to {workers} worker(s) for {game or 'each game'}.",
    )


@click.command()
@click.argument("run")
@click.option("--time", metavar="D", help="This much more time, like 10m.")
@click.option("--episodes", metavar="N", help="This many more episodes, like 50k.")
@click.option("--game", metavar="GAME", help="Only this game of the run.")
@run_options
def extend(run: str, runs: str | None, redis: str | None, as_json: bool, **more: str | None) -> None:
    """Raise the budget of a run while it trains."""
    import qarena

    found = qarena.open_run(run, runs=runs, redis=redis).extend(**more)
    budgets = ", ".join(f"{name} to {task.budget}" for name, task in found.tasks.items())
    print_result(as_json, found.to_json(), f"Run {found.run} trains {budgets}.")


@click.command()
@click.argument("run")
@click.option("--no-wait", is_flag=True, help="Return without waiting for the checkpoint.")
@run_options
def stop(run: str, no_wait: bool, runs: str | None, redis: str | None, as_json: bool) -> None:
    """Stop a run, or all of a sweep: the workers sync, and a checkpoint is written."""
    import qarena
    from qarena.cli.summary import print_summary

    if sweep := _sweep_named(run, runs):
        from qarena.cli.sweep_summary import print_sweep
        from qarena.cluster.sweep_launch import stop_sweep

        print_sweep(stop_sweep(sweep, wait=not no_wait), as_json)
        return
    found = qarena.open_run(run, runs=runs, redis=redis).stop(wait=not no_wait)
    if as_json:
        print_json(found.to_json())
    elif found.active:
        click.echo(f"Run {found.run} is stopping.")
    else:
        print_summary(found)


@click.command("remove-keys")
@click.argument("run")
@run_options
def remove_keys(run: str, runs: str | None, redis: str | None, as_json: bool) -> None:
    """Delete what a run that is over left in a shared Redis. Its checkpoints stay."""
    import qarena

    found = qarena.open_run(run, runs=runs, redis=redis)
    removed = found.remove_keys()
    print_result(as_json, {"run": found.name, "removed": removed}, f"Removed {removed} keys of run {found.name}.")
