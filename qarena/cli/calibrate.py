"""`qarena calibrate`."""

from typing import TYPE_CHECKING, Any

import click

from qarena.cli.options import print_json, run_options

if TYPE_CHECKING:
    from qarena.play.levels import Calibration


@click.command()
@click.argument("run")
@click.argument("game")
@click.option("--gap", type=float, metavar="ELO", help="Between the levels. Default: 200 to 400, by the game.")
@click.option("--games", metavar="N", help="The most for each comparison. Default: 2000, or 500 in a solo game.")
@click.option("--seed", type=int, default=0, metavar="S", help="One seed gives one result.")
@run_options
def calibrate(run: str, game: str, as_json: bool, **flags: Any) -> None:
    """Play matches to find the levels easy, medium and hard, and store them with the run.

    RUN is a name or a path, RUN@N, RUN@best or an exported file. Exports that are made afterwards hold the levels too.
    """
    from qarena.api.calibration import calibrate as find_levels
    from qarena.cli.standings import progress_display

    with progress_display("steps", quiet=False) as progress:
        calibration = find_levels(run, game, progress=progress, **flags)
    if as_json:
        print_json(calibration.to_json())
    else:
        _show(calibration)
        click.echo(f"The levels are stored, and exports will hold them. Try `qarena play {game} {run}:level=easy`.")
    for warning in calibration.warnings:
        click.echo(f"Warning: {warning}.", err=True)


def _show(calibration: "Calibration") -> None:
    from rich.console import Console

    from qarena.cli.summary import plain_table

    rows = {}
    for name, level in calibration.levels.items():
        rows[name] = {"temperature": f"{level.temperature:g}", "rating": f"{level.rating:z.0f}"}
        if level.mean_score is not None:
            rows[name]["mean score"] = format(level.mean_score, ",.0f" if abs(level.mean_score) >= 100 else ".3g")
        rows[name] |= {f"against {other}": f"{score:.0%}" for other, score in level.against.items()}
    table = plain_table("level", *(f"{heading}>" for heading in rows["easy"]))
    for name, cells in rows.items():
        table.add_row(name, *cells.values())
    console = Console(markup=False, highlight=False)
    console.print(table, "")
    for gap in calibration.gaps:
        console.print(
            f"{gap.upper} is {gap.value:z.0f} Elo above {gap.lower} ({gap.low:z.0f} to {gap.high:z.0f}), "
            f"and scores {gap.score:.0%} in {calibration.games:,} fresh games."
        )
