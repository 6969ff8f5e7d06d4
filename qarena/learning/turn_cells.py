"""Tells from a few random games whether the cells of a zero-sum game with `current_player` show whose turn it is.

A game without that method must have such cells, and one with it need not. Where they do, one value can speak for both
players. Any doubt counts as no, since a value for each seat is always right and only takes more memory.
"""

from typing import Any

import numpy as np

from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.games.sample_games import sample_games


@np.errstate(over="ignore")
def cells_show_turn(rules: Rules) -> bool:
    """They do if the players alternate, and either a cell swings with the turn or the turn makes no difference."""
    game, turns, games = rules.game, rules.turns, sample_games(rules.game)
    sides, faced = set(), dict[tuple[int, ...], dict[int, State]]()
    for move in (move for moves in games for move in moves):
        mover = turns.mover(game, move.state, 0)
        faced.setdefault(move.cells, {})[mover] = move.state
        if not game.over(move.after):
            sides.add(turns.side(game, move.after, mover))
    triples = [[move.cells for move in moves[at : at + 3]] for moves in games for at in range(len(moves) - 2)]
    if len(sides) != 1 or not triples:
        return False
    alike = [_moves(rules, both[0]) == _moves(rules, both[1]) for both in faced.values() if len(both) == 2]
    # A cell for the turn changes with each move and back with the next, as do those of a board that is turned round.
    before, now, then = np.moveaxis(np.array(triples), 1, 0)
    changes, returns = (before != now).mean(axis=0), ((before != now) & (before == then)).mean(axis=0)
    return bool(((changes > 0.2) & (returns > 2 / 3 * changes)).any()) or (len(alike) >= 3 and all(alike))


def _moves(rules: Rules, state: State) -> set[Any]:
    """Each move as the cells see it."""
    game, actions, cells = rules.game, rules.action_buffer(), range(len(rules.facts.cells))
    played = (game.play(state, action) for action in actions[: game.legal(state, actions)].tolist())
    return {(*(game.cell(after, cell) for cell in cells), reward) for after, reward in played}
