"""2048 by Q-learning on whole boards: the mean largest tile after some episodes, beside random play."""

from classic_common import COLOURS, finish, options, panels, stages, timed

import qarena

SEED = 42


def measure(preset, episodes, games):
    """The table alone, without exploring, and random play on the same seeds."""
    points = []
    for run in stages("2048", preset, episodes, SEED):
        result = qarena.tournament("2048", f"{run.folder}:bare", "random", games=games, seed=SEED, in_process=True)
        table, random = (result.players[place].mean_max_tile.model_dump() for place in result.pairs[0].places)
        task = run.status().tasks["2048"]
        points.append(table | {"rows": task.rows, "unseen_share": task.unseen_share})
    return points, random


def main():
    counts = {"episodes": ([200, 400, 2000], "when to measure"), "games": (1000, "for each point")}
    arguments = options(__doc__, "classic-2048.png", **counts)
    episodes, results = sorted(set(arguments.episodes)), {}
    for preset in ("classic", "default"):
        with timed(preset):
            results[preset], random = measure(preset, episodes, arguments.games)

    figure, row = panels("Mean largest tile: classic", "Mean largest tile: default")
    for axes, (preset, points) in zip(row, results.items(), strict=True):
        means, margins = [point["value"] for point in points], [point["high"] - point["value"] for point in points]
        bars = axes.bar([f"{count:,}" for count in episodes], means, yerr=margins, color=COLOURS[preset])
        axes.bar_label(bars, fmt="{:,.0f}")
        axes.axhline(random["value"], color="black", linestyle="--", label=f"random play: {random['value']:.0f}")
        axes.set(xlabel="training episodes", ylim=(0, 1.3 * max(means)))
        axes.legend(frameon=False, loc="upper left")
    finish(figure, arguments.output, {"episodes": episodes, "random": random, **results})


if __name__ == "__main__":
    main()
