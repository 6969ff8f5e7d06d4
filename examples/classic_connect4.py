"""Connect Four against the heuristic player: games won in each batch of first-to-10 matches.

Before each batch the classic learner trains for ten games a match, the fewest that the batch can have. The default
recipe gets a tenth of that.
"""

from classic_common import COLOURS, finish, options, panels, stages, timed

import qarena

FIRST_TO = 10
TRAINING_GAMES_A_MATCH = {"classic": 10, "default": 1}


def batch(player, matches, seed):
    """The games that `player` wins, and those that are played."""
    rules = {"first_to": FIRST_TO, "matches": matches, "opening": 0, "seed": seed}
    (pair,) = qarena.tournament("connect4", player, "heuristic", in_process=True, **rules).pairs
    return pair.wins, pair.games


def learner(preset, batches, matches, repeat):
    totals = [TRAINING_GAMES_A_MATCH[preset] * matches * (number + 1) for number in range(batches)]
    results = []
    for number, run in enumerate(stages("connect4", preset, totals, seed=repeat)):
        results.append(batch(f"{run.folder}:bare", matches, repeat * batches + number))
        task = run.status().tasks["connect4"]
    return summary(results) | {"rows": task.rows, "unseen_share": task.unseen_share}


def summary(batches):
    return {"wins": [wins for wins, _ in batches], "games": [games for _, games in batches]}


def chart(results, batches, matches):
    figure, (counted, shares) = panels("Games won in a batch against heuristic", "Share of games won")
    numbers = range(1, batches + 1)
    for name, repeats in results.items():
        for repeat, result in enumerate(repeats):
            style = {"color": COLOURS[name], "label": None if repeat else name, "marker": "o", "markersize": 3}
            if name != "default":
                counted.plot(numbers, result["wins"], **style)
            shares.plot(numbers, [won / of for won, of in zip(result["wins"], result["games"], strict=True)], **style)
    shares.yaxis.set_major_formatter("{x:.0%}")
    for axes in (counted, shares):
        axes.set(xlabel=f"batch of {matches:,} matches", xticks=numbers, ylim=(0, None))
        axes.legend(frameon=False)
    return figure


def main():
    counts = {"batches": (10, "in a repeat"), "matches": (1000, "in a batch"), "repeats": (3, "of the classic run")}
    arguments = options(__doc__, "classic-connect4.png", **counts)
    batches, matches = arguments.batches, arguments.matches
    results = {"classic": [], "random": []}
    for repeat in range(arguments.repeats):
        with timed("classic"):
            results["classic"].append(learner("classic", batches, matches, repeat))
        with timed("random"):
            played = [batch("random", matches, repeat * batches + number) for number in range(batches)]
            results["random"].append(summary(played))
    with timed("default"):
        results["default"] = [learner("default", batches, matches, 0)]
    finish(chart(results, batches, matches), arguments.output, results)


if __name__ == "__main__":
    main()
