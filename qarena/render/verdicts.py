"""Says in words which of some runs is best, or that the evidence does not tell."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from qarena.render.history import Point
from qarena.render.numbers import short


class RunVerdict(NamedTuple):
    headline: str
    evidence: str


def by_scores(scores: Mapping[str, Point], measure: str) -> RunVerdict:
    """From two or more independent estimates. The best must lead each other by the 95% margin of their difference."""
    best, *others = sorted(scores, key=lambda name: -scores[name].y)
    close = [name for name in others if not _leads(scores[best], scores[name])]
    figures = "; ".join(f"{scores[name].figures} for {name}" for name in (best, *(close or others[:1])))
    evidence = f"Last {scores[best].scale.name(measure)}: {figures}."
    return RunVerdict(_headline(best, close, len(scores)), evidence)


def by_match(match: Mapping[str, Any]) -> RunVerdict:
    """`match` is a tournament's JSON. A game for one is judged by the mean score, and any other by the rating."""
    solo = "mean_score" in match["players"][0] and "score_gap" in match["pairs"][0]
    best = max(match["players"], key=lambda one: one["mean_score"]["value"] if solo else one["rating"])["name"]
    pairs = [_seen_by(best, pair, solo) for pair in match["pairs"] if best in (pair["a"], pair["b"])]
    nearest = min(pairs, key=lambda pair: pair["low"])
    close = [pair["other"] for pair in pairs if pair["low"] <= 0]
    value, low, high = (short(nearest[end]) if solo else f"{nearest[end]:.0f}" for end in ("value", "low", "high"))
    return RunVerdict(
        _headline(best, close, len(match["players"])),
        f"In the match against {nearest['other']}, {best} won {nearest['wins']}, drew {nearest['draws']} and lost "
        f"{nearest['losses']}: a lead of {value} {'in mean score' if solo else 'Elo'} ({low} to {high}).",
    )


def _leads(best: Point, other: Point) -> bool:
    if not (best.interval and other.interval):
        return False
    return best.y - other.y > math.hypot(best.y - best.interval[0], other.interval[1] - other.y)


def _headline(best: str, close: list[str], count: int) -> str:
    if not close:
        return f"{best} is {'better' if count == 2 else 'best'}"
    return "Too close to tell" if len(close) == count - 1 else f"Too close to tell between {', '.join([best, *close])}"


def _seen_by(name: str, pair: Mapping[str, Any], solo: bool) -> dict[str, Any]:
    """A pair's record and gap, counted for `name`."""
    gap = pair["score_gap" if solo else "gap"]
    if pair["a"] == name:
        return {**pair, **gap, "other": pair["b"]}
    turned = {"value": 0 - gap["value"], "low": 0 - gap["high"], "high": 0 - gap["low"]}
    return {**pair, **turned, "other": pair["a"], "wins": pair["losses"], "losses": pair["wins"]}
