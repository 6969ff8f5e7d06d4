"""Tells a table that has diverged, so that it reaches neither Redis nor a file."""

import math

import numpy as np

from qarena.store.errors import Diverged
from qarena.store.rows import Column, Rows, Schema

# Weights that grow without bound pass the first limit long before float32 overflows, and no game pays that much.
_LARGEST_WEIGHT, _LARGEST_VALUE = 1e12, 1e30


def check_values(schema: Schema, rows: Rows) -> Rows:
    """Returns the rows or changes, unless one of their values is not a number or is too large to be meant."""
    for column in schema:
        values = rows.columns[column.name]
        if values.dtype.kind == "f" and len(values):
            largest = float(np.maximum(values.max(), -values.min()))
            if not largest <= _limit(column):
                reached = "is not a number" if math.isnan(largest) else f"has reached {largest:.2g}"
                raise Diverged(f"the table has diverged: its column `{column.name}` {reached}")
    return rows


def _limit(column: Column) -> float:
    if column.rule in ("min", "max"):  # A bound may be infinite.
        return math.inf
    return _LARGEST_WEIGHT if column.approximate and column.rule == "blend" else _LARGEST_VALUE
