"""The advisors of feature-space search. Each picks the one option that best improves a feature of its own."""

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.contract import BOUND, CLOSED, CLUTTER, CONNECTIVITY, OBSTRUCTION, OUT_OF_PLAN, PROGRESS

RANK_BITS = 42
_ROW_BITS = 20


@helper
def feature_rank(option: np.ndarray, feature: int) -> int:
    """Lower is better. The fields break ties in this order, but an advisor's own comes before its neighbour:

    [ progress missing: 9 bits | regions: 5 ] [ clutter: 7 | obstruction: 7 ] [ bound: 11 | 3 for a random tie-break ]
    """
    behind, regions = 511 - min(option[PROGRESS], 511), min(option[CONNECTIVITY], 31)
    clutter = min(max(option[CLUTTER] + option[OUT_OF_PLAN] + 32, 0), 127)
    obstruction = min(option[OBSTRUCTION], 127)
    major = regions << 9 | behind if feature == CONNECTIVITY else behind << 5 | regions
    minor = obstruction << 7 | clutter if feature == OBSTRUCTION else clutter << 7 | obstruction
    return major << 28 | minor << 14 | min(option[BOUND], 2047) << 3


@helper
def advice(offered: np.ndarray, count: int, feature: int, refused: int) -> int:
    """The row of the best option that improves `feature`, or of the next best after `refused`. It is 0 for none.

    No advisor gives up progress, and only those for CLOSED and OUT_OF_PLAN may cut off another region.
    """
    own, best, least = offered[0], 0, 1 << 62
    passed = feature_rank(offered[refused], feature) << _ROW_BITS | refused if refused else -1
    may_cut = feature in (CLOSED, OUT_OF_PLAN)
    for row in range(1, count):
        option = offered[row]
        improves = option[feature] > own[feature] if feature == PROGRESS else option[feature] < own[feature]
        if improves and option[PROGRESS] >= own[PROGRESS] and (may_cut or option[CONNECTIVITY] <= own[CONNECTIVITY]):
            place = feature_rank(option, feature) << _ROW_BITS | row
            if passed < place < least:
                best, least = row, place
    return best
