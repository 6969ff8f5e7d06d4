"""Values for a position in which an exact table has learned nothing, and would offer only its initial value."""

import math
from dataclasses import replace
from functools import cached_property

from qarena.core.random import seeded
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.games.stepping import lacks_its_mask
from qarena.play.playouts import random_game_length
from qarena.search.analysis import Analysis
from qarena.search.mcts import Mcts
from qarena.tables.value_table import ValueTable

_MOVES, _MOVES_IN_PYTHON = 40_000, 4000
"""How many moves the playouts of one search make together."""
_FEWEST_PLAYOUTS, _MOST_PLAYOUTS = 20, 2000


def has_learned(rules: Rules, table: ValueTable, state: State, analysis: Analysis) -> bool:
    """Whether the table has met the position, and the value of its best move is more than an initial one.

    A move that ends the game needs no row. Nor does one that a mask may forbid, since the agent will not make it.
    """
    best = analysis.actions[analysis.best()]
    if rules.has_views:  # Whether a move ends the game may be hidden from its mover.
        return _knows(rules, table, state, best)
    if _knows(rules, table, state, best) or all(_ends(rules, state, action) for action in analysis.actions):
        return True
    needs_no_row = _ends(rules, state, best) or lacks_its_mask(state)
    return needs_no_row and any(_knows(rules, table, state, action) for action in analysis.actions)


def without_guesses(rules: Rules, table: ValueTable, state: State, own: Analysis) -> Analysis:
    """A move whose value is only the table's initial one becomes worth minus infinity."""
    sure = (_knows(rules, table, state, action) or _ends(rules, state, action) for action in own.actions)
    return replace(own, scores=[q if kept else -math.inf for q, kept in zip(own.scores, sure, strict=True)])


class FallbackSearch:
    """A short Monte Carlo tree search, which gives the same values each time. It is for one thread."""

    def __init__(self, rules: Rules, table: ValueTable) -> None:
        self._rules, self._table = rules, table

    def analyse(self, state: State, own: Analysis) -> Analysis:
        """`own` is the table's view. There is no search where moves cannot be tried, or where one wins at once."""
        rules, top, several = self._rules, max(own.scores), self._rules.facts.players > 1
        if self._mcts is None or (several and top > 0 and _ends(rules, state, own.actions[own.best()])):
            return replace(without_guesses(rules, self._table, state, own), learned=False)
        # Against others, a move below the table's best has been refuted by training, or loses at once.
        refuted = [several and q < top for q in own.scores]
        seed = rules.key(state)
        searched = self._mcts.rate(state, seeded(seed))[1]
        scores = [q if kept else found for q, kept, found in zip(own.scores, refuted, searched, strict=True)]
        chosen = own.actions.index(self._mcts.choose(state, seeded(seed)))
        if refuted[chosen]:
            chosen = scores.index(max(scores))
        # A move with few playouts may have been lucky, so none counts for more than the one that the search trusts.
        return Analysis(
            own.actions, [min(q, scores[chosen]) for q in scores], variation=[own.actions[chosen]], learned=False
        )

    @cached_property
    def _mcts(self) -> Mcts | None:
        if not self._rules.definition.can_look_ahead:
            return None
        moves = _MOVES if self._rules.definition.compiled else _MOVES_IN_PYTHON
        return Mcts(self._rules, min(max(moves // random_game_length(self._rules), _FEWEST_PLAYOUTS), _MOST_PLAYOUTS))


def _knows(rules: Rules, table: ValueTable, state: State, action: int) -> bool:
    return table.knows((state, action, rules.play(state, action)[0]))


def _ends(rules: Rules, state: State, action: int) -> bool:
    return bool(rules.game.over(rules.play(state, action)[0]))
