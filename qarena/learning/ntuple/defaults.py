"""The default recipe of an n-tuple table: what follows from a game's facts, and what from its rules and the machine."""

from qarena.core.machine import total_memory
from qarena.core.validation import converted
from qarena.games.contract import Facts
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.games.sample_games import sample_games
from qarena.learning.ntuple.network import check_cells
from qarena.learning.ntuple.tuple_choice import MOST_KINDS, choose_tuples, is_small
from qarena.learning.turn_cells import cells_show_turn
from qarena.search.stakes import stakes_of
from qarena.tables.flat import NTupleTable

_RESTARTS = 8
_MOST_ROWS = 40_000_000
_MEMORY_SHARE = 8
"""Chosen tuples take at most an eighth of the memory, since workers, the store and evaluation each hold a copy."""


def preset(facts: Facts) -> Preset:
    suited: Preset = {"algorithm": "ntuple", **({"tuples": facts.tuples} if facts.tuples else {})}
    if facts.players > 1:
        return suited | {"opening_share": 0.5, "opening_moves": 10}
    if not facts.chance:
        return suited | {"epsilon": 0.1}
    # Restarts from the first episode on fix a style of play too early, and it is often a weaker one.
    suited |= {"epsilon": 0, "restarts": _RESTARTS, "restarts_after": 12_000}
    return suited if facts.tuples else suited | {"epsilon": 0.1, "epsilon_decay": 0.7, "epsilon_floor": 0.001}


def complete(rules: Rules, settings: Preset) -> Preset:
    facts, turns = rules.facts, rules.turns
    check_cells(facts)
    per_seat = not turns.one_value or (rules.names_mover and _asks_for_seats(rules, settings))
    suited = Preset(per_seat=per_seat)
    if "tuples" not in settings:
        rows = min(_MOST_ROWS, total_memory() // _MEMORY_SHARE // NTupleTable.memory_bytes(1))
        suited["tuples"], suited["bins"] = choose_tuples(
            facts, rows // (facts.players**2 if per_seat else 1), _seen(rules)
        )
    if facts.players > 1:
        suited |= _for_several_players(rules, per_seat)
    if turns.zero_sum and not (facts.chance or per_seat or "td_lambda" in settings):
        suited["shared_td_lambda"] = 0.8
    if per_seat:
        suited["expected_outcomes"] = 64 if facts.chance else 0
        if settings.get("restarts") == _RESTARTS:  # The preset asks for them, since facts alone do not show a payoff.
            settings = settings | {"restarts": 0}
    return suited | settings


def _seen(rules: Rules) -> list[tuple[int, ...]]:
    """The cells of positions from random games, if some cell has so many values that it needs bins."""
    games = sample_games(rules.game) if max(rules.facts.cells) > MOST_KINDS else []
    return [move.cells for moves in games for move in moves]


def _asks_for_seats(rules: Rules, settings: Preset) -> bool:
    """Only the kernel with a value for each seat learns from exploring moves, or from all of chance's outcomes."""
    if "per_seat" in settings:
        return converted(bool, settings["per_seat"], "per_seat")
    if settings.get("after_exploring") == "played" or settings.get("expected_outcomes"):
        return True
    return rules.turns.zero_sum and not cells_show_turn(rules)


def _for_several_players(rules: Rules, per_seat: bool) -> Preset:
    # Linear coherence lets a step fall to 0 once its errors are only noise. The cubic has a floor.
    facts, stakes = rules.facts, stakes_of(rules)
    suited = Preset(coherence="linear" if facts.chance else "cubic")
    if facts.tuples and not per_seat:
        return suited | {"tanh": -1 <= stakes.low <= stakes.high <= 1}
    # Where a loss pays 0, tanh would flatten only one end of the values, and that learns worse than none.
    suited["tanh"] = stakes.win_or_lose and stakes.low == -1
    if per_seat and stakes.opposed and not facts.chance and not is_small(facts):
        # Under best play all lost positions are worth the same. Learning from the exploring moves too prefers those in
        # which the winner can most easily go wrong. A small game is left to reach its exact values.
        suited |= {"after_exploring": "played", "epsilon": 0.2, "coherence": "linear"}
    return suited
