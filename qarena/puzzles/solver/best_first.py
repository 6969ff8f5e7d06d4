"""Best-first search over a `Puzzle`, from both ends, that can be paused and takes a fixed amount of memory.

A node is a position that has been opened. Its options lie sorted in one run of an array, and are played only when
their turn comes. Nodes wait in queues, ordered by their next option, and the queues take turns. With one queue this is
A*. With a queue for each pair of progress and connectivity it is feature-space search (Shoham and Schaeffer's FESS):
a line that looks good but leads nowhere gets only its own queue's share of the effort.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper, kernel
from qarena.core.random import Random
from qarena.puzzles.contract import BOUND, COLUMNS, CONNECTIVITY, COST, MOVE, PROGRESS, Puzzle
from qarena.puzzles.solver.advisors import RANK_BITS, advice, feature_rank
from qarena.puzzles.solver.leads import SharedVisits, find_leads, take_lead
from qarena.puzzles.solver.novelty import count_offer
from qarena.puzzles.solver.tree import (
    BACKWARD,
    BOTH,
    NONE,
    REGION_COUNTS,
    SearchTree,
    begin_child,
    find_slot,
    meld,
    try_move,
)

PAUSED, MET, EXHAUSTED, FULL = range(4)
ONE_QUEUE, BY_FEATURES, BY_ROOT = range(3)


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
    leads: int = 0
    """One try in so many follows a lead of another search, while there is one. With 0 none does."""
    staleness: int = 0
    """A detour is ranked as this many more for each doubling of how often its queue has been offered the same move."""


@kernel
def search(
    puzzle: Puzzle, tree: SearchTree, config: SearchConfig, shared: SharedVisits, limit: int, random: Random, tries: int
) -> int:
    """Looks for a solution that costs less than `limit`. With queues `BY_ROOT` it goes on after finding one."""
    return _search(puzzle, tree, config, shared, limit, random, tries)


@helper
def _search(
    puzzle: Puzzle, tree: SearchTree, config: SearchConfig, shared: SharedVisits, limit: int, random: Random, tries: int
) -> int:
    counters = tree.counters[0]
    if config.leads and counters.leads == 0 and counters.roots_added == len(tree.roots):
        for root in range(min(len(tree.roots), counters.nodes)):
            find_leads(puzzle, tree, shared, root)
    for _ in range(tries):
        number = counters.nodes
        if number == len(tree.nodes):
            return FULL
        node, position = tree.nodes[number], tree.positions[number]
        led = counters.leads > 0 and counters.tries % config.leads == 0
        if counters.roots_added < len(tree.roots):
            _add_root(tree, config, number)
        else:
            if led:
                take_lead(tree, number)
            elif not _take(tree, config, number, random):
                return EXHAUSTED
            puzzle.advance(position, int(np.int64(node.move)))
        counters.tries += 1
        node.key = puzzle.key(position)
        slot = find_slot(tree, node.key, node.way)
        duplicate = tree.slots[slot] - 1
        if duplicate != NONE and (tree.nodes[duplicate].cost <= node.cost or not config.per_cost):
            if led:
                find_leads(puzzle, tree, shared, duplicate)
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
                if led:
                    find_leads(puzzle, tree, shared, number)
    return PAUSED


@helper
def _add_root(tree: SearchTree, config: SearchConfig, number: int) -> None:
    counters, node = tree.counters[0], tree.nodes[number]
    root = tree.roots[counters.roots_added]
    node.parent, node.way, node.cost, node.detours, node.visits = NONE, root[0], root[1], 0, 0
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
    top = tree.heads[way, waiting[place]]
    parent = nodes[top]
    option = tree.options[parent.next]
    begin_child(tree, number, top, option)
    tree.counters[0].floor = max(tree.counters[0].floor, option.priority >> RANK_BITS)

    head = meld(nodes, tree.options, parent.left, parent.right)
    parent.next, parent.left, parent.right = parent.next + 1, NONE, NONE
    if parent.next < parent.end:
        head = meld(nodes, tree.options, head, node.parent)
    tree.heads[way, node.queue] = head
    if head == NONE:
        waiting[-1] -= 1
        waiting[place] = waiting[waiting[-1]]
    return True


@helper
def _meets(tree: SearchTree, config: SearchConfig, number: int, limit: int) -> bool:
    """Notes the solution, if the other way has been at this node's position and the two cost less than `limit`."""
    node = tree.nodes[number]
    other = tree.slots[find_slot(tree, node.key, 1 - node.way)] - 1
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
            known = tree.slots[find_slot(tree, try_move(puzzle, tree, number, tree.offered[row, MOVE]), way)] != 0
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
        node.queue = max(node.queue, own[PROGRESS] * REGION_COUNTS + max(REGION_COUNTS - own[CONNECTIVITY], 0))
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
        stale = count_offer(tree.move_counts, node.way, node.queue, offer[MOVE]) if config.staleness else 0
        detours = node.detours + detour * (1 + config.staleness * stale)
        rank = detours * config.per_detour + cost * config.per_cost + offer[BOUND] * config.per_bound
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
        heads[node.queue] = meld(tree.nodes, tree.options, heads[node.queue], number)
        if tree.furthest[node.way] == NONE or node.queue > tree.nodes[tree.furthest[node.way]].queue:
            tree.furthest[node.way] = number
