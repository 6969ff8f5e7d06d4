"""The memory of a best-first search: its nodes, their options, a hash table of positions, and the queues."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.contract import COLUMNS, Puzzle
from qarena.puzzles.solver.novelty import make_counts

FORWARD, BACKWARD, BOTH = range(3)
NONE = -1
REGION_COUNTS = 16
_MOST_LEADS = 4096

_LINKS = ("parent", "way", "cost", "detours", "queue", "next", "end", "left", "right", "visits")
_NODE = np.dtype([("key", "i8"), ("move", "u4"), *((name, "i4") for name in _LINKS)], align=True)
_OPTION = np.dtype([("priority", "i8"), ("move", "u4"), ("cost", "u2"), ("detour", "u2")], align=True)
_LEAD = np.dtype([("parent", "i4"), ("move", "u4"), ("cost", "u2"), ("detour", "u2")], align=True)
_COUNTS = ("nodes", "options", "leads", "roots_added", "tries", "floor")
_COUNTERS = np.dtype([(name, "i8") for name in _COUNTS], align=True)
_MEETING = np.dtype([(name, "i4") for name in ("cost", "near", "far")], align=True)


class SearchTree(NamedTuple):
    nodes: np.ndarray
    positions: np.ndarray
    options: np.ndarray
    slots: np.ndarray
    """A hash table of 1 + each node's number."""
    heads: np.ndarray
    """By way and queue, the top of a skew heap of nodes."""
    waiting: np.ndarray
    """By way, the queues that are not empty. The last place holds their count."""
    counters: np.ndarray
    roots: np.ndarray
    """The way and the cost of each root, followed by its position."""
    meetings: np.ndarray
    """For each forward root, the cheapest pair of a node of its own and a backward one at the same position."""
    leads: np.ndarray
    """A stack of the options that other searches have taken and this one has yet to follow."""
    furthest: np.ndarray
    """By way, the first node of the queue with the most progress."""
    move_counts: np.ndarray
    """How often each queue has been offered each move, as novelty.py counts it."""
    offered: np.ndarray
    advised: np.ndarray
    trial: np.ndarray


def make_tree(puzzle: Puzzle, roots: np.ndarray, tries: int, most_bytes: int) -> SearchTree:
    """The large arrays take memory only as they are filled."""
    length = roots.shape[1] - 2
    nodes = min(tries + 1, 2 * most_bytes // 5 // (_NODE.itemsize + 2 * length + 16) + 1)
    queues = max(len(roots), 3 * length * REGION_COUNTS)
    return SearchTree(
        np.empty(nodes, _NODE),
        np.empty((nodes, length), np.uint16),
        np.empty(min(nodes * puzzle.most_options(), 3 * most_bytes // 5 // _OPTION.itemsize), _OPTION),
        np.zeros(1 << (2 * nodes).bit_length(), np.int32),
        np.full((2, queues), NONE, np.int32),
        np.zeros((2, queues + 1), np.int32),
        np.zeros(1, _COUNTERS),
        roots,
        np.full(len(roots), NONE, _MEETING),
        np.empty(_MOST_LEADS, _LEAD),
        np.full(2, NONE, np.int32),
        make_counts(min(128 * nodes, most_bytes // 32)),
        np.empty((puzzle.most_options() + 1, COLUMNS), np.int64),
        np.empty(puzzle.most_options() + 1, np.bool_),
        np.empty(length, np.uint16),
    )


@helper
def begin_child(tree: SearchTree, number: int, parent: int, option: Any) -> None:
    """Begins a node from an option or a lead. It has its parent's position, until the move is played."""
    node, above = tree.nodes[number], tree.nodes[parent]
    node.parent, node.way, node.queue, node.visits = parent, above.way, above.queue, 0
    node.move, node.cost, node.detours = option.move, above.cost + option.cost, above.detours + option.detour
    for index in range(tree.positions.shape[1]):
        tree.positions[number, index] = tree.positions[parent, index]


@helper
def try_move(puzzle: Puzzle, tree: SearchTree, number: int, move: int) -> int:
    """Puts the position that a move leads to from a node into `tree.trial`, and returns its key."""
    for index in range(len(tree.trial)):
        tree.trial[index] = tree.positions[number, index]
    puzzle.advance(tree.trial, move)
    return puzzle.key(tree.trial)


@helper
def find_slot(tree: SearchTree, key: int, way: int) -> int:
    mask = len(tree.slots) - 1
    slot = key + way & mask
    while tree.slots[slot]:
        node = tree.nodes[tree.slots[slot] - 1]
        if node.key == key and node.way == way:
            break
        slot = slot + 1 & mask
    return slot


@helper
def meld(nodes: np.ndarray, options: np.ndarray, one: int, other: int) -> int:
    """Joins two skew heaps."""
    head = tail = NONE
    while one != NONE and other != NONE:
        if options[nodes[other].next].priority < options[nodes[one].next].priority:
            one, other = other, one
        if tail == NONE:
            head = one
        else:
            nodes[tail].left = one
        tail, one = one, nodes[one].right
        nodes[tail].right = nodes[tail].left
    rest = other if one == NONE else one
    if tail == NONE:
        return rest
    nodes[tail].left = rest
    return head
