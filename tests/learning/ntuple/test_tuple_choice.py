import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qarena.core.errors import InputError
from qarena.games.contract import Facts, square_images
from qarena.learning.ntuple import defaults
from qarena.learning.ntuple.network import TupleLayout
from qarena.learning.ntuple.tuple_choice import choose_tuples
from qarena.learning.task import Task, TaskSpec
from tests.games.helpers import NIM, edited
from tests.games.turn_games import DICE, TRIO
from tests.learning.helpers import make_task

PLENTY = 40_000_000
SHIFTED_CELL = "    def cell(self, state, number):\n        return 60 + (state >> 4 * (number % 4) & 15)\n\n"


def facts(cells, **more):
    return Facts("game", players=2, actions=1, cells=cells, **more)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.none() | st.tuples(st.integers(1, 9), st.integers(1, 9)),
    st.sampled_from([2, 3, 5, 13, 17, 49]),
    st.lists(st.sampled_from([1, 2, 3, 7, 100, 256]), max_size=9),
    st.sampled_from([10**7, PLENTY]),
)
def test_any_cells_get_tuples_that_fit_and_leave_none_out(shape, kinds, others, most_rows):
    game = facts((kinds,) * math.prod(shape or (1,)) + tuple(others), shape=shape)
    layout = TupleLayout(game, *choose_tuples(game, most_rows))
    assert layout.rows <= most_rows
    assert {cell for one in layout.tuples for cell in one} >= {at for at, size in enumerate(game.cells) if size > 1}


def test_a_board_gets_lines_and_patches_each_with_the_turn():
    tuples, bins = choose_tuples(facts((3,) * 42 + (2,), shape=(6, 7)), PLENTY)
    assert {(0, 1, 2, 3, 4, 5, 6, 42), (3, 11, 19, 27, 42), (0, 1, 2, 7, 8, 9, 14, 15, 16, 42)} <= set(tuples)
    assert ({one[-1] for one in tuples}, bins) == ({42}, ())


def test_of_tuples_that_are_images_of_each_other_one_is_kept():
    tuples, _ = choose_tuples(facts((3,) * 16, shape=(4, 4), cell_images=square_images(4)), PLENTY)
    assert sorted(map(len, tuples)) == [4, 4, 4, 4, 4, 4, 6, 6, 9]  # Three squares, three lines and the larger patches.


def test_numbers_get_exact_pairs_and_shifted_bins():
    tuples, bins = choose_tuples(facts((100, 100, 100)), PLENTY)
    assert {(0,), (0, 1), (1, 2), (0, 1, 2)} <= set(tuples)
    assert {edges[:2] for cell, edges in bins if cell == 0} >= {(1, 9), (2, 10), (8, 16), (25, 50)}


@pytest.mark.parametrize("shape", [None, (5, 6)])
@pytest.mark.parametrize(
    ("values", "common"),
    [(31, [15] * 12 + [*range(10, 21)]), (31, [0] * 12 + [*range(1, 6), *range(16, 21)]), (100, [0, 1, 50, 98, 99])],
    ids=["signed counts", "counts for each colour", "scattered"],
)
def test_bins_keep_apart_the_values_that_play_meets(values, common, shape):
    seen = np.random.default_rng(0).choice(common, (50, 30)).tolist()
    tuples, bins = choose_tuples(facts((values,) * 30, shape=shape), PLENTY, seen)
    assert bins and {(cell,) for cell in range(30)} <= set(tuples)
    for _, edges in bins:
        assert len(set(np.searchsorted(edges, common, "right"))) == len(set(common))


def test_a_game_gets_bins_from_its_own_positions(tmp_path):
    """Its heaps hold 0 to 7 sticks, which these cells count from 60 on."""
    shifted = ("actions=16)", "actions=16, cells=(100,) * 8)"), ("    def parse(", SHIFTED_CELL + "    def parse(")
    bins = make_task(edited(NIM, tmp_path, *shifted), algorithm="ntuple").spec.recipe.bins
    assert bins and all(set(range(61, 66)) <= set(edges) for _, edges in bins)


def test_less_memory_gives_fewer_tuples_and_too_little_is_refused():
    board = facts((3,) * 49, shape=(7, 7))
    assert [max(map(len, choose_tuples(board, rows)[0])) for rows in (PLENTY, 200_000, 5000)] == [9, 7, 4]
    with pytest.raises(InputError, match="--preset exact"):
        choose_tuples(board, 10)


def test_a_run_keeps_its_choice_when_the_memory_has_changed(monkeypatch):
    spec = make_task(TRIO, **{"game.sticks": 200}).spec
    monkeypatch.setattr(defaults, "total_memory", lambda: 2**20)
    assert len(make_task(TRIO, **{"game.sticks": 200}).spec.recipe.tuples) < len(spec.recipe.tuples)
    assert Task(TaskSpec.model_validate_json(spec.model_dump_json())).spec.recipe == spec.recipe


@pytest.mark.parametrize(("win", "tanh"), [("1.0", True), ("5.0", False)])
@pytest.mark.parametrize("tuples", [(), ((0, 1),)])
def test_tanh_is_for_games_that_are_only_won_or_lost(tmp_path, win, tanh, tuples):
    cells = "actions=16)", f"actions=16, cells=(8,) * 4, tuples={tuples})"
    game = edited(NIM, tmp_path, cells, ("self.misere else 1.0", f"self.misere else {win}"))
    assert make_task(game).spec.recipe.tanh == tanh


@pytest.mark.slow
def test_tanh_is_not_for_games_in_which_a_loss_pays_nothing(tmp_path):
    nothing = edited(f"{DICE}WithCells", tmp_path, ("self.goal else -1.0", "self.goal else 0.0"))
    assert [make_task(game).spec.recipe.tanh for game in (f"{DICE}WithCells", nothing)] == [True, False]


@pytest.mark.parametrize("bins", ["[[0,[3,2]]]", "[[0,[0]]]", "[[0,[12]]]", "[[2,[1]]]", "[["])
def test_bins_that_make_no_sense_are_refused(bins):
    with pytest.raises(InputError, match="bins"):
        make_task(TRIO, tuples="[[0],[2]]", bins=bins)


def test_a_shape_must_lie_within_the_cells():
    with pytest.raises(InputError, match="shape"):
        choose_tuples(facts((3,) * 8, shape=(3, 3)), PLENTY)
