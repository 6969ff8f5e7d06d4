import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.jit.references import by_reference
from qarena.learning.network.replay import Replay


@inline
def row_of(replay, number):
    return replay.rows[number]


@kernel
def kept_row(replay, number):
    return row_of(replay, number)


@kernel
def row_of_a_local(replay):
    local = Replay(replay.samples, np.full((2, 1000), 7), replay.added, 2)
    row = row_of(local, 1)
    litter = [np.zeros((2, 1000), np.int64) for _ in range(10)]
    return row.sum() + litter[9].sum()


@inline
def total(replay):
    return replay.rows.sum() + replay.added[0]


@kernel
def totals_of_changing_tuples(replay, other):
    earlier, result = replay, 0
    for step in range(3):
        later = Replay(replay.samples, other.rows[step:], earlier.added, 2)
        result, earlier = 100 * result + total(earlier) - total(later), later
    return result


def replay_of(rows):
    return Replay(np.zeros(1, np.float32), np.array(rows), np.ones(1, np.int8), 2)


def test_a_view_that_a_kernel_returns_keeps_its_array_alive_and_no_longer():
    replay = replay_of([[1, 2], [3, 4]])
    assert by_reference(numba.typeof(replay))
    kept_row(replay, 0)
    before = sys.getrefcount(replay.rows), sys.getrefcount(replay.added)
    row = kept_row(replay, 1)
    assert row.tolist() == [3, 4]
    assert (sys.getrefcount(replay.rows), sys.getrefcount(replay.added)) == (before[0] + 1, before[1])
    del row
    assert (sys.getrefcount(replay.rows), sys.getrefcount(replay.added)) == before


def test_a_view_outlives_the_tuple_that_a_kernel_made_around_its_array():
    assert row_of_a_local(replay_of([[0]])) == 7000


def test_a_tuple_that_is_made_in_a_loop_is_passed_as_it_is_each_time():
    replays = replay_of([[20]]), replay_of([[1], [2], [3]])
    assert totals_of_changing_tuples(*replays) == totals_of_changing_tuples.py_func(*replays) == 140102


@compiled
class Talker(NamedTuple):
    def double(self, number, times=2):
        print("at", number)
        return times * number


@kernel
def talk(talker, number):
    return talker.double(number) + talker.double(number, times=3)


def test_rules_may_print_and_have_defaults_and_keywords(capsys):
    assert talk(Talker(), 4) == 20
    assert capsys.readouterr().out == "at 4\n" * 2


@inline
def triple(number):
    return 3 * number


@numba.njit
def by_numba_itself(number):
    return triple(number) + 1


def test_a_function_that_numba_compiles_may_call_an_inline_one_and_be_called():
    assert by_numba_itself(2) == kernel(lambda number: by_numba_itself(number))(2) == 7


@inline
def countdown(number):
    return countdown(number - 1) if number else 0


def test_an_inline_function_that_calls_itself_is_refused():
    with pytest.raises(TypingError, match="countdown calls itself"):
        kernel(lambda number: countdown(number))(3)
