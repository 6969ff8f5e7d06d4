"""Lists a mixed strategy by view. Nothing that it writes shows more than the mover knows."""

import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State
from qarena.play.agent import Agent
from qarena.play.exploitability import listed_tree
from qarena.tables.strategy_table import MixedMove, StrategyTable, move_keys

_MOST_MOVES = 5_000_000

_log = logging.getLogger(__name__)


def strategy_by_view(agent: Agent, table: StrategyTable, max_moves: int | None) -> list[dict[str, Any]]:
    """For each seat, what it plays in each view, under the text that `show_view` gives."""
    rules, game = agent.rules, agent.rules.game
    seats: list[dict[str, Any]] = [{} for _ in range(rules.facts.players)]
    for state, mixed in _learned_views(agent, table, max_moves):
        if (text := game.show_view(state, mover := rules.mover(state))) in seats[mover]:
            raise InputError(
                f"show_view gives {text!r} for two views of player {mover}, so a list by view could not tell them "
                "apart: make it show all that view holds, or use FILE.qarena"
            )
        seats[mover][text] = {
            game.name_action(state, action): {"probability": probability, "q": round(q, 6) if q > -math.inf else None}
            for action, probability, q in zip(mixed.actions, mixed.probabilities, mixed.values, strict=True)
        }
    return seats


def view_columns(agent: Agent, table: StrategyTable, keys: np.ndarray, max_moves: int) -> dict[str, np.ndarray]:
    """What each row stands for. Its `position` is the view."""
    rules, game, names = agent.rules, agent.rules.game, {}
    for state, mixed in _learned_views(agent, table, max_moves) if max_moves else ():
        text = game.show_view(state, mover := rules.mover(state))
        for key, action, probability, q in zip(_keys(agent, state), *mixed[:3], strict=True):
            names[key] = text, game.name_action(state, action), q if q > -math.inf else np.nan, mover, probability
    unnamed = "", "", np.nan, -1, np.nan
    fields = zip(unnamed, *(names.get(key, unnamed) for key in keys.tolist()), strict=True)
    labels = "position", "action", "lookahead_q", "player", "probability"
    return {label: np.array(values)[1:] for label, values in zip(labels, fields, strict=True)}


def _learned_views(agent: Agent, table: StrategyTable, max_moves: int | None) -> Iterator[tuple[State, MixedMove]]:
    tree = listed_tree(agent.rules)
    states = (view.state for view in tree.views) if tree else _views_in_deals(agent, table, max_moves or _MOST_MOVES)
    return ((state, mixed) for state in states if (mixed := table.mixed_move(state)).known)


def _views_in_deals(agent: Agent, table: StrategyTable, max_moves: int) -> Iterator[State]:
    """Deals again and again, and tries every move of each view that has rows, until it has met all the rows."""
    rules, random = agent.rules, seeded(0)
    stored, states = set(table.rows().keys.tolist()), list[State]()
    unmet = stored.copy()
    for _ in range(max_moves):
        if not unmet:
            return
        with Watch(rules.facts.name):
            state = states.pop() if states else rules.start(random)
            if not (actions := rules.legal(state)) or (keys := _keys(agent, state))[0] not in stored:
                continue
            states += [rules.sample_outcome(rules.play(state, action)[0], random) for action in actions]
        if keys[0] in unmet:
            unmet.difference_update(keys)
            yield state
    if unmet:
        _log.warning(
            f"The search for views stopped after {max_moves:,} moves, having reached {len(stored) - len(unmet):,} of "
            f"{len(stored):,} rows: raise --max-moves (max_moves in Python) to go further."
        )


def _keys(agent: Agent, state: State) -> list[int]:
    rules = agent.rules
    return move_keys(rules.view_key(state, rules.mover(state)), rules.legal(state))
