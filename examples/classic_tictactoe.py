"""Tic-tac-toe as in chapter 1 of Sutton and Barto: the learning curve, and the values of the nine first moves."""

import numpy as np
from classic_common import COLOURS, finish, options, panels, stages, timed

import qarena

EPISODES = [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000]


def measure(preset, episodes, games):
    """The table alone, from the empty board, in each seat by turns."""
    results = {"lost_to_perfect": [], "won_against_random": []}
    for run in stages("tictactoe", preset, episodes, seed=1):
        players = f"{run.folder}:bare", "perfect", "random"
        perfect, random, _ = qarena.tournament("tictactoe", *players, games=games, opening=0, in_process=True).pairs
        results["lost_to_perfect"].append(perfect.losses / games)
        results["won_against_random"].append(random.wins / games)
        results["first_moves"] = [round(move.q, 3) for move in run.agent().query("start").actions]
    return results


def main():
    counts = {"episodes": (EPISODES, "when to measure"), "games": (1000, "for each point")}
    arguments = options(__doc__, "classic-tictactoe.png", **counts)
    episodes, results = sorted(set(arguments.episodes)), {}
    for preset in ("classic", "default"):
        with timed(preset):
            results[preset] = measure(preset, episodes, arguments.games)

    figure, (lost, won, board) = panels(
        "Games lost to perfect", "Games won against random", "Classic first-move values"
    )
    for axes, name in ((lost, "lost_to_perfect"), (won, "won_against_random")):
        for preset, measured in results.items():
            axes.semilogx(episodes, measured[name], "o-", color=COLOURS[preset], label=preset)
        axes.set(xlabel="training episodes", ylim=(-0.03, 1))
        axes.yaxis.set_major_formatter("{x:.0%}")
    lost.legend(frameon=False)
    values = np.reshape(results["classic"]["first_moves"], (3, 3))
    board.imshow(values, cmap="Blues", vmin=0, vmax=1.5 * values.max())
    board.set_axis_off()
    for (row, column), value in np.ndenumerate(values):
        board.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=14)
    finish(figure, arguments.output, {"episodes": episodes, **results})


if __name__ == "__main__":
    main()
