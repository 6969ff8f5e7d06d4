import pytest

from qarena.actors import pacing
from qarena.actors.pacing import Abandoned, SyncPeriod, Throttle


def periods(sync_seconds, workers, fixed=None, exchange_seconds=0):
    period, seen = SyncPeriod(fixed), []
    for _ in range(8):
        seen.append(period.seconds)
        period.adapt(sync_seconds, exchange_seconds, workers, sum(seen))
    return seen


@pytest.mark.parametrize(("workers", "share"), [(1, 0.03), (4, 0.04)])
def test_the_period_grows_until_syncs_take_their_share(workers, share):
    seen = periods(0.2, workers)
    assert seen[0] == 0.5
    assert seen[1] < 2
    assert 0.2 / (0.2 + seen[-1]) == pytest.approx(share)


def test_the_period_keeps_between_its_floor_and_ceiling():
    assert set(periods(0.0001, 1)) == {0.5}
    assert set(periods(0.0001, 8)[1:]) == {0.1}
    assert max(periods(0.5, 1)) == 10
    assert 1 / (1 + max(periods(1, 1))) == pytest.approx(0.05)
    assert max(periods(60, 1)) == 20


def test_a_round_is_long_enough_for_the_one_before_to_arrive_early_in_it():
    assert periods(0.01, 8, exchange_seconds=2.1)[-1] == pytest.approx(6)


@pytest.mark.parametrize(("trained", "expected"), [(1, 0.3), (10, 1), (1000, 4.8)])
def test_the_rounds_of_a_sparse_table_grow_only_with_the_training_time(trained, expected):
    period = SyncPeriod(sparse=True)
    for _ in range(4):
        period.adapt(0.2, 0.1, 8, trained)
    assert period.seconds == pytest.approx(expected)


def test_a_fixed_period_stays():
    assert set(periods(5, 1, fixed=0.1)) == {0.1}


def test_a_throttle_rests_in_proportion_to_the_work(monkeypatch):
    throttle, rests, clock = Throttle(0.1), [], iter([5, 5, 7, 7])
    monkeypatch.setattr(pacing.time, "thread_time", lambda: next(clock))
    monkeypatch.setattr(throttle._released, "wait", rests.append)
    throttle.pause()
    throttle.pause()
    assert rests == [0, pytest.approx(18)]


def test_compiling_takes_little_of_a_released_throttles_time(monkeypatch):
    throttle, clock = Throttle(0.1), iter([0, 0, 60, 60, 60.9, 60.9, 61.8, 61.8])
    monkeypatch.setattr(pacing.time, "thread_time", lambda: next(clock))
    throttle.release(2)
    for _ in range(3):
        throttle.pause()
    with pytest.raises(Abandoned):
        throttle.pause()


def test_a_released_throttle_abandons_the_work_at_its_earliest_deadline():
    throttle = Throttle(1e-9)
    throttle.release(3600)
    throttle.pause()
    throttle.pause()
    throttle.release(0)
    throttle.release(3600)
    with pytest.raises(Abandoned):
        throttle.pause()
