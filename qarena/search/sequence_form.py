"""A game's tree as flat arrays, and the exact values of strategies in it. These kernels serve every game.

A sequence is all that one player has done so far. Since players forget nothing, it is named by its last move: a view
and an action. So the tree needs no inner nodes. A leaf names each player's sequence, and a view the sequence that leads
to it. Sequence p is player p's empty one. A strategy is an array with the probability of each sequence's last move.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel

LEAST_REACH = 1e-20
"""No sequence is quite ruled out, so that a view which only a blunder leads to still has values and a sensible move."""


@compiled
class SequenceForm(NamedTuple):
    first_view: np.ndarray
    """Player p moves in the views from `first_view[p]` up to `first_view[p + 1]`. A view comes after its parent's."""
    first_move: np.ndarray
    """In the same way, the sequences that end with a move in each view."""
    parents: np.ndarray
    """The mover's sequence before each view."""
    leaves: np.ndarray
    """By player and leaf: that player's sequence."""
    chances: np.ndarray
    """Chance's part in the probability of each leaf."""
    payoffs: np.ndarray
    """By player and leaf: that player's return, times chance's part."""

    def players(self) -> int:
        return len(self.leaves)

    def sequences(self) -> int:
        return self.first_move[-1]

    def spread_reach(self, player: int, strategy: np.ndarray, reach: np.ndarray) -> None:
        """Fills in the player's own part in the probability of each of its sequences."""
        reach[player] = 1.0
        for view in range(self.first_view[player], self.first_view[player + 1]):
            before = reach[self.parents[view]]
            for move in range(self.first_move[view], self.first_move[view + 1]):
                reach[move] = max(before * strategy[move], LEAST_REACH)

    def collect_leaves(self, player: int, amounts: np.ndarray, reach: np.ndarray, values: np.ndarray) -> None:
        """Gives each of the player's sequences the `amounts` of its leaves, weighted by the others' reach."""
        values[player] = 0.0
        values[self.first_move[self.first_view[player]] : self.first_move[self.first_view[player + 1]]] = 0.0
        own = self.leaves[player]
        if self.players() == 2:
            other = self.leaves[1 - player]
            for leaf in range(len(own)):
                values[own[leaf]] += amounts[leaf] * reach[other[leaf]]
            return
        for leaf in range(len(own)):
            amount = amounts[leaf]
            for seat in range(self.players()):
                amount *= 1.0 if seat == player else reach[self.leaves[seat, leaf]]
            values[own[leaf]] += amount


class Exploitability(NamedTuple):
    value: float
    """What a player gains by a best response to the others, as a mean over the players: NashConv / players."""
    returns: list[float]
    """What each player can expect when all follow the strategy."""


def exploitability(form: SequenceForm, strategy: np.ndarray) -> Exploitability:
    expected, best = (
        counterfactual_values(form, strategy, form.payoffs, responds)[: form.players()] for responds in (False, True)
    )
    return Exploitability(max(float(np.mean(best - expected)), 0.0), expected.tolist())


def strategy_from(form: SequenceForm, weights: np.ndarray) -> np.ndarray:
    """Plays the moves of each view in proportion to their `weights`, or alike where those are all 0."""
    starts, widths = np.append(np.arange(form.players()), form.first_move[:-1]), np.diff(form.first_move)
    widths = np.append(np.ones(form.players(), int), widths)
    totals = np.repeat(np.add.reduceat(weights, starts), widths)
    return np.divide(weights, totals, out=np.repeat(1 / widths, widths), where=totals > 0)


@kernel
def counterfactual_values(form: SequenceForm, strategy: np.ndarray, amounts: np.ndarray, responds: bool) -> np.ndarray:
    """For each sequence, the sum of its player's `amounts` over the leaves below it, as if that player had aimed there.

    From there on the player follows the strategy, or if it `responds` makes the best move in each view.
    """
    reach, values = np.empty(form.sequences()), np.empty(form.sequences())
    for player in range(form.players()):
        form.spread_reach(player, strategy, reach)
    for player in range(form.players()):
        form.collect_leaves(player, amounts[player], reach, values)
        for view in range(form.first_view[player + 1] - 1, form.first_view[player] - 1, -1):
            expected, best = 0.0, -np.inf
            for move in range(form.first_move[view], form.first_move[view + 1]):
                expected, best = expected + strategy[move] * values[move], max(best, values[move])
            values[form.parents[view]] += best if responds else expected
    return values
