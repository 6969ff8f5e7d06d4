"""How well one agent plays: its score alone, the levels that it solves, or its results against opponents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.definition import GameLevel
from qarena.games.rules import Rules
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.players import BASELINES, Player, PlayOptions, baseline, by_table
from qarena.play.playouts import Chooser, Playout, draw_start, play_out
from qarena.play.referee import compare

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
    facts = task.rules.facts
    if facts.players > 1 and not task.rules.definition.compiled:  # A move tries every reply to every action.
        return max(2, min(40, 16_000 // facts.actions**2))
    return 200 if facts.players > 1 or task.levels else 40


def evaluate(agent: Agent, games: int | None = None, depth: int = 1, seed: int = 0) -> Evaluation:
    return evaluate_player(by_table("", agent, PlayOptions(depth).checked()), games, seed)


def evaluate_player(
    player: Player, games: int | None, seed: int, opponents: Sequence[Player] = (), levels: Sequence[GameLevel] = ()
) -> Evaluation:
    """`player` has a table. Intervals are at 95%. A game of levels plays each once: all, or `games` spread evenly.

    `levels` take the place of the table's own.
    """
    agent, chooser = player.agent, player.chooser
    assert agent
    assert chooser
    rules = agent.rules
    if games is not None and games < 1:
        raise InputError("an evaluation needs at least one game")
    if rules.facts.players > 1:
        opponents = opponents or [baseline(rules, name, agent) for name in BASELINES]
        return _against(rules, chooser, opponents, games or GAMES, seed)
    if opponents:
        raise InputError(f"{rules.facts.name} has one player, so no opponent: `qarena tournament` compares players")
    if levels := levels or agent.task.levels:
        return _on_levels(Rules(rules.definition.make(agent.task.spec.options, levels)), levels, chooser, games, seed)
    return _solo(rules, chooser, games or GAMES, seed)


def _solo(rules: Rules, player: Chooser, games: int, seed: int) -> Evaluation:
    scores, ends = [], []
    for number in range(games):
        chance = seeded(seed, number)
        played = play_out(rules, [player], draw_start(rules, chance), chance, seeded(seed, number, 1))
        scores.append(played.scores[0])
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


def _on_levels(rules: Rules, levels: Sequence[GameLevel], player: Chooser, games: int | None, seed: int) -> Evaluation:
    game: Any = rules.game
    chosen = np.linspace(0, len(levels), min(games or len(levels), len(levels)), endpoint=False).astype(int).tolist()
    solved: dict[int, Playout] = {}
    for at in chosen:
        played = play_out(rules, [player], game.opening(at), seeded(seed), seeded(seed, at))
        if not rules.legal(played.end) and game.result(played.end) == "solved":
            solved[at] = played
    details = {
        "games": len(chosen),
        "solved": len(solved),
        "moves": sum(len(played.actions) for played in solved.values()),
        "unsolved": [levels[at].number for at in chosen if at not in solved],
    }
    headline = f"solves {len(solved):,} of {len(chosen):,} levels"
    return Evaluation("share of levels solved", len(solved) / len(chosen), headline, details)


def _against(rules: Rules, player: Chooser, opponents: Sequence[Player], games: int, seed: int) -> Evaluation:
    """The curve is that of the last opponent."""
    against = {one.name: _results(rules, player, one.chooser, games, seed) for one in opponents if one.chooser}
    headline = ", ".join(f"{results['score']:.0%} against {name}" for name, results in against.items())
    if rules.facts.players > 2:
        headline += f" (an equal player scores {1 / rules.facts.players:.0%})"
    last, details = opponents[-1].name, {"games": games, "against": against}
    return Evaluation(f"score against {last}", against[last]["score"], f"scores {headline}", details)


def _results(rules: Rules, player: Chooser, opponent: Chooser, games: int, seed: int) -> dict[str, Any]:
    """Plays from the start, in each seat by turns, with the opponent in all the others. Joint winners share a point."""
    count, points, scores, distinct = rules.facts.players, [], [], set()
    seatings = [[player if at == seat else opponent for at in range(count)] for seat in range(count)]
    for number in range(games):
        chance, seat = seeded(seed, number), number % count
        played = play_out(rules, seatings[seat], draw_start(rules, chance), chance, seeded(seed, number, 1))
        results = [compare(played.scores[seat], score) for score in played.scores]
        points.append(0.0 if "l" in results else 1 / results.count("d"))
        scores.append(played.scores[seat])
        distinct.add(number if rules.facts.chance else hash((seat, played.actions.tobytes())))
    wins, losses, total = points.count(1), points.count(0), sum(points)
    figures: dict[str, Any] = {"wins": wins, "draws": games - wins - losses, "losses": losses}
    figures |= {"score": total / games, "interval": _share_interval(total, games), "distinct": len(distinct)}
    if not rules.turns.zero_sum:
        figures |= {"mean_score": float(np.mean(scores)), "mean_score_interval": mean_interval(scores)}
    return figures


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
