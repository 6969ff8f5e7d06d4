"""The default recipe of an n-tuple table: what follows from a game's facts, and what from its rules and the machine."""

from qarena.core.machine import available_memory
from qarena.games.contract import Facts
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.learning.ntuple.tuple_choice import choose_tuples, is_small
from qarena.search.rollouts import sample_stakes
from qarena.tables.flat import NTupleTable

_RESTARTS = 8
_MOST_ROWS = 40_000_000
_MEMORY_SHARE = 8
"""Chosen tuples take at most an eighth of the free memory, since workers, the store and evaluation each hold a copy."""


def preset(facts: Facts) -> Preset:
    suited: Preset = {"learner": "ntuple", **({"tuples": facts.tuples} if facts.tuples else {})}
    if facts.players > 1:
        return suited | {"opening_share": 0.5, "opening_moves": 10}
    if not facts.chance:
        return suited | {"epsilon": 0.1}
    # Restarts from the first episode on fix a style of play too early, and it is often a weaker one.
    suited |= {"epsilon": 0, "restarts": _RESTARTS, "restarts_after": 12_000}
    return suited if facts.tuples else suited | {"epsilon": 0.1, "epsilon_decay": 0.7, "epsilon_floor": 0.001}


def complete(rules: Rules, settings: Preset) -> Preset:
    facts, suited = rules.facts, Preset()
    if "tuples" not in settings:
        seats = facts.players if rules.any_order else 1
        rows = min(_MOST_ROWS, available_memory() // _MEMORY_SHARE // NTupleTable.memory_bytes(1))
        suited["tuples"], suited["bins"] = choose_tuples(facts, rows // seats**2)
    if facts.players > 1:
        suited |= _for_several_players(rules)
    if facts.players == 2 and not (facts.chance or rules.any_order or "td_lambda" in settings):
        suited["shared_td_lambda"] = 0.8
    if rules.any_order:
        suited["expected_outcomes"] = 64 if facts.chance else 0
        if settings.get("restarts") == _RESTARTS:  # The preset asks for them, since facts alone do not show a payoff.
            settings = settings | {"restarts": 0}
    return suited | settings


def _for_several_players(rules: Rules) -> Preset:
    # Linear coherence lets a step fall to 0 once its errors are only noise. The cubic has a floor.
    facts, suited = rules.facts, Preset(coherence="linear" if rules.facts.chance else "cubic", tanh=True)
    if facts.tuples and not rules.any_order:
        return suited
    # Where a loss pays 0, tanh would flatten only one end of the values, and that learns worse than none.
    stakes = sample_stakes(rules)
    suited["tanh"] = stakes.win_or_lose and stakes.loss == -1
    if rules.any_order and stakes.opposed and not facts.chance and not is_small(facts):
        # Under best play all lost positions are worth the same. Learning from the exploring moves too prefers those in
        # which the winner can most easily go wrong. A small game is left to reach its exact values.
        suited |= {"after_exploring": "played", "epsilon": 0.2, "coherence": "linear"}
    return suited
