"""`mcts:N` against OpenSpiel's MCTS with as many playouts, at Connect Four: the score, and the CPU time of a move.

    python -m benchmarks.mcts [--playouts 100 --playouts 1000] [--games 200]

It needs `pip install open_spiel`. That player is the C++ one, with the same constant of 2 and its solver switched on.
"""

import time
from typing import Any

import click
import pyspiel

from benchmarks.common import report
from qarena.core.random import seeded
from qarena.games.connect4.game import ConnectFour
from qarena.games.rules import Rules
from qarena.play.referee import mean_bounds
from qarena.search.mcts import Mcts


def match(playouts: int, games: int) -> dict[str, Any]:
    rules, reference = Rules(ConnectFour()), pyspiel.load_game("connect_four")
    ours, random = Mcts(rules, playouts), seeded(playouts)
    theirs = pyspiel.MCTSBot(reference, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, playouts, 1000, True, 0, False)
    ours.choose(rules.parse("start"), random)  # This compiles.
    points, seconds, moves = [], [0.0, 0.0], [0, 0]
    for number in range(games):
        state, twin, seat = rules.parse("start"), reference.new_initial_state(), number % 2
        while not twin.is_terminal():
            side, began = int(twin.current_player() != seat), time.process_time()
            action = theirs.step(twin) if side else ours.choose(state, random)
            seconds[side] += time.process_time() - began
            moves[side] += 1
            state = rules.play(state, action)[0]
            twin.apply_action(action)
        points.append((1 + twin.returns()[seat]) / 2)
    qarena_ms, openspiel_ms = (1000 * spent / made for spent, made in zip(seconds, moves, strict=True))
    return {
        "score": sum(points) / games,
        "interval": mean_bounds(points),
        "ms_a_move": qarena_ms,
        "openspiel_ms_a_move": openspiel_ms,
    }


@click.command(help=__doc__)
@click.option("--playouts", "counts", type=int, multiple=True, default=(100, 1000))
@click.option("--games", default=200)
def main(counts: tuple[int, ...], games: int) -> None:
    results = {f"mcts:{playouts}": match(playouts, games) for playouts in counts}
    report("mcts", results, {"Score against OpenSpiel": {name: one["score"] for name, one in results.items()}})


if __name__ == "__main__":
    main()
