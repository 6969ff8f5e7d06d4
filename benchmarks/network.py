"""How strong the default is at games that it was not built for, with training counted in processor time.

    python -m benchmarks.network backgammon --seconds 240     # needs `pip install gnubg-nn`, for pubeval
    python -m benchmarks.network breakthrough --game FILE.py:CLASS --against ntuple

Two minutes on two cores are 240 seconds. One learner trains on one thread, so syncs and evaluations cost nothing here.
"""

import argparse
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.common import report
from benchmarks.lone_learner import LoneLearner
from examples.backgammon import BAR, on
from qarena import open_run
from qarena.core.random import Random, seeded
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.search.mcts import Mcts
from qarena.search.policy import TABLE, choose_move, policy

Player = Callable[[State, Random], int]
GAMES = {
    "backgammon": ("examples.backgammon:Backgammon", "pubeval", 4000),
    "hex": ("benchmarks.hex:Hex", "ntuple", 2000),
    "kalah": ("examples.kalah:Kalah", "ntuple", 2000),
    "pig": ("benchmarks.pig:PigWithCells", "ntuple", 10_000),
    "ludo": ("benchmarks.ludo:Ludo", "mcts:200", 500),
    "breakthrough": ("openspiel:breakthrough(rows=6,columns=6)", "mcts:200", 40),
    "oware": ("openspiel:oware", "mcts:200", 40),
    "othello": ("openspiel:othello", "mcts:200", 40),
    "boxes": ("openspiel:dots_and_boxes(num_rows=4,num_cols=4)", "mcts:200", 40),
}
_OPENING = 4
"""Two tables without chance would repeat one game, so their games begin with so many random moves."""


def trained(game: str, seconds: list[float], seed: int, **settings: Any) -> list[tuple[Agent, int]]:
    """The agent, and the moves so far, after each of the rising `seconds`."""
    task, stages = Task(plan_task(game, settings=settings)), []
    learner = LoneLearner(task, seed)
    for budget in seconds:
        learner.train_until(seconds=budget)
        stages.append((Agent(task), learner.moves))
        stages[-1][0].table.load(learner.agent.value_table.rows())
    return stages


def by_table(agent: Agent) -> Player:
    player = policy(agent.rules, TABLE, agent.value_table.q_function())
    return lambda state, random: choose_move(agent.rules.game, player, state, random)


def pubeval(rules: Rules) -> Player:
    """Tesauro's linear player. Its board lists each side's points from 1 to the bar, the mover's last."""
    from gnubg_nn import pub_best_move

    def board_of(state: State) -> list[list[int]]:
        return [[on(side, point) for point in range(1, BAR + 1)] for side in (state[2:4], state[:2])]

    def choose(state: State, random: Random) -> int:
        actions, (theirs, mine) = rules.legal(state), board_of(state)
        if len(actions) == 1:
            return actions[0]
        steps = pub_best_move([theirs, mine], state[4] >> 3 & 7, state[4] & 7)
        for source, target in zip(steps[::2], steps[1::2], strict=True):
            mine[source] -= 1
            if target >= 0:
                mine[target] += 1
                theirs[-1], theirs[23 - target] = theirs[-1] + theirs[23 - target], 0
        return next(action for action in actions if board_of(rules.play(state, action)[0]) == [mine, theirs])

    return choose


def share(rules: Rules, one: Player, others: Player, games: int, opening: int) -> tuple[float, float]:
    """The share of the wins that `one` takes over all seats, and half the width of its 95% interval."""
    random, players, shares = seeded(1), rules.facts.players, []
    for game in range(games):
        state, ply, returns = rules.start(random), 0, np.zeros(players)
        while actions := rules.legal(state):
            mover = rules.mover(state, ply)
            player = one if mover == game % players else others
            after, reward = rules.play(
                state, actions[random.below(len(actions))] if ply < opening else player(state, random)
            )
            state, ply, returns = rules.sample_outcome(after, random), ply + 1, returns + rules.rewards(mover, reward)
        winners = (returns := returns + rules.payoffs(state)) == returns.max()
        shares.append(winners[game % players] / winners.sum())
    return float(np.mean(shares)), 1.96 * float(np.std(shares)) / math.sqrt(games)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=GAMES)
    parser.add_argument("--game", help="other rules than the name's own")
    parser.add_argument("--against", help="a run's folder; ntuple, with the same time; earlier stages; pubeval; mcts:N")
    parser.add_argument("--games", type=int)
    parser.add_argument("--seconds", type=float, nargs="+", default=[240])
    parser.add_argument("--seed", type=int, default=1)
    given, results = parser.parse_args(), {}
    game, against, games = (
        one or usual for one, usual in zip((given.game, given.against, given.games), GAMES[given.name], strict=True)
    )
    stages = trained(game, given.seconds, given.seed)
    rules = stages[0][0].rules
    tables = against != "pubeval" and not against.startswith("mcts:")
    if against == "earlier":
        opponents = [by_table(agent) for agent, _ in stages[:1] + stages[:-1]]
    elif against == "ntuple":
        opponents = [by_table(agent) for agent, _ in trained(game, given.seconds, given.seed, algorithm="ntuple")]
    elif tables:
        opponents = [by_table(open_run(against).agent(game))] * len(stages)
    else:
        opponents = [pubeval(rules) if against == "pubeval" else Mcts(rules, int(against[5:])).choose] * len(stages)
    for seconds, (agent, moves), opponent in zip(given.seconds, stages, opponents, strict=True):
        won, margin = share(rules, by_table(agent), opponent, games, _OPENING * (tables and not rules.facts.chance))
        results[f"{seconds:g} s"] = {"moves": moves, "share": won, "margin": margin}
    bars = {stage: result["share"] for stage, result in results.items()}
    facts = {
        "game": game,
        "algorithm": agent.task.spec.recipe.algorithm,
        "against": against,
        "games": games,
        "seed": given.seed,
    }
    report(f"network-{given.name}", facts | results, {f"Share of the wins against {against}": bars})


if __name__ == "__main__":
    main()
