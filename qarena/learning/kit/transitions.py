"""Two memories of past moves: a replay buffer of the latest ones, and a model of what each row has led to."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.learning.kit.columns import AlgorithmError
from qarena.learning.kit.episode import Step
from qarena.learning.kit.memory import CAPACITY, SizeOf, row_index

_ENTRY = np.dtype(
    [(name, "i8") for name in ("row", "state_row", "next_row", "next_state_row", "choices", "times")]
    + [("reward", "f8"), ("discount", "f8")]
)
_LINKS = np.dtype([("outcome", "i8"), ("arrival", "i8"), ("tried_row", "i8")])


class Transition(NamedTuple):
    """A remembered move. Its fields are those of a `Step`, so one method can learn from either."""

    row: int
    state_row: int
    reward: float
    discount: float
    next_row: int
    next_rows: np.ndarray
    next_state_row: int
    probability: float
    """In a `Model`, the share of its row's moves that have led here. In a `ReplayBuffer` it is 1."""


@compiled
class TransitionArray(NamedTuple):
    entries: np.ndarray
    next_rows: np.ndarray

    def put(self, place: int, step: Step, reward: float, times: int) -> None:
        entry = self.entries[place]
        entry["row"], entry["state_row"], entry["times"] = step.row, step.state_row, times
        entry["reward"], entry["discount"], entry["choices"] = reward, step.discount, len(step.next_rows)
        entry["next_row"], entry["next_state_row"] = step.next_row, step.next_state_row
        for i in range(len(step.next_rows)):
            self.next_rows[place, i] = step.next_rows[i]

    def get(self, place: int, total: int) -> Transition:
        """`total` is the number of moves of which the entry's are a share."""
        entry = self.entries[place]
        return Transition(
            entry["row"],
            entry["state_row"],
            entry["reward"],
            entry["discount"],
            entry["next_row"],
            self.next_rows[place][: entry["choices"]],
            entry["next_state_row"],
            entry["times"] / total,
        )


def _transition_array(count: int, actions: int) -> TransitionArray:
    next_rows = reserve(count * actions, np.int64, huge_pages=False).reshape(count, actions)
    return TransitionArray(reserve(count, _ENTRY, huge_pages=False), next_rows)


@compiled
class ReplayBuffer(NamedTuple):
    """The latest `capacity` moves."""

    capacity: Any = CAPACITY
    moves: Any = None
    added: Any = None
    random: Any = None

    def allocated(self, size_of: SizeOf, actions: int, random: Random) -> "ReplayBuffer":
        capacity = size_of(self.capacity)
        return ReplayBuffer(capacity, _transition_array(capacity, actions), np.zeros(1, np.int64), random)

    def size(self) -> int:
        return min(self.added[0], self.capacity)

    def add(self, step: Step) -> None:
        self.moves.put(self.added[0] % self.capacity, step, step.reward, 1)
        self.added[0] += 1

    def at(self, number: int) -> Transition:
        """The oldest move is number 0."""
        if not 0 <= number < self.size():
            raise AlgorithmError("the replay buffer has no such move: add(step) first, and count from 0 to size() - 1")
        return self.moves.get((self.added[0] - self.size() + number) % self.capacity, 1)

    def sample(self) -> Transition:
        return self.at(self.random.below(self.size()))


@compiled
class Model(NamedTuple):
    """For each row, the positions that it has led to, how often, and with what mean reward.

    It holds `capacity` such outcomes. Then it starts anew, since leaving some out would distort the probabilities.

    Outcomes are numbered from 1. Each is in two linked lists, which end with 0: that of its row's outcomes, and that
    of the arrivals at its position.
    """

    capacity: Any = CAPACITY
    moves: Any = None
    links: Any = None
    first_outcome: Any = None
    first_arrival: Any = None
    used: Any = None
    random: Any = None

    def allocated(self, size_of: SizeOf, actions: int, random: Random) -> "Model":
        capacity = size_of(self.capacity)
        moves, links = _transition_array(capacity + 1, actions), reserve(capacity + 1, _LINKS, huge_pages=False)
        return Model(capacity, moves, links, row_index(capacity), row_index(capacity), np.zeros(1, np.int64), random)

    def size(self) -> int:
        """How many rows it knows."""
        return self.first_outcome.size()

    def add(self, step: Step) -> None:
        place = self.first_outcome.get(step.row)
        while place and self.moves.entries[place]["next_state_row"] != step.next_state_row:
            place = self.links[place]["outcome"]
        if place == 0:
            self.moves.put(self.link(step.row, step.next_state_row), step, step.reward, 1)
        else:
            mean, times = self.moves.entries[place]["reward"], self.moves.entries[place]["times"] + 1
            self.moves.put(place, step, mean + (step.reward - mean) / times, times)

    def sample(self) -> Transition:
        """Any row that it knows, with one of its outcomes, drawn as often as that has come."""
        if self.size() == 0:
            raise AlgorithmError("the model is empty: call add(step) before sample()")
        row = self.links[self.random.below(self.size())]["tried_row"]
        place, total = self.first_outcome.get(row), self.tries(row)
        left = self.random.below(total) - self.moves.entries[place]["times"]
        while left >= 0:
            place = self.links[place]["outcome"]
            left -= self.moves.entries[place]["times"]
        return self.moves.get(place, total)

    def outcomes(self, row: int) -> list[Transition]:
        """There are none for a row that it does not know."""
        found, place, total = [], self.first_outcome.get(row), self.tries(row)
        while place:
            found.append(self.moves.get(place, total))
            place = self.links[place]["outcome"]
        return found

    def predecessors(self, row: int) -> list[int]:
        """The rows that have led to the position in which `row` is played. It may also be that `state_row`."""
        found, known = [], self.first_outcome.get(row)
        place = self.first_arrival.get(self.moves.entries[known]["state_row"] if known else row)
        while place:
            found.append(self.moves.entries[place]["row"])
            place = self.links[place]["arrival"]
        return found

    def tries(self, row: int) -> int:
        """How often a row has been added."""
        total, place = 0, self.first_outcome.get(row)
        while place:
            total, place = total + self.moves.entries[place]["times"], self.links[place]["outcome"]
        return total

    def link(self, row: int, next_state_row: int) -> int:
        """Returns the place of a new outcome."""
        if self.used[0] == self.capacity:
            self.used[0] = 0
            self.first_outcome.clear()
            self.first_arrival.clear()
        self.used[0] += 1
        place, links = self.used[0], self.links[self.used[0]]
        links["outcome"], links["arrival"] = self.first_outcome.get(row), self.first_arrival.get(next_state_row)
        if links["outcome"] == 0:
            self.links[self.size()]["tried_row"] = row
        self.first_outcome.put(row, place)
        self.first_arrival.put(next_state_row, place)
        return place
