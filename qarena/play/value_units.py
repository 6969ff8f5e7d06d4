"""Says what a table's values count."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from qarena.games.rules import Rules
from qarena.search.stakes import stakes_of


class Unit(NamedTuple):
    name: str
    is_score: bool = True
    """Whether play can be expected to earn a value. If not, values only rank the moves."""


def unit_of(rules: Rules, recipe: Mapping[str, Any]) -> Unit:
    """`recipe` holds the settings by which the table learned. Without any, it is the game's own unit."""
    if moves := recipe.get("horizon"):
        survival = f"{recipe['horizon_value']:,g} for lasting that long"
        return Unit(f"preference, not a score: the points of about {moves:,} more moves, plus {survival}", False)
    if recipe.get("rewards") is not None or recipe.get("potential"):
        return Unit("preference, not a score: the shaped rewards of training", False)
    win, draw, loss = (recipe.get(result, usual) for result, usual in (("win", 1), ("draw", 0), ("loss", -1)))
    if (win, draw, loss) != (1, 0, -1) and rules.facts.players == 2:
        name = f"expected result, with {win:g} for a win, {draw:g} for a draw and {loss:g} for a loss"
    elif rules.facts.players == 1:
        name = "points still to come"
    elif (stakes := stakes_of(rules)).win_or_lose:
        name = f"chance to win, from {stakes.low:g} to 1"
    else:
        name = "points still to come for the player to move" + ", less the other's" * rules.turns.zero_sum
    discount = recipe.get("discount", 1)
    return Unit(name if discount == 1 else f"{name}, discounted by {discount:g} a move")
