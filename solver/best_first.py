"""Best-first search over a `Puzzle`, from both ends, that can be paused and takes a fixed amount of memory.

A node is a position that has been opened. Its options lie sorted in one run of an array, and are played only when
their turn comes. Nodes wait in queues, ordered by their next option, and the queues take turns. With one queue this is
A*. With a queue for each pair of progress and connectivity it is feature-space search (Shoham and Schaeffer's FESS):
a line that looks good but leads nowhere gets only its own queue's share of the effort.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.jit.linking import helper
from qarena.core.random import Random
from qarena.games.puzzle import BOUND, COLUMNS, CONNECTIVITY, COST, MOVE, PROGRESS, Puzzle
from qarena.solver.advisors import RANK_BITS, advice, feature_rank

PAUSED, MET, EXHAUSTED, FULL = range(4)
FORWARD, BACKWARD, BOTH = range(3)
ONE_QUEUE, BY_FEATURES, BY_ROOT = range(3)
NONE = -1
_REGION_COUNTS = 16

_LINKS = ("parent", "way", "cost", "detours", "queue", "next", "end", "left", "right")
_NODE = np.dtype([("key", "i8"), ("move", "u4"), *((name, "i4") for name in _LINKS)], align=True)
_OPTION = np.dtype([("priority", "i8"), ("move", "u4"), ("cost", "u2"), ("detour", "u2")], align=True)
_COUNTERS = np.dtype([(name, "i8") for name in ("nodes", "options", "roots_added", "tries", "floor")], align=True)
_MEETING = np.dtype([(name, "i4") for name in ("cost", "near", "far")], align=True)


class SearchConfig(NamedTuple):
    """An option's rank in its queue is the weighted sum of detours and cost so far, and the bound on what is left."""

    ways: int
    queues: int
    per_cost: int = 0
    per_bound: int = 0
    per_detour: int = 0
    """A detour is an option that no advisor has picked."""
    macros: int = 0
    """About how many macro moves a node keeps at random, besides the advised ones. With 0 there are none at all."""
    checks: int = 0
    """How many of its options an advisor may try, to find one that leads to neither a dead end nor a known position."""
    focus: int = 0
    """In this many of 100 turns the queue with the most progress is served, and not a random one."""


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
    offered: np.ndarray
    advised: np.ndarray
    trial: np.ndarray


def make_tree(puzzle: Puzzle, roots: np.ndarray, tries: int, most_bytes: int) -> SearchTree:
    """The large arrays take memory only as they are filled."""
    length = roots.shape[1] - 2
    nodes = min(tries + 1, 2 * most_bytes // 5 // (_NODE.itemsize + 2 * length + 16) + 1)
    queues = max(len(roots), 3 * length * _REGION_COUNTS)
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
        np.empty((puzzle.most_options() + 1, COLUMNS), np.int64),
        np.empty(puzzle.most_options() + 1, np.bool_),
        np.empty(length, np.uint16),
    )


@kernel
def search(puzzle: Puzzle, tree: SearchTree, config: SearchConfig, limit: int, random: Random, tries: int) -> int:
    """Looks for a solution that costs less than `limit`. With queues `BY_ROOT` it goes on after finding one."""
    return _search(puzzle, tree, config, limit, random, tries)


@helper
def _search(puzzle: Puzzle, tree: SearchTree, config: SearchConfig, limit: int, random: Random, tries: int) -> int:
    counters = tree.counters[0]
    for _ in range(tries):
        number = counters.nodes
        if number == len(tree.nodes):
            return FULL
        node, position = tree.nodes[number], tree.positions[number]
        if counters.roots_added < len(tree.roots):
            _add_root(tree, config, number)
        elif _take(tree, config, number, random):
            puzzle.advance(position, int(np.int64(node.move)))
        else:
            return EXHAUSTED
        counters.tries += 1
        node.key = puzzle.key(position)
        slot = _slot(tree, node.key, node.way)
        duplicate = tree.slots[slot] - 1
        if duplicate != NONE and (tree.nodes[duplicate].cost <= node.cost or not config.per_cost):
            continue
        tree.slots[slot] = counters.nodes = number + 1
        if _meets(tree, config, number, limit) and config.queues != BY_ROOT:
            return MET
        if config.ways != 1 - node.way:
            count = puzzle.options(position, node.way == BACKWARD, config.macros > 0, tree.offered)
            if counters.options + count > len(tree.options):
                return FULL
            if count > 1:
                _open(puzzle, tree, config, number, count, limit, random)
    return PAUSED


@helper
def _add_root(tree: SearchTree, config: SearchConfig, number: int) -> None:
    counters, node = tree.counters[0], tree.nodes[number]
    root = tree.roots[counters.roots_added]
    node.parent, node.way, node.cost, node.detours = NONE, root[0], root[1], 0
    node.queue = counters.roots_added if config.queues == BY_ROOT else 0
    for index in range(len(root) - 2):
        tree.positions[number, index] = root[index + 2]
    counters.roots_added += 1


