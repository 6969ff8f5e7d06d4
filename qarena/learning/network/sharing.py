"""The directions along which the optimizer moves the weights.

Each row can move alone. Related rows also move together, so what one of them learns helps the others, at no cost in
play: the values of a cell that holds a number, and the rows that differ only in who is to move.
"""

from collections.abc import Iterator

import numpy as np

from qarena.learning.network.layout import AGE, MOST_KINDS, Layout
from qarena.learning.network.optimizer import Directions

_Direction = tuple[np.ndarray, np.ndarray, float]
"""Rows, the share of each, and a factor for the learning rate."""
_HEAD_RATE = 0.05
"""A head's step changes the value of every position, so it is kept small."""
_TUPLE_RATE = 0.4
_VALUES_AT_FULL_RATE = 8
"""The more values a cell has, the more it leaves to the directions that they share."""
_REACHES = (4, 16)
"""A number's neighbours within these distances move with it."""


def directions(layout: Layout) -> Directions:
    rates = np.ones(layout.first_head)
    rates[AGE + 1 : layout.cell_rows] = np.repeat(np.minimum(_VALUES_AT_FULL_RATE / layout.sizes, 1), layout.sizes)
    rates[layout.cell_rows : layout.first_action] = _TUPLE_RATE
    alone = np.setdiff1d(np.arange(layout.first_head), [AGE, *layout.blank_rows])
    shared = [one for one in (*_of_numbers(layout), *_of_movers(layout)) if len(one[0])]
    rows, shares, shared_rates = zip(*shared, strict=True)
    return Directions(
        np.cumsum([0] + [1] * len(alone) + list(map(len, rows))),
        np.concatenate([alone, *rows]),
        np.concatenate([np.ones(len(alone)), *shares]).astype(np.float32),
        np.concatenate([rates[alone], shared_rates]),
    )


def _of_numbers(layout: Layout) -> Iterator[_Direction]:
    for cell in np.flatnonzero(layout.sizes > MOST_KINDS).tolist():
        size, shapes = layout.sizes[cell], list(layout.ramps(cell))
        distances = np.arange(size) - layout.blanks[cell]
        for reach in (reach for reach in _REACHES if 2 * reach < size):
            peaks = np.arange(-size // reach * reach, size + reach, reach)
            shapes += list(np.maximum(1 - abs(distances - peaks[:, None]) / reach, 0) * (distances != 0))
        yield from ((layout.first_rows[cell] + np.flatnonzero(shape), shape[shape > 0], 1.0) for shape in shapes)


def _of_movers(layout: Layout) -> Iterator[_Direction]:
    """In a zero-sum game the two seats' heads only ever move in opposite ways."""
    players = layout.facts.players
    heads = np.arange(layout.first_head, layout.rows).reshape(players, players)
    for seats in np.array([[1.0, -1.0]]) if layout.rules.turns.zero_sum else np.eye(players):
        for some in [*heads[:, None], heads][: players + (players > 1)]:
            yield some[:, seats != 0].ravel(), np.tile(seats[seats != 0], len(some)), _HEAD_RATE
    if players > 1:
        for rows in np.arange(layout.first_action, layout.first_head).reshape(players, -1).T:
            yield rows, np.ones(players), 1.0
