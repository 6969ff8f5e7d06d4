import pytest

from qarena.actors import pacing
from qarena.actors.pacing import Abandoned, SyncCost, SyncPeriod, Throttle


def periods(lost_seconds, workers, fixed=None, stale_seconds=0, rounds=1, trained=1000, sparse=False, needed=1):
    period, seen = SyncPeriod(fixed, sparse, workers, needed), []
    for _ in range(30):
        seen.append(period.seconds)
        period.adapt(SyncCost(rounds, lost_seconds, stale_seconds), workers, trained)
    return seen


def test_a_lone_workers_period_grows_until_syncs_take_their_share():
    seen = periods(0.2, 1)
    assert seen[0] == 0.5
    assert seen[1] < 2
    assert 0.2 / (0.2 + seen[-1]) == pytest.approx(0.03)


def test_more_workers_and_a_young_run_have_shorter_rounds():
    by_workers = [periods(0.2, workers)[-1] for workers in (2, 8, 32, 128)]
    assert by_workers == sorted(set(by_workers), reverse=True)
    assert periods(0.2, 8, trained=1)[-1] == pytest.approx(by_workers[1] / 2)
    assert periods(0.2, 8, rounds=8, trained=9)[-1] == pytest.approx(by_workers[1] / 8 / 2)


@pytest.mark.parametrize("trained", [1, 8, 30])
def test_a_table_that_needs_many_rounds_is_paced_for_the_greatest_worth(trained):
    def worth(period):
        return (1 - 0.01 / period) / (1 + 31 * 10 * period / trained)

    best = max((milliseconds / 1000 for milliseconds in range(15, 100)), key=worth)
    assert periods(0.01, 32, trained=trained, needed=10)[-1] == pytest.approx(best, abs=0.001)


def test_the_rounds_of_hot_rows_divide_the_time_between_full_syncs():
    assert periods(0.2, 8, rounds=8)[-1] == pytest.approx(periods(0.2, 8)[-1] / 8)


def test_one_slow_sync_does_not_make_the_next_round_as_much_slower():
    period = SyncPeriod(workers=8)
    for lost_seconds in [0.1] * 30 + [0.4]:
        before = period.seconds
        period.adapt(SyncCost(1, lost_seconds, 0), 8, 1000)
    assert period.seconds == pytest.approx(2 * before)


def test_the_period_keeps_between_its_floor_and_ceiling():
    assert set(periods(0.0001, 1)) == {0.5}
    assert set(periods(0.0001, 8)) == {0.015}
    assert max(periods(0.5, 1)) == 10
    assert 1 / (1 + max(periods(1, 1))) == pytest.approx(0.05)
    assert max(periods(60, 1)) == 20


def test_a_round_is_long_enough_for_the_one_before_to_arrive_in_it():
    assert periods(0.01, 8, stale_seconds=3)[-1] == pytest.approx(5)
    assert periods(0.01, 8, stale_seconds=4, needed=10)[-1] == pytest.approx(5)


@pytest.mark.parametrize(("trained", "expected"), [(1, 0.6), (10, 1), (1000, 0.3 / 0.105)])
def test_the_rounds_of_a_sparse_table_grow_only_with_the_training_time(trained, expected):
    assert periods(0.3, 8, trained=trained, sparse=True)[-1] == pytest.approx(expected)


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
