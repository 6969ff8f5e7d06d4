"""Who sits where in each game of a series.

A rotation is one game for each seat, with everybody moved on by one seat between its games. With three seats or more it
also matters who follows whom, so successive rotations go through all the orders around the table.
"""

import random
from functools import cache
from itertools import permutations
from typing import NamedTuple


class Seating(NamedTuple):
    occupants: list[int]
    """The player in each seat."""
    counted: list[int]
    """The seat whose score counts for each player. A player may take other seats too, if there are some to spare."""


def seating(players: int, seats: int, number: int) -> Seating:
    """The seating of game `number`. In the first game of each rotation, player 0 takes the first seat."""
    rotation, leg = divmod(number, seats)
    turn, first_filler = divmod(rotation, players if players < seats else 1)
    orders = _orders(seats)
    order = orders[turn % len(orders)]
    places = [order[seat - leg] for seat in range(seats)]
    occupants = [place if place < players else (place + first_filler) % players for place in places]
    return Seating(occupants, [places.index(player) for player in range(players)])


@cache
def _orders(seats: int) -> list[tuple[int, ...]]:
    """They are shuffled, since a short series would otherwise keep the first few players side by side."""
    first, *others = ((0, *rest) for rest in permutations(range(1, seats)))
    random.Random(0).shuffle(others)
    return [first, *others]
