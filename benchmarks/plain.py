"""Games in plain Python, from Gymnasium and from OpenSpiel: how well they are learned, and what plain rules cost.

    python -m benchmarks.plain [targets|speed] [--time 20s] [--seeds 2] [--cpu] [--only TEXT]

`targets` trains each game with no settings, and holds the result against an exact solution that training never sees.
With `--cpu`, one worker trains in this process for that much processor time, which a busy machine does not distort.
`speed` runs the same source compiled and with `compiled=False`.
"""

import time
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import click
import gymnasium
import pyspiel

import qarena
from benchmarks.common import report, scratch_runs
from examples.nim import Nim
from examples.othello import Othello
from qarena.core.units import parse_duration
from qarena.games.kit import game
from qarena.learning.algorithm import Learner, Progress
from qarena.learning.settings import plan_task
from qarena.learning.task import Task
from qarena.play.agent import Agent

COINS = f"{Path(__file__).parents[1]}/examples/coins.py:Coins"


@game(compiled=False)
class PlainNim(Nim):
    pass


@game(compiled=False)
class PlainOthello(Othello):
    pass


def max_n_share(agent: Agent) -> float:
    """The share of all positions in which the agent makes the max^n move."""
    coins, right = agent.rules.definition.cls(), []

    @cache
    def payoffs(table: Any) -> list[float]:
        values = {move: payoffs(coins.play(table, move)[0]) for move in coins.legal(table)}
        if not values:
            return [coins.payoff(table, player) for player in range(coins.players)]
        best = max(values, key=lambda move: values[move][coins.current_player(table)])
        right.append(agent.act(coins.show(table)) == best)
        return values[best]

    payoffs(coins.start(None))
    return sum(right) / len(right)


def lost_games(agent: Agent) -> int:
    """How many of all the games that any opponent can play, from either seat, the agent loses."""

    def lost(state: Any, seat: int) -> int:
        if state.is_terminal():
            return state.returns()[seat] < 0
        own = state.current_player() == seat
        actions = [int(agent.act(",".join(map(str, state.history()))))] if own else state.legal_actions()
        return sum(lost(state.child(action), seat) for action in actions)

    return sum(lost(pyspiel.load_game("tic_tac_toe").new_initial_state(), seat) for seat in range(2))


def expected_return(env: Any, policy: dict[int, int] | None) -> float:
    """By dynamic programming on the environment's own model, within its time limit. None is the best policy."""
    model, starts = env.unwrapped.P, env.unwrapped.initial_state_distrib
    values = dict.fromkeys(model, 0.0)
    for _ in range(env.spec.max_episode_steps or 100):
        values = {
            state: max(
                sum(odds * (reward + (0 if ends else values[to])) for odds, to, reward, ends in moves[action])
                for action in (moves if policy is None else [policy[state]])
            )
            for state, moves in model.items()
        }
    return float(sum(odds * values[state] for state, odds in enumerate(starts)))


def against_the_model(agent: Agent) -> dict[str, float]:
    env = gymnasium.make(agent.task.spec.game.removeprefix("gym:"))
    policy = {state: int(agent.act(str(state))) for state in range(env.observation_space.n)}
    return {"return": expected_return(env, policy), "optimal": expected_return(env, None)}


