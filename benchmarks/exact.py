"""Q-learning on an exact Connect Four table, on one thread: qarena end to end, and OpenSpiel's Python Q-learner.

    python -m benchmarks.exact [--time 20s]

Both play against themselves with a row for each position and action, a step of 0.5 and epsilon 0.2.
"""

import time
from importlib.util import find_spec

import click

from benchmarks.common import report, scratch_runs, trained
from qarena.core.units import parse_duration


def open_spiel_moves_per_second(seconds: float) -> float:
    from open_spiel.python import rl_environment
    from open_spiel.python.algorithms.tabular_qlearner import QLearner

    environment, moves = rl_environment.Environment("connect_four"), 0
    players = [QLearner(player_id=seat, num_actions=7) for seat in range(2)]
    began = time.perf_counter()
    while time.perf_counter() - began < seconds:
        step = environment.reset()
        while not step.last():
            step = environment.step([players[step.observations["current_player"]].step(step).action])
            moves += 1
        for player in players:
            player.step(step)
    return moves / (time.perf_counter() - began)


@click.command(help=__doc__)
@click.option("--time", "duration", default="20s")
def main(duration: str) -> None:
    settings = [f"--set={setting}" for setting in ("opponent=self", "learning_rate=0.5", "epsilon=0.2", "discount=1")]
    with scratch_runs() as runs:
        ours = trained("connect4", runs / "run", "--preset", "classic", "--workers", 1, "--time", duration, *settings)
    speeds = {"qarena": ours["moves_per_second"]}
    if find_spec("open_spiel"):
        speeds["OpenSpiel"] = open_spiel_moves_per_second(parse_duration(duration))
        ours["speed_ratio"] = speeds["qarena"] / speeds["OpenSpiel"]
    report("exact", {"training": ours, "moves_per_second": speeds}, {"Moves a second": speeds})


if __name__ == "__main__":
    main()
