import numpy as np
import pytest

from qarena.store.train_stats import TrainStats
from tests.learning.helpers import SMALL_2048, make_task, play


def test_means_are_weighted_by_episodes_and_can_be_taken_over_a_stretch():
    first = TrainStats(1, 5).with_means(td_error=0.5)
    both = first + TrainStats(3, 5).with_means(td_error=0.1)
    assert (both.means, (both - first).means, both.totals) == ({"td_error": 0.2}, {"td_error": pytest.approx(0.1)}, {})


def test_a_diverged_error_still_fits_the_store():
    assert TrainStats(10, 10).with_means(td_error=float("nan")).means == {"td_error": 1e5}


def test_the_exact_learner_reports_its_settings_its_rows_and_an_error_that_vanishes():
    learner = make_task("tictactoe", epsilon=0.9).algorithm.learner([0], 1)
    early, middle, late = (play(learner, episodes) for episodes in (100, 50_000, 100))
    assert early.means["td_error"] > 0.1
    assert late.means == {"td_error": 0, "learning_rate": 1, "epsilon": pytest.approx(0.9)}
    assert early.totals["new_rows"] + middle.totals["new_rows"] == len(learner.table)


def test_the_n_tuple_learner_counts_each_new_row_once():
    learner = make_task("2048", tuples=SMALL_2048, learning_rate=0.25).algorithm.learner([0], 1)
    stats = play(learner, 5)
    learner.table.cut()
    stats += play(learner, 5)
    assert stats.totals["new_rows"] == pytest.approx(np.count_nonzero(learner.table.weights[2::4]), rel=0.02)
    assert (stats.means["learning_rate"], stats.means["epsilon"]) == (0.25, 0)
    assert stats.means["td_error"] > 1