def blackjack_return(agent: Agent) -> dict[str, float]:
    """Exact, for the environment's endless deck. The dealer draws to 17, and an ace counts 11 while it can."""
    cards = [min(card, 10) for card in range(1, 14)]

    def best_sum(total: int, ace: bool) -> int:
        return total + 10 if ace and total <= 11 else total

    @cache
    def stick(own: int, dealer: int, ace: bool) -> float:
        if (shown := best_sum(dealer, ace)) >= 17:
            return 1.0 if shown > 21 or own > shown else -float(own < shown)
        return sum(stick(own, dealer + card, ace or card == 1) for card in cards) / 13

    @cache
    def value(total: int, ace: bool, dealer: int, optimal: bool) -> float:
        if (own := best_sum(total, ace)) > 21:
            return -1.0
        hit = sum(value(total + card, ace or card == 1, dealer, optimal) for card in cards) / 13
        moves = stick(own, dealer, dealer == 1), hit
        return max(moves) if optimal else moves[int(agent.act(f"[{own},{dealer},{int(own > total)}]"))]

    def dealt(one: int, other: int, dealer: int, optimal: bool) -> float:
        """An ace and a ten win at once, unless the dealer has the same."""
        if {one, other} == {1, 10} and (optimal or agent.act(f"[21,{dealer},1]") == "0"):
            return sum({dealer, card} != {1, 10} for card in cards) / 13
        return value(one + other, 1 in (one, other), dealer, optimal)

    def mean(optimal: bool) -> float:
        return sum(dealt(*deal, optimal) for deal in product(cards, repeat=3)) / 13**3

    return {"return": mean(False), "optimal": mean(True)}


TARGETS: dict[str, Callable[[Agent], dict[str, float]]] = {
    COINS: lambda agent: {"max^n moves": max_n_share(agent)},
    "openspiel:tic_tac_toe": lambda agent: {"lost games": lost_games(agent)},
    "gym:FrozenLake-v1": against_the_model,
    "gym:Taxi-v4": against_the_model,
    "gym:CliffWalking-v1": against_the_model,
    "gym:Blackjack-v1": blackjack_return,
}


def train_for(learner: Learner, seconds: float) -> tuple[int, float]:
    """Returns the moves made and the processor time that they took."""
    began, moves = time.process_time(), 0
    while (used := time.process_time() - began) < seconds and not learner.settled:
        moves += learner.train(10**9, min(0.2, seconds - used), Progress()).moves
    return moves, time.process_time() - began


def trained(reference: str, seconds: float, seed: int, cpu: bool) -> tuple[Agent, int]:
    if cpu:
        task = Task(plan_task(reference))
        learner, agent = task.algorithm.learner([seed], 1), Agent(task)
        moves, _ = train_for(learner, seconds)
        agent.table.apply(learner.table.cut().rows())
        return agent, moves
    with scratch_runs() as runs, qarena.train(reference, time=seconds, seed=seed, runs=runs) as run:
        return run.agent(), next(iter(run.status().tasks.values())).moves


def moves_per_second(reference: str, seconds: float) -> float:
    """Without planning, whose updates would take most of the time and are not moves."""
    spec = plan_task(reference)
    if spec.recipe.algorithm == "exact":
        spec = plan_task(reference, settings={"planning_steps": 0})
    moves, used = train_for(Task(spec).algorithm.learner([0], 1), seconds)
    return moves / used


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(["targets", "speed"]), default="targets")
@click.option("--time", "duration", default="20s")
@click.option("--seeds", default=2)
@click.option("--cpu", is_flag=True)
@click.option("--only", default="", help="Only the games whose names contain this.")
def main(part: str, duration: str, seeds: int, cpu: bool, only: str) -> None:
    seconds, results = parse_duration(duration), {}
    if part == "speed":
        games = {"Nim": "examples.nim:Nim", "Othello": "examples.othello:Othello", "tic-tac-toe": "tictactoe"}
        games |= {f"{name}, plain": f"benchmarks.plain:Plain{name}" for name in ("Nim", "Othello")}
        games |= {"tic-tac-toe, OpenSpiel": "openspiel:tic_tac_toe"}
        speeds = {name: moves_per_second(games[name], seconds) for name in sorted(games) if only in name}
        report("plain-speed", {"moves_per_second": speeds}, {"Moves a second, on one core": speeds})
        return
    for reference in (name for name in TARGETS if only in name):
        for seed in range(1, seeds + 1):
            agent, moves = trained(reference, seconds, seed, cpu)
            results[f"{agent.task.name}, seed {seed}"] = {"moves": moves, **TARGETS[reference](agent)}
    report("plain", {"results": results}, {"Moves": {name: result["moves"] for name, result in results.items()}})


if __name__ == "__main__":
    main()
