import math

import pytest

from qarena.core.intervals import student_interval


@pytest.mark.parametrize(("count", "critical"), [(2, 12.7062), (4, 3.1824), (10, 2.2622), (1000, 1.9623)])
def test_the_interval_has_the_width_of_the_published_tables(count, critical):
    mean, low, high = student_interval([4, 6] * (count // 2))
    assert mean == 5
    assert high - mean == pytest.approx(mean - low) == pytest.approx(critical / math.sqrt(count - 1), rel=1e-4)


def test_one_value_has_no_interval_and_none_has_no_mean():
    assert (student_interval([3]), student_interval([])) == ((3, None, None), (None, None, None))
