"""Stored tables find their rows by these keys. To change one is to change the format."""

import numpy as np
import pytest

from qarena.core.random import mix
from qarena.learning.ntuple.network import TupleLayout
from tests.learning.helpers import make_task

POSITIONS = {"tictactoe": "X..O.....", "connect4": "4453", "2048": "2,4,8,16/0,0,4,2/0,32768,2,0/0,0,0,0"}


@pytest.mark.parametrize(
    ("game", "key"),
    [("tictactoe", 4383270858743804780), ("connect4", 5776885258874142909), ("2048", -3136603710256117250)],
)
def test_a_position_has_the_hash_that_it_always_had(game, key):
    rules = make_task(game).rules
    assert mix(rules.game.key(rules.parse(POSITIONS[game]))) == key


@pytest.mark.parametrize(
    ("game", "tuples", "expected"),
    [
        ("connect4", ((0, 8, 16, 23, 6),), [153, 153]),
        ("2048", ((0, 1, 4, 5, 16), (2, 6)), [65569, 65990, 65544, 100488]),
    ],
)
def test_tuples_have_the_rows_that_they_always_had(game, tuples, expected):
    rules = make_task(game).rules
    layout, state = TupleLayout(rules.facts, tuples), rules.parse(POSITIONS[game])
    codes = layout.network(np.zeros(layout.rows + 1, np.float32), 0, False, 1, rules.turns).codes
    codes = codes.reshape(layout.cells, layout.radix, -1)
    rows = sum(codes[cell, rules.game.cell(state, cell)] for cell in range(layout.cells))
    assert rows[: layout.lookups].tolist()[:4] == expected
