"""The default recipe of a network, from a game's facts and a few random games."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from qarena.core.errors import InputError
from qarena.games.contract import Facts, defines
from qarena.games.definition import Preset
from qarena.games.rules import Rules
from qarena.games.sample_games import RandomMove, sample_games
from qarena.learning.cell_groups import check_cell_facts, grid_of, patches
from qarena.learning.network.inputs import NO_CLUE, PARITY
from qarena.learning.network.layout import MOST_KINDS, MOST_ROWS
from qarena.learning.network.symmetry import find_symmetries
from qarena.search.policy import MOST_SLOW_MOVES
from qarena.search.stakes import stakes_of

_Games = Sequence[Sequence[RandomMove]]
_MOST_OUTPUTS, _HASHED_OUTPUTS = 24_000, 4093
_COVERED_POSITIONS, _MOST_PATTERNS = 2**24, 20_000
_MOVES_A_TURN, _MOST_TURNS = 1.5, 2000
"""Turns are chosen whole if they mostly have several moves, and can be played in fewer ways than this."""


def suits(facts: Facts) -> bool:
    """N-tuples stay the default where the author has chosen some, where they cover the game, and for a lone player."""
    is_large = math.prod(facts.cells) > _COVERED_POSITIONS and sum(facts.cells) < MOST_ROWS // 2
    return facts.players > 1 and not facts.tuples and is_large


def complete(rules: Rules, settings: Preset) -> Preset:
    facts = rules.facts
    if rules.has_views and not (facts.cells and defines(type(rules.game), "view_cell")):
        raise InputError(
            f"a network learns from cells, and {facts.name} has none that a player sees: "
            "give it Facts.cells and the method view_cell(self, state, player, number), or try algorithm=cfr"
        )
    check_cell_facts(facts, "a network")
    games = sample_games(rules.game)
    moves = [(ply, move) for game in games for ply, move in enumerate(game)]
    cells, sizes = np.array([move.cells for _, move in moves], int).reshape(-1, len(facts.cells)), np.array(facts.cells)
    blanks = {size: int(np.bincount(cells[:, sizes == size].ravel(), minlength=1).argmax()) for size in set(sizes)}
    filled, plies = (cells != [blanks[size] for size in sizes]).sum(axis=1), np.array([ply for ply, _ in moves])
    suited = Preset(blanks=[(int(size), blank) for size, blank in sorted(blanks.items()) if blank], **_scale(rules))
    if facts.players == 2:
        suited["turn_clue"] = _turn_clue(facts, cells, filled, plies)
    if np.diff(filled)[plies[1:] > 0].sum() > len(plies) / 2:
        suited["input_tuples"] = _tuples(facts)
    suited |= _form(rules, games, settings)
    if not (facts.cell_images or "symmetries" in settings or (suited | settings).get("outputs")):
        suited["symmetries"] = find_symmetries(rules)
    return suited | _learning(rules, bool((suited | settings).get("input_tuples"))) | settings


def _scale(rules: Rules) -> Preset:
    stakes = stakes_of(rules)
    if stakes.win_or_lose:
        return {"returns": (-1.0 if rules.turns.zero_sum else stakes.low, stakes.high), "bounded": True}
    if rules.has_views and not rules.turns.zero_sum and stakes.low < stakes.high:
        return {"returns": (stakes.low, stakes.high)}
    reach = max(abs(stakes.low), abs(stakes.high)) or 1.0
    return {"returns": (-reach, reach)}


def _turn_clue(facts: Facts, cells: np.ndarray, filled: np.ndarray, plies: np.ndarray) -> int:
    def follows_turn(numbers: np.ndarray) -> bool:
        return len(set((numbers + plies) % 2)) == 1

    flags = [cell for cell, size in enumerate(facts.cells) if size == 2 and follows_turn(cells[:, cell])]
    return flags[-1] if flags else PARITY if follows_turn(filled) else NO_CLUE


def _tuples(facts: Facts) -> list[list[int]]:
    """Where pieces are placed and stay, small patterns decide the game, and patches of 2x2 pay for their time."""
    groups = patches(grid_of(facts), 2, 2)
    return groups if sum(math.prod(facts.cells[cell] for cell in group) for group in groups) <= _MOST_PATTERNS else []


def _form(rules: Rules, games: _Games, settings: Preset) -> Preset:
    definition, choices = rules.definition, [move.choices for game in games for move in game] or [0]
    if not rules.can_search or (not definition.compiled and np.mean(choices) > MOST_SLOW_MOVES):
        actions = {action for game in games for move in game for action in rules.legal(move.state)} or {0}
        outputs = max(rules.facts.actions, max(actions) + 1)
        numbered = min(actions) >= 0 and outputs * rules.facts.players <= _MOST_OUTPUTS
        return {"outputs": outputs if numbered else _HASHED_OUTPUTS}
    if (
        rules.names_mover
        and rules.facts.players > 1
        and definition.compiled
        and not {"outputs", "discount"} & {*settings}
    ):
        turns = [turn for game in games for turn in _turns(rules, game)]
        return {"whole_turns": bool(len(choices) > _MOVES_A_TURN * len(turns) and np.mean(turns) < _MOST_TURNS)}
    return {}


def _turns(rules: Rules, game: Sequence[RandomMove]) -> Iterator[int]:
    """For each turn, in how many ways it could have been played, by Knuth's estimate."""
    turn = []
    for move, following in pairwise(game):
        turn.append(move.choices)
        if rules.mover(move.state) != rules.mover(following.state) or rules.game.outcomes(move.after) > 1:
            yield math.prod(turn)
            turn = []
    yield math.prod(turn)


def _learning(rules: Rules, has_tuples: bool) -> Preset:
    """Chance does some of the exploring. Slow rules leave time to learn from each position more often."""
    facts, suited = rules.facts, Preset(replays=2 if rules.definition.compiled else 8)
    if facts.players == 1:
        suited |= {"epsilon": 0.3, "td_lambda": 0.5}
        return suited if rules.definition.can_look_ahead else suited | {"replays": 32}
    if rules.has_views:  # An action's value is mended only by playing it, so those that look bad are tried too.
        return suited | {"epsilon": 0.2, "temperature": 0.2, "td_lambda": 0.7, "learning_rate": 0.7}
    if facts.chance:
        return suited | {"epsilon": 0.1, "temperature": 0.05, "td_lambda": 0.7}
    suited |= {"epsilon": 0.3, "td_lambda": 0.8, "opening_share": 0.5, "opening_moves": 10}
    if rules.definition.compiled and max(facts.cells) <= MOST_KINDS and not has_tuples:
        # On a bare board the units must find every pattern themselves. That takes more and longer steps.
        return suited | {"learning_rate": 3, "replays": 6, "epsilon": 0.1, "td_lambda": 0.6, "opening_share": 0.25}
    return suited
