"""A priority queue of rows, as a worker's own memory."""

import math
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.random import Random
from qarena.learning.kit.columns import AlgorithmError
from qarena.learning.kit.memory import CAPACITY, SizeOf, row_index


@compiled
class PriorityQueue(NamedTuple):
    """A binary heap that holds each row once. Place 1 has the highest priority, and place n is above 2n and 2n + 1."""

    capacity: Any = CAPACITY
    rows: Any = None
    priorities: Any = None
    places: Any = None
    length: Any = None

    def allocated(self, size_of: SizeOf, actions: int, random: Random) -> "PriorityQueue":
        capacity = size_of(self.capacity)
        heap = np.zeros(capacity + 1, np.int64), np.zeros(capacity + 1)
        return PriorityQueue(capacity, *heap, row_index(2 * capacity), np.zeros(1, np.int64))

    def size(self) -> int:
        return self.length[0]

    def push(self, row: int, priority: float) -> None:
        """A row that is there already keeps the higher of its two priorities.

        In a full queue, a new row competes for the last place, whose priority is among the lowest.
        """
        if math.isnan(priority):
            raise AlgorithmError("a priority cannot be NaN")
        place = self.places.get(row)
        if place == 0 and self.size() < self.capacity:
            self.length[0] += 1
            place = self.size()
        elif priority <= self.priorities[place or self.capacity]:
            return
        elif place == 0:
            place = self.capacity
            self.places.put(self.rows[place], 0)
        while place > 1 and self.priorities[place // 2] < priority:
            self.put(place, self.rows[place // 2], self.priorities[place // 2])
            place //= 2
        self.put(place, row, priority)
        if self.places.size() == 2 * self.capacity:  # Rows that have left still take room in the index.
            self.places.clear()
            for place in range(1, self.size() + 1):
                self.places.put(self.rows[place], place)

    def pop(self) -> int:
        """Takes out the row with the highest priority."""
        if self.size() == 0:
            raise AlgorithmError("the queue is empty: ask size() before pop()")
        top, row, priority = self.rows[1], self.rows[self.size()], self.priorities[self.size()]
        self.length[0] -= 1
        place, below = 1, 2
        while below <= self.size():
            below += below < self.size() and self.priorities[below + 1] > self.priorities[below]
            if self.priorities[below] <= priority:
                break
            self.put(place, self.rows[below], self.priorities[below])
            place, below = below, 2 * below
        self.put(place, row, priority)
        self.places.put(top, 0)
        return top

    def put(self, place: int, row: int, priority: float) -> None:
        self.rows[place], self.priorities[place] = row, priority
        self.places.put(row, place)
