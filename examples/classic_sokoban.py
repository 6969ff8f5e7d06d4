"""Sokoban by Q-learning over single steps, on the starter level: moves per episode, and when the table solves it."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from classic_common import COLOURS, finish, options, panels, stages, timed

import qarena

EPISODES = list(range(20, 601, 20))
STARTER = "__###|__#.#|__#_####|###$_$.#|#._$@###|####$#|___#.#|___###"


def solution(run):
    """The table's own play, in LURD; None if that does not solve the level."""
    with TemporaryDirectory() as folder:
        saved = Path(folder, "games.jsonl")
        qarena.tournament("sokoban", f"{run.folder}:bare", "random", save=saved, in_process=True)
        game = json.loads(saved.read_text().splitlines()[1])
    return None if game["score"] is None else "".join(game["moves"])


def measure(preset, totals, levels):
    points, episodes, moves = [], 0, 0
    for run in stages("sokoban", preset, totals, seed=1, levels=levels):
        task = run.status().tasks["sokoban"]
        mean = (task.moves - moves) / (task.episodes - episodes)
        episodes, moves = task.episodes, task.moves
        points.append({"episodes": episodes, "moves": round(mean, 1), "rows": task.rows, "solution": solution(run)})
    return points


def main():
    arguments = options(__doc__, "classic-sokoban.png", episodes=(EPISODES, "when to measure"))
    with TemporaryDirectory() as folder:
        levels = Path(folder, "starter.xsb")
        levels.write_text(STARTER)
        with timed("classic"):
            classic = measure("classic", arguments.episodes, levels)
        with timed("default"):
            (default,) = measure("default", [1], levels)

    figure, (axes,) = panels("Moves per training episode")
    figure.set_figwidth(8)
    solved = [point for point in classic if point["solution"]]
    for points, style, label in ((classic, "-", "classic"), (solved, "o", "the table alone solves the level")):
        episodes, moves = ([point[name] for point in points] for name in ("episodes", "moves"))
        axes.plot(episodes, moves, style, color=COLOURS["classic"], label=label)
    if default["solution"]:
        label = f"default after one episode: {len(default['solution'])} moves"
        axes.axhline(len(default["solution"]), color=COLOURS["default"], linestyle="--", label=label)
    axes.set(xlabel="episodes", ylim=(0, None))
    axes.legend(frameon=False)
    finish(figure, arguments.output, {"classic": classic, "default": default})


if __name__ == "__main__":
    main()
