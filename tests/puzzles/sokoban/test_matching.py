"""The matching of boxes to targets, against trying every order."""

from itertools import permutations

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.puzzles.sokoban.board import NEVER
from qarena.puzzles.sokoban.matching import (
    MOST_MATCHED,
    WITHOUT,
    detour_scratch,
    find_detours,
    match,
    match_without,
    matching_scratch,
)


@kernel
def matched(distances, boxes, matching, detours, lifted):
    total = match(distances, boxes, matching)
    if total < NEVER:
        find_detours(distances, boxes, matching, detours)
        match_without(total, matching, detours, lifted)
    return total


def cheapest(costs):
    orders = np.array(list(permutations(range(len(costs)))), int)
    return min(costs[np.arange(len(costs)), orders].sum(axis=1).min(), NEVER)


def test_a_matching_is_the_cheapest_whatever_the_one_before_it_was():
    draw, totals = np.random.default_rng(1), []
    matching = matching_scratch(6)
    for _ in range(150):
        count, farthest = draw.integers(1, 7), draw.choice([3, 30, 8000])
        distances = draw.integers(farthest, size=(20, count), dtype=np.int32)
        distances[draw.random(distances.shape) < draw.choice([0, 0.3, 0.6])] = NEVER
        boxes = draw.integers(20, size=count, dtype=np.uint16)
        for lifted in draw.integers(count, size=8):
            boxes[lifted] = draw.integers(20)
            totals.append(matched(distances, boxes, matching, detour_scratch(count), lifted))
            assert totals[-1] == cheapest(distances[boxes])
            others = np.delete(distances[boxes], lifted, axis=0)
            for target in range(count if totals[-1] < NEVER else 0):
                assert matching[WITHOUT, target] == cheapest(np.delete(others, target, axis=1))
    assert 100 < totals.count(NEVER) < 600


def test_the_largest_matching_is_exact_at_the_longest_distances():
    """Boxes and targets lie on a line, where it is cheapest to pair them in order."""
    draw, count = np.random.default_rng(2), MOST_MATCHED
    matching, targets = matching_scratch(count), np.sort(draw.integers(8000, size=count))
    distances = np.abs(np.arange(8000)[:, None] - targets).astype(np.int32)
    for lifted in range(10):
        boxes = draw.integers(8000 >> lifted % 3, size=count, dtype=np.uint16)
        total = matched(distances, boxes, matching, detour_scratch(count), lifted)
        assert total == np.abs(np.sort(boxes) - targets).sum()
        others = np.sort(np.delete(boxes, lifted))
        expected = [np.abs(others - np.delete(targets, target)).sum() for target in range(count)]
        assert matching[WITHOUT, :count].tolist() == expected
