"""What can be told of a Connect Four position without search: forced results, and estimates."""

import numpy as np

from qarena.core.bits import count_ones
from qarena.core.jit.decorators import inline
from qarena.games.connect4.rules import COLUMN, DIRECTIONS, FULL, Board, ConnectFourRules, playable_cells

_CENTRE = COLUMN << 21


@inline
def _threats(own: int, discs: int) -> int:
    """The free cells that would complete four of `own`."""
    cells = own << 1 & own << 2 & own << 3
    for step in DIRECTIONS[1:]:
        before, behind = own << step & own << 2 * step, own >> step & own >> 2 * step
        cells |= before & (own << 3 * step | own >> step) | behind & (own >> 3 * step | own << step)
    return cells & (FULL ^ discs)


@inline
def _neighbours(cells: int) -> int:
    around = 0
    for step in DIRECTIONS:
        around |= cells << step | cells >> step
    return around & FULL


class ConnectFourHeuristics(ConnectFourRules):
    def known_value(self, after: Board) -> tuple[bool, float]:
        """The game is won if a move makes four, and lost if every move lets the other player make four."""
        mine, discs = after
        if self.over(after):
            return True, 0.0
        playable = playable_cells(discs)
        if _threats(mine, discs) & playable:
            return True, 1.0
        threats = _threats(mine ^ discs, discs)
        forced = threats & playable
        if count_ones(forced) > 1 or not (forced if forced else playable) & ~(threats >> 1):
            return True, -1.0
        return False, 0.0

    def heuristic_value(self, after: Board) -> float:
        mine, discs = after
        theirs = mine ^ discs
        threats = count_ones(_threats(mine, discs)) - count_ones(_threats(theirs, discs))
        centre = count_ones(mine & _CENTRE) - count_ones(theirs & _CENTRE)
        return np.tanh(0.15 * threats + 0.05 * centre)

    def move_heuristic(self, state: Board, action: int) -> float:
        """The nearer the disc lands to one of the mover's own, the better."""
        mine, discs = state
        reach, distance = playable_cells(discs) & COLUMN << 7 * action, 0.0
        while mine and not reach & mine:
            reach |= _neighbours(reach)
            distance += 1
        return -distance
