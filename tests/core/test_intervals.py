import math

import pytest

from qarena.core.intervals import mean_interval, share_interval


@pytest.mark.parametrize(("count", "critical"), [(2, 12.7062), (4, 3.1824), (10, 2.2622), (1000, 1.9623)])
def test_the_interval_has_the_width_of_the_published_tables(count, critical):
    mean, low, high = dict(mean_interval([4, 6] * (count // 2))).values()
    assert mean == 5
    assert high - mean == pytest.approx(mean - low) == pytest.approx(critical / math.sqrt(count - 1), rel=1e-4)


def test_it_takes_two_values_to_make_an_interval():
    assert mean_interval([3]) is mean_interval([]) is None


def test_a_perfect_score_in_two_games_says_little():
    assert f"{share_interval(2, 2):.0%}" == "100% (34% to 100%)"
