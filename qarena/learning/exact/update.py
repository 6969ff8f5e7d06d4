"""One step on one row of an exact table, and what both kernels keep count of."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline
from qarena.learning.episodes import EpisodePlan
from qarena.learning.exact.q_function import ExactQ
from qarena.tables.exact import EMPTY

BEST, PLAYED, NOTHING = range(3)
"""What the move before an exploring one learns from."""

TALLY = np.dtype(
    [(name, "i8") for name in ("episodes", "moves", "rival_moves", "unseen", "refused", "updates", "changed")]
    + [("td_error", "f8"), ("learning_rate", "f8")]
)
"""`changed` counts the updates that moved a value. The last two are sums over the updates."""
Tally = np.ndarray


class Backup(NamedTuple):
    gap: int
    """How many moves later the position comes that a move bootstraps from: 1, or 2 for the mover's own next turn."""
    after_exploring: int
    shaped: bool
    rewards: np.ndarray
    potential: float
    max_rows: int
    learning_rate_power: float
    expected_outcomes: int


@inline
def has_room(table: ExactQ, backup: Backup, plan: EpisodePlan) -> bool:
    """Whether the table and its undo log could take an episode of the greatest length."""
    slots, rows = table.slots, plan.max_moves * table.seats()
    crowded = slots.sizes[0] < backup.max_rows and 4 * (slots.sizes[0] + rows) > 3 * len(slots.records)
    return not crowded and slots.sizes[1] + rows <= len(slots.undo_log)


@inline
def update_row(
    table: ExactQ, backup: Backup, key: int, td_target: float, has_target: bool, alpha: float, noisy: bool, counts: Any
) -> float:
    """Returns the row's new estimate. Without a target it only counts a visit. A `noisy` one gets a shrinking step."""
    slots = table.slots
    slot = slots.find(key)
    record, before = slots.records[slot], table.estimate(slot)
    if record["mark"] == EMPTY and slots.sizes[0] >= backup.max_rows:
        counts["refused"] += 1
        return before
    slots.open(slot, key)
    record["visits"] += 1
    td_error = td_target - before if has_target else 0.0
    if table.running_mean:
        alpha = 1 / (1 + record["visits"])
        record["value"] += td_target if has_target else before
    elif has_target:
        if noisy and backup.learning_rate_power:
            alpha *= float(record["visits"]) ** -backup.learning_rate_power
        record["value"] += alpha * td_error
        record["keep"] *= 1 - alpha
    counts["updates"] += has_target
    counts["changed"] += abs(alpha * td_error) > 1e-9
    counts["td_error"] += abs(td_error)
    counts["learning_rate"] += alpha * has_target
    return table.estimate(slot)