@helper
def _take(tree: SearchTree, config: SearchConfig, number: int, random: Random) -> bool:
    """Begins a node from the best option of some queue, with its parent's position. False if no queue has one."""
    way = random.below(2) if config.ways == BOTH else config.ways
    waiting, nodes, node = tree.waiting[way], tree.nodes, tree.nodes[number]
    if waiting[-1] == 0:
        return False
    place = random.below(int(waiting[-1]))
    if config.focus and random.below(100) < config.focus:
        for other in range(waiting[-1]):
            place = other if waiting[other] > waiting[place] else place
    node.way, node.queue, node.parent = way, waiting[place], tree.heads[way, waiting[place]]
    parent = nodes[node.parent]
    option = tree.options[parent.next]
    node.move, node.cost, node.detours = option.move, parent.cost + option.cost, parent.detours + option.detour
    for index in range(tree.positions.shape[1]):
        tree.positions[number, index] = tree.positions[node.parent, index]
    tree.counters[0].floor = max(tree.counters[0].floor, option.priority >> RANK_BITS)

    head = _meld(nodes, tree.options, parent.left, parent.right)
    parent.next, parent.left, parent.right = parent.next + 1, NONE, NONE
    if parent.next < parent.end:
        head = _meld(nodes, tree.options, head, node.parent)
    tree.heads[way, node.queue] = head
    if head == NONE:
        waiting[-1] -= 1
        waiting[place] = waiting[waiting[-1]]
    return True


@helper
def _slot(tree: SearchTree, key: int, way: int) -> int:
    mask = len(tree.slots) - 1
    slot = key + way & mask
    while tree.slots[slot]:
        node = tree.nodes[tree.slots[slot] - 1]
        if node.key == key and node.way == way:
            break
        slot = slot + 1 & mask
    return slot


@helper
def _meets(tree: SearchTree, config: SearchConfig, number: int, limit: int) -> bool:
    """Notes the solution, if the other way has been at this node's position and the two cost less than `limit`."""
    node = tree.nodes[number]
    other = tree.slots[_slot(tree, node.key, 1 - node.way)] - 1
    cost = limit if other == NONE else node.cost + tree.nodes[other].cost
    if cost >= limit:
        return False
    near, far = (other, number) if node.way == BACKWARD else (number, other)
    meeting = tree.meetings[tree.nodes[near].queue if config.queues == BY_ROOT else 0]
    if meeting.near == NONE or cost < meeting.cost:
        meeting.cost, meeting.near, meeting.far = cost, near, far
    return True


@helper
def _advise(puzzle: Puzzle, tree: SearchTree, config: SearchConfig, number: int, count: int) -> None:
    """Marks the option that each advisor picks among those `offered`."""
    way = tree.nodes[number].way
    for feature in range(PROGRESS, COLUMNS):
        row = advice(tree.offered, count, feature, 0)
        for left in range(config.checks - 1, -1, -1):
            if row == 0 or tree.advised[row]:
                break
            for index in range(len(tree.trial)):
                tree.trial[index] = tree.positions[number, index]
            puzzle.advance(tree.trial, tree.offered[row, MOVE])
            known = tree.slots[_slot(tree, puzzle.key(tree.trial), way)] != 0
            if not (known or puzzle.is_dead(tree.trial, way == BACKWARD)):
                break
            row = advice(tree.offered, count, feature, row) if left else 0
        tree.advised[row] = True


@helper
def _open(
    puzzle: Puzzle, tree: SearchTree, config: SearchConfig, number: int, count: int, limit: int, random: Random
) -> None:
    """Ranks the options that were `offered`, and puts the node into its queue."""
    node, counters, own = tree.nodes[number], tree.counters[0], tree.offered[0]
    if config.queues == BY_FEATURES:
        # A position that is worse than one on the way to it stays in that one's queue.
        node.queue = max(node.queue, own[PROGRESS] * _REGION_COUNTS + max(_REGION_COUNTS - own[CONNECTIVITY], 0))
    for row in range(count):
        tree.advised[row] = False
    if config.per_detour:
        _advise(puzzle, tree, config, number, count)
    first = end = counters.options
    for row in range(1, count):
        offer = tree.offered[row]
        cost = node.cost + offer[COST]
        detour = int(not tree.advised[row])
        better = (offer[PROGRESS] > own[PROGRESS]) | (offer[CONNECTIVITY] < own[CONNECTIVITY])
        if cost + offer[BOUND] >= limit:
            continue
        if detour and offer[COST] > 1 and random.below(count) >= config.macros * (4 if better else 1):
            continue
        rank = (node.detours + detour) * config.per_detour + cost * config.per_cost + offer[BOUND] * config.per_bound
        tie = feature_rank(offer, PROGRESS) if config.queues == BY_FEATURES else offer[BOUND] << 4
        priority, place = min(rank, 1 << 20) << RANK_BITS | tie | random.below(8), end
        while place > first and tree.options[place - 1].priority > priority:
            tree.options[place] = tree.options[place - 1]
            place -= 1
        option = tree.options[place]
        option.priority, option.move, option.cost, option.detour = priority, offer[MOVE], offer[COST], detour
        end += 1
    if end > first:
        node.next, node.end, node.left, node.right, counters.options = first, end, NONE, NONE, end
        heads, waiting = tree.heads[node.way], tree.waiting[node.way]
        if heads[node.queue] == NONE:
            waiting[waiting[-1]] = node.queue
            waiting[-1] += 1
        heads[node.queue] = _meld(tree.nodes, tree.options, heads[node.queue], number)


@helper
def _meld(nodes: np.ndarray, options: np.ndarray, one: int, other: int) -> int:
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
