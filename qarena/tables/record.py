"""The columns of an n-tuple table, and how a replica holds them in memory."""

import numpy as np

from qarena.store.rows import Column

WEIGHT = Column("weight", "<f4", "blend", approximate=True)
SCHEMA = (WEIGHT, Column("error", "<f4", "add", approximate=True), Column("abs_error", "<f4", "add", approximate=True))

RECORD = 4
ERROR, ABS_ERROR, RATE_SUM = 1, 2, 3
"""A replica's row is a record of four floats: the weight, the two sums of coherence learning, and the sum of the
learning rates applied since the last sync. Reading a weight then fetches all that updating it needs."""
MARK = np.float32(1e-20)
"""A row that is in an undo log has at least this sum of learning rates."""
UNDO_ENTRY = np.dtype([("weight", "<f4"), ("error", "<f4"), ("abs_error", "<f4"), ("offset", "<u4")])
"""A changed row as it was at the last sync."""
LOOK_AHEAD = 32
"""A loop over rows prefetches this many ahead."""
