import numpy as np
from ml_dtypes import bfloat16

from qarena.store.rounding import Rounder
from qarena.store.rows import Column, Rows

SCHEMA = (Column("weight", "<f4", "blend", approximate=True), Column("visits", "<i8", "add"))


def changes(keys, weights):
    return Rows(np.array(keys, np.uint64), {"weight": np.float32(weights), "visits": np.full(len(keys), 1001)})


def test_it_rounds_as_bfloat16_does_and_leaves_exact_columns_alone():
    random = np.random.default_rng(0)
    weights = np.float32([0, 257, 259, *random.normal(size=999) * 10.0 ** random.integers(-20, 20, 999)])
    rounded = Rounder(SCHEMA).rounded(changes(range(len(weights)), weights))
    assert rounded == changes(range(len(weights)), weights.astype(bfloat16))


def test_the_errors_of_a_row_that_keeps_changing_do_not_add_up():
    rounder, random, total = Rounder(SCHEMA), np.random.default_rng(0), 0.0
    for _ in range(500):  # Alone, each of these changes would be rounded down to 1.
        keys = sorted({50, *random.integers(0, 100, 10).tolist()})
        rounded = rounder.rounded(changes(keys, [1.003 if key == 50 else 77.7 for key in keys]))
        total += float(rounded.columns["weight"][keys.index(50)])
    assert abs(total - 500 * 1.003) < 0.005
