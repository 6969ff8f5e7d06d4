"""How well one agent plays: alone, or against opponents."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from qarena.core.errors import InputError
from qarena.core.intervals import Interval, share_interval
from qarena.games.rules import Rules
from qarena.games.views import can_resample
from qarena.play.agent import Agent
from qarena.play.choice import GREEDY, PlayOptions
from qarena.play.exploitability import exploitability_of, listed_tree
from qarena.play.players import Player, as_learned, baseline, by_ismcts, yardsticks
from qarena.play.referee import ENOUGH_GAMES, Evaluation, GameAgainst, Referee, mean_bounds
from qarena.play.stopwatch import OutOfTime, Stopwatch
from qarena.play.strength import Gauge
from qarena.render.scales import SOUNDNESS

GAMES = 1000
_ROUNDING = 1e-15
_GAUGE_SHARE, _GAUGE_SECONDS = 0.25, 0.008
"""For each game against a baseline there are at most this many against `mcts`, in about this many seconds."""
_ISMCTS_PLAYOUTS, _FEWEST_ROTATIONS = 200, 5


def evaluate(agent: Agent, games: int | None = None, depth: int = 1, seed: int = 0) -> Evaluation:
    return evaluate_player(agent.rules, as_learned("", agent, PlayOptions(depth).checked()), games, seed)


def evaluate_player(
    rules: Rules, player: Player, games: int | None, seed: int, opponents: Sequence[Player] = ()
) -> Evaluation:
    """Intervals are at 95%. A game with fixed starts is played once from each: all, or `games` spread evenly."""
    if games is not None and games < 1:
        raise InputError("an evaluation needs at least one game")
    referee = Referee(rules, seed, opening=0)
    if rules.facts.players > 1:
        return against(referee, player, opponents, games or GAMES, Stopwatch(rules))
    if opponents:
        raise InputError(f"{rules.facts.name} has one player, so no opponent: `qarena tournament` compares players")
    games = referee.most_games(games or len(referee.starts) or GAMES)
    return referee.sum_up([referee.solo_game(player, (), number, games) for number in range(games)])


def evaluate_fully(
    rules: Rules, player: Player, games: int | None, seed: int, opponents: Sequence[Player] = ()
) -> Evaluation:
    """Unless opponents are named, it also finds the `mcts:N` that a player among several is level with."""
    evaluation, games = evaluate_player(rules, player, games, seed, opponents), games or GAMES
    if player.agent and listed_tree(player.agent.rules):
        exact = evaluate_exactly(player.agent, player.options)
        headline, details = f"{exact.headline}; {evaluation.headline}", exact.details | evaluation.details
        evaluation = replace(evaluation, headline=headline, details=details)
    if not opponents and rules.facts.players > 1 and can_resample(rules.game):
        evaluation = _with_ismcts(evaluation, Referee(rules, seed), player, games)
    if opponents or rules.facts.players == 1 or not rules.can_search:
        return evaluation
    gauge, rotations = Gauge(Referee(rules, seed, opening=0)), math.ceil(_GAUGE_SHARE * games / rules.facts.players)
    gauge.measure(player, Stopwatch(rules), rotations * rules.facts.players, _GAUGE_SECONDS * games)
    playouts = gauge.belief.playouts
    details = evaluation.details | {"playouts": playouts._asdict()}
    return replace(evaluation, headline=f"{playouts}; {evaluation.headline}", details=details)


def evaluate_exactly(agent: Agent, options: PlayOptions = GREEDY) -> Evaluation:
    """The exploitability, and what each seat can expect in self-play. The game must have a `listed_tree`."""
    exploitability, returns = exploitability_of(agent, options)
    values = [round(one, 9) + 0.0 for one in returns]
    details = {"exploitability": exploitability, "value": values[0], "seat_values": values}
    headline = f"exploitability {exploitability:.3g}, value {values[0]:z.4g} to the first player"
    return Evaluation(SOUNDNESS, -math.log10(max(exploitability, _ROUNDING)), headline, details)


def _with_ismcts(evaluation: Evaluation, referee: Referee, player: Player, games: int) -> Evaluation:
    """Adds games against `ismcts`, unless the rules are too slow for enough of them."""
    rules, stopwatch = referee.rules, Stopwatch(referee.rules)
    stopwatch.count_games(seats := rules.facts.players, _ISMCTS_PLAYOUTS)
    if (affordable := int(_GAUGE_SECONDS * games / stopwatch.seconds)) < _FEWEST_ROTATIONS:
        return evaluation
    opponent = by_ismcts(f"ismcts:{_ISMCTS_PLAYOUTS}", rules, _ISMCTS_PLAYOUTS)
    found = against(referee, player, [opponent], min(games, affordable * seats), stopwatch)
    details = evaluation.details | {"against": evaluation.details["against"] | found.details["against"]}
    return replace(evaluation, headline=f"{evaluation.headline}; {found.headline}", details=details)


def against(
    referee: Referee,
    player: Player,
    opponents: Sequence[Player],
    games: int,
    stopwatch: Stopwatch,
    seconds: float = math.inf,
) -> Evaluation:
    """Meets the `opponents`, or else the baselines, for `seconds` in all. The score is that against the last."""
    rules, results, words = referee.rules, {}, []
    opponents = opponents or [baseline(rules, name, player.agent) for name in yardsticks(rules)]
    for opponent in opponents:
        pair = stopwatch.timed(player), stopwatch.timed(opponent)
        series = (referee.game_against(*pair, number) for number in range(games))
        if not (played := list(stopwatch.within(seconds / len(opponents), series))):
            raise OutOfTime
        results[opponent.name], share = _results(rules, played), _share(rules, played)
        enough = _independent(rules, played) >= ENOUGH_GAMES
        words.append(f"{share.value if enough else share:.0%} against {opponent.name}")
    par = f" (an equal player scores {1 / rules.facts.players:.0%})" if rules.facts.players > 2 else ""
    details = {"games": min(one["games"] for one in results.values()), "against": results}
    if rules.has_views:
        return _by_mean_score(details)
    headline = f"scores {', '.join(words)}{par}"
    return Evaluation(f"score against {opponent.name}", share.value, headline, details, (share.low, share.high))


def _by_mean_score(details: dict[str, Any]) -> Evaluation:
    """With hidden cards it is the stakes that count: good play may well give up more hands than it wins."""
    words = []
    for name, results in details["against"].items():
        score, bounds = results["mean_score"], results["mean_score_interval"]
        words.append(f"{score:z.3g}{' ({:z.3g} to {:z.3g})'.format(*bounds) if bounds else ''} against {name}")
    headline = f"mean score {', '.join(words)}"
    return Evaluation(f"mean score against {name}", score, headline, details, bounds and tuple(bounds))


def _independent(rules: Rules, games: Sequence[GameAgainst]) -> int:
    """Players who leave next to nothing to chance repeat their games, and a repetition is no further evidence."""
    distinct = len({game.digest for game in games})
    return distinct if distinct <= 2 * rules.facts.players else len(games)


def _share(rules: Rules, games: Sequence[GameAgainst]) -> Interval:
    share, count = fmean(game.points for game in games), _independent(rules, games)
    return share_interval(share * count, count).model_copy(update={"value": share})


def _results(rules: Rules, games: Sequence[GameAgainst]) -> dict[str, Any]:
    points, scores = [game.points for game in games], [game.score for game in games]
    wins, losses, share = points.count(1), points.count(0), _share(rules, games)
    figures: dict[str, Any] = {"games": len(games), "wins": wins, "draws": len(games) - wins - losses, "losses": losses}
    figures |= {"score": share.value, "interval": share.bounds, "distinct": len({game.digest for game in games})}
    if rules.has_views or not rules.turns.zero_sum:
        figures |= {"mean_score": fmean(scores), "mean_score_interval": mean_bounds(scores)}
    return figures
