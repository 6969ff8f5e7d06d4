"""Rounds changes to bfloat16, with error feedback: what one round loses is added to the same row in the next."""

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.store.rows import Rows, Schema, initial_rows, read_only


class Rounder:
    """An error is carried for one round. It is dropped if the row does not change again then, and is at most 2^-8 of
    that row's last change. The rows whose errors could add up are those that change in every round."""

    def __init__(self, schema: Schema) -> None:
        self._names = [column.name for column in schema if column.approximate]
        self._keys = np.empty(0, np.uint64)
        self._errors = {name: np.zeros(1, np.float32) for name in self._names}

    def rounded(self, changes: Rows) -> Rows:
        """The same changes, with approximate columns that bfloat16 holds exactly."""
        if not self._names or not changes:
            return changes
        earlier, columns = _places_among(read_only(changes.keys), read_only(self._keys)), dict(changes.columns)
        for name in self._names:
            columns[name], errors = np.empty(len(changes), np.float32), np.zeros(len(changes) + 1, np.float32)
            _round(read_only(changes.columns[name]), earlier, self._errors[name], columns[name], errors)
            self._errors[name] = errors
        self._keys = changes.keys
        return Rows(changes.keys, columns)


def compile_rounding(schema: Schema) -> None:
    Rounder(schema).rounded(initial_rows(schema, np.zeros(1, np.uint64)))


@kernel
def _places_among(keys: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Where each of the sorted `keys` stands among the sorted `earlier` ones, or -1."""
    places = np.full(len(keys), -1, np.int32)
    i = j = 0
    while i < len(keys) and j < len(earlier):  # The loop has no branch, since none could be predicted.
        key, other = keys[i], earlier[j]
        places[i] = (key == other) * (j + 1) - 1
        i += key <= other
        j += other <= key
    return places


@kernel
def _round(exact: np.ndarray, earlier: np.ndarray, carried: np.ndarray, out: np.ndarray, errors: np.ndarray) -> None:
    """`carried` ends with a zero, which the rows that are not among the earlier ones read at index -1."""
    for i in range(len(exact)):
        errors[i] = exact[i] + carried[earlier[i]]
    wanted, bits = errors.view(np.uint32), out.view(np.uint32)
    for i in range(len(exact)):
        bits[i] = wanted[i] + 0x7FFF + (wanted[i] >> 16 & 1) & 0xFFFF0000  # To nearest, and ties to even.
    for i in range(len(exact)):
        errors[i] -= out[i]
