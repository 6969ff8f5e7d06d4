"""Best-first search over a `Puzzle`, from both ends, that can be paused and takes a fixed amount of memory.

A node is a position that has been opened. Its options lie sorted in one run of an array, and are played only when
their turn comes. Nodes wait in queues, ordered by their next option, and the queues take turns. With one queue this is
A*. With a queue for each pair of progress and disorder it is feature-space search (FESS, Shoham and Schaeffer 2020):
a line that looks good but leads nowhere gets only its own queue's share of the effort.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit import inline, kernel
from qarena.core.random import Random
from qarena.games.puzzle import BOUND, CLUTTER, COST, DISORDER, MOVE, PROGRESS, Puzzle

PAUSED, MET, EXHAUSTED, FULL = range(4)
NONE = -1
ONE_QUEUE, BY_FEATURES, BY_ROOT = range(3)
DISORDERS = 16

NODE = np.dtype(
    [("key", "i8")]
    + [("move", "u4")]
    + [(name, "i4") for name in ("parent", "cost", "detours", "queue", "next", "end", "left", "right", "way")]
)
OPTION = np.dtype([("priority", "i8"), ("move", "u4"), ("cost", "u2"), ("detour", "u2")])
COUNTERS = np.dtype([(name, "i8") for name in ("nodes", "options", "planted", "tries", "floor")])
MEETING = np.dtype([(name, "i4") for name in ("cost", "near", "far")])


class Style(NamedTuple):
    forward: int
    backward: int
    leaps: bool
    queues: int
    per_detour: int
    per_cost: int
    per_bound: int
    sample: int
    x: int = 0
    per_use: int = 0


class Tree(NamedTuple):
    nodes: np.ndarray
    positions: np.ndarray
    options: np.ndarray
    slots: np.ndarray
    heads: np.ndarray
    waiting: np.ndarray
    counts: np.ndarray
    counters: np.ndarray
    roots: np.ndarray
    root_costs: np.ndarray
    meetings: np.ndarray


def make_tree(roots, tries: int, most_bytes: int) -> Tree:
    length = len(roots[0][2])
    nodes = min(tries + 1, max(2 * most_bytes // 5 // (NODE.itemsize + 2 * length + 16), 1))
    queues = max(len(roots), length * 64)
    meetings = np.full(len(roots), NONE, MEETING)
    return Tree(
        np.empty(nodes, NODE),
        np.empty((nodes, length), np.int16),
        np.empty(3 * most_bytes // 5 // OPTION.itemsize, OPTION),
        np.zeros(1 << (2 * nodes).bit_length(), np.int32),
        np.full((2, queues), NONE, np.int32),
        np.empty((2, queues), np.int32),
        np.zeros(2, np.int64),
        np.zeros(1, COUNTERS),
        np.array([root[2] for root in roots]),
        np.array([root[:2] for root in roots]),
        meetings,
    )


@kernel
def search(puzzle: Puzzle, tree: Tree, style: Style, limit: int, random: Random, tries: int) -> int:
    counters, nodes = tree.counters[0], tree.nodes
    for _ in range(tries):
        if counters.nodes == len(nodes):
            return FULL
        counters.tries += 1
        node = nodes[counters.nodes]
        if counters.planted < len(tree.roots):
            position = tree.roots[counters.planted].copy()
            node.parent, node.detours, node.queue = NONE, 0, counters.planted if style.queues == BY_ROOT else 0
            node.way, node.cost = tree.root_costs[counters.planted, 0], tree.root_costs[counters.planted, 1]
            counters.planted += 1
            chosen = NONE
        else:
            way = int(random.below(style.forward + style.backward) >= style.forward)
            if tree.counts[way] == 0:
                return EXHAUSTED
            place = random.below(tree.counts[way])
            if style.x & 1:
                other = random.below(tree.counts[way])
                if tree.waiting[way, other] > tree.waiting[way, place]:
                    place = other
            queue = tree.waiting[way, place]
            parent = tree.heads[way, queue]
            chosen = nodes[parent].next
            option = tree.options[chosen]
            counters.floor = max(counters.floor, option.priority >> 40)
            _take(tree, way, place)
            position = puzzle.advance(tree.positions[parent], option.move)
            node.parent, node.move, node.way, node.queue = parent, option.move, way, queue
            node.cost, node.detours = nodes[parent].cost + option.cost, nodes[parent].detours + option.detour
        node.key = puzzle.identify(position)
        slot = _slot(tree, node.key, node.way)
        twin = tree.slots[slot] - 1
        if twin != NONE and (nodes[twin].cost <= node.cost or not (style.per_cost or style.queues == BY_ROOT)):
            continue
        number = counters.nodes
        counters.nodes += 1
        tree.slots[slot] = number + 1
        for index in range(len(position)):
            tree.positions[number, index] = position[index]
        other = tree.slots[_slot(tree, node.key, 1 - node.way)] - 1
        if other != NONE and node.cost + nodes[other].cost < limit:
            near, far = (other, number) if node.way else (number, other)
            meeting = tree.meetings[nodes[near].queue if style.queues == BY_ROOT else 0]
            if meeting.near == NONE or node.cost + nodes[other].cost < meeting.cost:
                meeting.cost, meeting.near, meeting.far = node.cost + nodes[other].cost, near, far
            if style.queues != BY_ROOT:
                return MET
        if (style.backward if node.way else style.forward) == 0:
            continue
        options = puzzle.options(position, node.way == 1, style.leaps)
        if counters.options + len(options) > len(tree.options):
            return FULL
        if len(options) > 1:
            _open(tree, style, number, options, limit, random)
    return PAUSED


@inline
def _slot(tree: Tree, key: int, way: int) -> int:
    mask = len(tree.slots) - 1
    slot = key + way & mask
    while tree.slots[slot]:
        node = tree.nodes[tree.slots[slot] - 1]
        if node.key == key and node.way == way:
            break
        slot = slot + 1 & mask
    return slot


@inline
def _looks(options: np.ndarray, row: int, x: int) -> int:
    """Lower is better."""
    gain = min(max(options[0, PROGRESS] - options[row, PROGRESS], -31), 31)
    ahead = 1023 - min(options[row, PROGRESS], 1023)
    disorder = min(options[row, DISORDER], 31)
    clutter = min(max(options[row, CLUTTER] + 64, 0), 127)
    bound = min(options[row, BOUND], 16383)
    if x & 2:
        clutter = 0
    if x & 4:
        return disorder << 35 | ahead << 25 | clutter << 18 | bound << 4
    return ahead << 30 | disorder << 25 | clutter << 18 | bound << 4


@kernel
def _open(tree: Tree, style: Style, number: int, options: np.ndarray, limit: int, random: Random) -> None:
    node, counters = tree.nodes[number], tree.counters[0]
    packer = opener = tidier = 0
    if style.queues == BY_FEATURES:
        own = options[0, PROGRESS] * DISORDERS + DISORDERS - 1 - min(options[0, DISORDER], DISORDERS - 1)
        node.queue = own if style.x & 8 else max(own, node.queue)
        if style.per_use:
            node.queue = options[0, PROGRESS] * 64 + options[0, MOVE] % style.per_use
        for row in range(1, len(options) if style.leaps or style.per_detour else 0):
            looks = _looks(options, row, style.x & 2)
            if options[row, PROGRESS] > options[0, PROGRESS] and (
                style.x & 16 or options[row, DISORDER] <= options[0, DISORDER]
            ):
                if packer == 0 or looks < _looks(options, packer, style.x & 2):
                    packer = row
            if options[row, PROGRESS] >= options[0, PROGRESS]:
                if options[row, DISORDER] < options[0, DISORDER]:
                    if opener == 0 or _looks(options, row, 4 | style.x) < _looks(options, opener, 4 | style.x):
                        opener = row
                if (
                    options[row, CLUTTER] < options[0, CLUTTER]
                    and options[row, DISORDER] <= options[0, DISORDER]
                    and not style.x & 32
                ):
                    if tidier == 0 or looks < _looks(options, tidier, style.x & 2):
                        tidier = row
    first = end = counters.options
    for row in range(1, len(options)):
        cost = node.cost + options[row, COST]
        advised = row == packer or row == opener or row == tidier
        better = options[row, PROGRESS] > options[0, PROGRESS] or options[row, DISORDER] < options[0, DISORDER]
        if cost + options[row, BOUND] >= limit:
            continue
        if not (advised or options[row, COST] == 1 or random.below(len(options)) < style.sample * (4 if better else 1)):
            continue
        detour = 0 if advised else 1
        if style.x & 64 and not advised:
            detour = 1 if better else 2 if options[row, BOUND] < options[0, BOUND] else 3
        rank = (
            (node.detours + detour) * style.per_detour + cost * style.per_cost + options[row, BOUND] * style.per_bound
        )
        tie = _looks(options, row, style.x) if style.queues == BY_FEATURES else np.int64(options[row, BOUND]) << 4
        priority = min(rank, 1 << 22) << 40 | tie | random.below(16)
        if style.x & 128:
            priority = min(rank, 1 << 22) << 40 | random.bits()
        if style.x & 256:
            priority = min(rank, 1 << 22) << 40 | (1 << 30) - number << 8 | random.below(256)
        place = end
        while place > first and tree.options[place - 1].priority > priority:
            tree.options[place] = tree.options[place - 1]
            place -= 1
        option = tree.options[place]
        option.priority, option.move, option.cost, option.detour = (
            priority,
            options[row, MOVE],
            options[row, COST],
            detour,
        )
        end += 1
    if end > first:
        node.next, node.end, node.left, node.right, counters.options = first, end, NONE, NONE, end
        if tree.heads[node.way, node.queue] == NONE:
            tree.waiting[node.way, tree.counts[node.way]] = node.queue
            tree.counts[node.way] += 1
        tree.heads[node.way, node.queue] = _meld(
            tree.nodes, tree.options, np.int64(tree.heads[node.way, node.queue]), number
        )


@inline
def _take(tree: Tree, way: int, place: int) -> None:
    queue = tree.waiting[way, place]
    number = np.int64(tree.heads[way, queue])
    node = tree.nodes[number]
    head = _meld(tree.nodes, tree.options, np.int64(node.left), np.int64(node.right))
    node.next += 1
    if node.next < node.end:
        node.left = node.right = NONE
        head = _meld(tree.nodes, tree.options, head, number)
    tree.heads[way, queue] = head
    if head == NONE:
        tree.counts[way] -= 1
        tree.waiting[way, place] = tree.waiting[way, tree.counts[way]]


@kernel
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
