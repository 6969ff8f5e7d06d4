"""How the searches of one level help each other, on one worker or on many.

A search that gets further than it has been before adds a visit to each position on its way there, in the table that
all workers share. That way is a lead. Other searches follow the visited positions out from their own roots, and so
search on from wherever anybody has got to. A lead is only ever one of a node's own options, so no proof rests on it.
"""

from typing import Protocol

from qarena.core.jit.decorators import helper
from qarena.puzzles.contract import COST, MOVE, PROGRESS, Puzzle
from qarena.puzzles.solver.tree import BACKWARD, SearchTree, begin_child, find_slot, try_move


class SharedVisits(Protocol):
    """A `@compiled` view of the shared table."""

    def visits(self, key: int) -> int: ...


@helper
def find_leads(puzzle: Puzzle, tree: SearchTree, shared: SharedVisits, number: int) -> None:
    """Stacks the options of a node that lead to positions with visits that this search has not seen yet."""
    node, counters = tree.nodes[number], tree.counters[0]
    visits = shared.visits(node.key)
    if visits == node.visits:
        return
    node.visits = visits
    for row in range(1, puzzle.options(tree.positions[number], node.way == BACKWARD, True, tree.offered)):
        option = tree.offered[row]
        key = try_move(puzzle, tree, number, option[MOVE])
        known = tree.slots[find_slot(tree, key, node.way)]
        if shared.visits(key) != (tree.nodes[known - 1].visits if known else 0) and counters.leads < len(tree.leads):
            lead = tree.leads[counters.leads]
            lead.parent, lead.move, lead.cost = number, option[MOVE], option[COST]
            lead.detour = option[PROGRESS] <= tree.offered[0, PROGRESS]
            counters.leads += 1


@helper
def take_lead(tree: SearchTree, number: int) -> None:
    """Begins a node from the latest lead."""
    counters = tree.counters[0]
    counters.leads -= 1
    lead = tree.leads[counters.leads]
    begin_child(tree, number, lead.parent, lead)
