"""How well one agent plays: its score alone, the levels that it solves, or its results against the baselines."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qarena.arena.players import BASELINES, table_chooser
from qarena.arena.playouts import Playout, draw_start, play_out
from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.learning.agent import Agent
from qarena.learning.policy import policy
from qarena.learning.search.searcher import check_depth
from qarena.learning.task import Task

GAMES = 1000
_Z95 = 1.96


@dataclass(frozen=True)
class Evaluation:
    measure: str
    score: float
    """The one number to draw a curve of."""
    headline: str
    details: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        return dict(self.details)


def quick_games(task: Task) -> int:
    """Enough games for a point on a curve, in a fraction of a second."""
    return 200 if task.rules.facts.players == 2 or task.levels else 40


def evaluate(agent: Agent, games: int | None = None, depth: int = 1, seed: int = 0) -> Evaluation:
    """Intervals are at 95%. A game of levels plays each once: all of them, or `games` spread evenly."""
    check_depth(depth)
    if games is not None and games < 1:
        raise InputError("an evaluation needs at least one game")
    if agent.task.levels:
        return _on_levels(agent, games, depth, seed)
    return (_solo if agent.rules.facts.players == 1 else _against_baselines)(agent, games or GAMES, depth, seed)


def _solo(agent: Agent, games: int, depth: int, seed: int) -> Evaluation:
    rules, player, scores, ends = agent.rules, table_chooser(agent, depth), [], []
    for number in range(games):
        chance = seeded(seed, number)
        played = play_out(rules, [player], draw_start(rules, chance), chance, seeded(seed, number, 1))
        scores.append(played.score)
        ends.append(played.end)
    score = float(np.mean(scores))
    details: dict[str, Any] = {"games": games, "mean_score": score}
    intervals: dict[str, Any] = {"mean_score": mean_interval(scores)}
    headline = f"mean score {score:,.0f}" if abs(score) >= 100 else f"mean score {score:.3g}"
    if metric := rules.definition.end_metric:
        figures, mean = list(map(metric.measure, ends)), f"mean_{metric.name}"
        counts = {str(milestone): sum(figure >= milestone for figure in figures) for milestone in metric.milestones}
        details |= {mean: float(np.mean(figures)), "reached": {name: n / games for name, n in counts.items()}}
        reached = {name: _share_interval(count, games) for name, count in counts.items()}
        intervals |= {mean: mean_interval(figures), "reached": reached}
        headline += f", {metric.goal} in {counts[str(metric.goal)] / games:.0%}"
    return Evaluation("mean score", score, headline, details | {"intervals": intervals})


def _on_levels(agent: Agent, games: int | None, depth: int, seed: int) -> Evaluation:
    game: Any = agent.rules.game
    levels, player = agent.task.levels, table_chooser(agent, depth)
    chosen = np.linspace(0, len(levels), min(games or len(levels), len(levels)), endpoint=False).astype(int).tolist()
    solved: dict[int, Playout] = {}
    for at in chosen:
        played = play_out(agent.rules, [player], game.opening(at), seeded(seed), seeded(seed, at))
        if not agent.rules.legal(played.end) and game.result(played.end) == "solved":
            solved[at] = played
    details = {
        "games": len(chosen),
        "solved": len(solved),
        "moves": sum(len(played.actions) for played in solved.values()),
        "unsolved": [levels[at].number for at in chosen if at not in solved],
    }
    headline = f"solves {len(solved):,} of {len(chosen):,} levels"
    return Evaluation("share of levels solved", len(solved) / len(chosen), headline, details)


def _against_baselines(agent: Agent, games: int, depth: int, seed: int) -> Evaluation:
    """Plays from the start, in each seat by turns. The baselines' random choices keep the games distinct."""
    rules, player = agent.rules, table_chooser(agent, depth)
    against: dict[str, dict[str, Any]] = {}
    for name, kind in BASELINES.items():
        opponent, points = policy(rules, kind, agent.value_table.q_function()), []
        for number in range(games):
            chance, side = seeded(seed, number), -1 if number % 2 else 1
            played = play_out(
                rules, [player, opponent][::side], draw_start(rules, chance), chance, seeded(seed, number, 1)
            )
            points.append((1 + side * float(np.sign(played.score))) / 2)
        results = {"wins": points.count(1), "draws": points.count(0.5), "losses": points.count(0)}
        against[name] = results | {"score": sum(points) / games, "interval": _share_interval(sum(points), games)}
    headline = ", ".join(f"{results['score']:.0%} against {name}" for name, results in against.items())
    score = against["heuristic"]["score"]
    return Evaluation("score against heuristic", score, f"scores {headline}", {"games": games, "against": against})


def mean_interval(values: list[Any]) -> list[float] | None:
    if len(values) < 2:
        return None
    mean, margin = float(np.mean(values)), _Z95 * float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return [mean - margin, mean + margin]


def _share_interval(successes: float, trials: int) -> list[float]:
    """The Wilson score interval, which keeps its width at 0% and 100%."""
    centre = successes + _Z95**2 / 2
    margin = _Z95 * math.sqrt(successes * (trials - successes) / trials + _Z95**2 / 4)
    return [max(0.0, (centre - margin) / (trials + _Z95**2)), min(1.0, (centre + margin) / (trials + _Z95**2))]
