"""`qarena solve` on whole collections, with default settings. Every solution is replayed here once more.

python -m benchmarks.sokoban FOLDER [microban] [boxoban] [sasquatch] [xsokoban]

FOLDER holds microban.xsb, boxoban-hard.txt, sasquatch1.xsb and xsokoban.xsb. All four sets take up to 22 minutes.
"""

import time
from pathlib import Path
from typing import Any

import click

from benchmarks.common import qarena, report, scratch_runs
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.replay import solves

SETS = {
    "microban": ("microban.xsb", "5m"),
    "boxoban": ("boxoban-hard.txt", "2m"),
    "sasquatch": ("sasquatch1.xsb", "10m"),
    "xsokoban": ("xsokoban.xsb", "5m"),
}


def measure(file: Path, limit: str, seed: int, flags: list[str]) -> dict[str, Any]:
    with scratch_runs() as runs:
        began = time.monotonic()
        answers = qarena("solve", file, "--time", limit, "--seed", seed, "--runs", runs, "--name", "bench", *flags)
        wall_seconds = time.monotonic() - began
        task = qarena("status", "bench", "--runs", runs)["tasks"]["sokoban"]
    solved = [answer for answer in answers if answer["solved"]]
    levels = {level.number: level for level in read_levels(file).levels}
    if wrong := [answer["level"] for answer in solved if not solves(levels[answer["level"]], answer["solution"])]:
        raise click.ClickException(f"wrong solutions for levels {wrong} of {file}")
    return {
        "limit": limit,
        "levels": len(levels),
        "solved": len(solved),
        "proved_shortest": sum(answer["shortest"] for answer in solved),
        "pushes": sum(answer["pushes"] for answer in solved),
        "moves": sum(answer["moves"] for answer in solved),
        "seconds": round(task["seconds"], 1),
        "wall_seconds": round(wall_seconds, 1),
        "unsolved": [answer["level"] for answer in answers if not answer["solved"]],
    }


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sets", nargs=-1, type=click.Choice(list(SETS)))
@click.option("--time", "limit", metavar="D", help="In place of each set's own limit.")
@click.option("--seed", type=int, default=1)
@click.option("--improve", is_flag=True, help="Spend the rest of the time on shorter solutions.")
def main(folder: Path, sets: tuple[str, ...], limit: str | None, seed: int, improve: bool) -> None:
    for name in sets or SETS:
        file, usual = SETS[name]
        result = measure(folder / file, limit or usual, seed, ["--improve"] * improve)
        counts = {key.replace("_", " "): result[key] for key in ("levels", "solved", "proved_shortest")}
        report(f"sokoban-{name}{'-improved' * improve}", result, {f"{name} in {result['seconds']:.0f} s": counts})


if __name__ == "__main__":
    main()
