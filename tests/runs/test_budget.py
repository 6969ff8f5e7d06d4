from qarena.runs.budget import BudgetTracker, extended_budget
from qarena.runs.status import Budget
from tests.actors.helpers import FakeClock, table_state


def test_progress_rises_between_commits_only_while_a_worker_plays():
    clock = FakeClock()
    tracker = BudgetTracker(Budget(seconds=100), table_state(seconds=10), False, clock)
    clock.now += 50
    assert tracker.progress == 0.1
    tracker.observe(table_state(seconds=10), playing=True)
    clock.now += 5
    tracker.observe(table_state(seconds=10), playing=True)
    assert tracker.progress == 0.15
    tracker.observe(table_state(seconds=16), playing=True)
    assert tracker.progress == 0.16
    clock.now += 1000
    assert (tracker.progress, tracker.complete) == (1, False)


def test_the_first_limit_that_is_reached_completes_the_task():
    tracker = BudgetTracker(Budget(seconds=100, episodes=50), table_state(99, 49), False, FakeClock())
    assert not tracker.complete
    for state in (table_state(100, 1), table_state(1, 50)):
        tracker.observe(state, playing=False)
        assert tracker.complete


def test_having_nothing_left_to_learn_ends_a_time_budget_for_good_and_an_episode_budget_never():
    timed, counted = (BudgetTracker(one, table_state(), False) for one in (Budget(seconds=9), Budget(episodes=9)))
    for settled in (True, False):
        timed.note_settled(settled)
        counted.note_settled(settled)
        assert (timed.complete, counted.complete) == (True, False)


def test_a_resume_adds_to_what_the_store_holds():
    assert extended_budget(table_state(30, 700), 10, None) == Budget(seconds=40)
    assert extended_budget(table_state(30, 700), None, 50) == Budget(episodes=750)
