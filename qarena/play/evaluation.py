"""How well one agent plays: alone, or against opponents."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from qarena.core.errors import InputError
from qarena.core.intervals import share_interval
from qarena.core.random import seeded
from qarena.games.rules import Rules
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.play.choice import PlayOptions
from qarena.play.players import BASELINES, Player, as_learned, baseline
from qarena.play.playouts import Chooser, draw_start, play_out
from qarena.play.referee import Evaluation as Evaluation
from qarena.play.referee import Referee, compare, mean_bounds

GAMES = 1000


def quick_games(task: Task) -> int:
    """Enough games for a point on a curve, in a fraction of a second."""
    facts = task.rules.facts
    if facts.players > 1 and not task.rules.definition.compiled:  # A move tries every reply to every action.
        return max(2, min(40, 16_000 // facts.actions**2))
    return 200 if facts.players > 1 or task.rules.definition.starts(task.rules.game) else 40


def evaluate(agent: Agent, games: int | None = None, depth: int = 1, seed: int = 0) -> Evaluation:
    return evaluate_player(agent.rules, as_learned("", agent, PlayOptions(depth).checked()), games, seed)


def evaluate_player(
    rules: Rules, player: Player, games: int | None, seed: int, opponents: Sequence[Player] = ()
) -> Evaluation:
    """Intervals are at 95%. A game with fixed starts is played once from each: all, or `games` spread evenly."""
    assert player.chooser
    if games is not None and games < 1:
        raise InputError("an evaluation needs at least one game")
    if rules.facts.players > 1:
        opponents = opponents or [baseline(rules, name, player.agent) for name in BASELINES]
        return _against(rules, player.chooser, opponents, games or GAMES, seed)
    if opponents:
        raise InputError(f"{rules.facts.name} has one player, so no opponent: `qarena tournament` compares players")
    referee = Referee(rules, seed)
    games = referee.most_games(games or len(referee.starts) or GAMES)
    return referee.sum_up([referee.solo_game(player, (), number, games) for number in range(games)])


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
    figures |= {"score": total / games, "interval": share_interval(total, games).bounds, "distinct": len(distinct)}
    if not rules.turns.zero_sum:
        figures |= {"mean_score": fmean(scores), "mean_score_interval": mean_bounds(scores)}
    return figures
