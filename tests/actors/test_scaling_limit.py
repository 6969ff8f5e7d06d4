import pytest

from qarena.actors.scaling_limit import estimated_worth, scaling_limit
from qarena.runs.status import TaskStatus, WorkerStatus


@pytest.mark.parametrize(
    ("workers", "cores", "waiting", "staleness", "words"),
    [
        (8, None, 1, 1, None),
        (8, 8, 1, 1, None),
        (1, 2, 900, 4, None),
        (8, 2, 1, 1, "8 threads already share this machine's 2 cores"),
        (8, None, 100, 1, "do not play for 50%"),
        (8, None, 1, 4.75, "merging a round takes 95%"),
    ],
)
def test_it_says_why_more_workers_would_not_help(workers, cores, waiting, staleness, words):
    worker = WorkerStatus(id="a", node="n", pid=1, threads=1, state="playing", period=5, staleness=staleness)
    reason = scaling_limit(TaskStatus(workers=[worker] * workers, play_seconds=100, wait_seconds=waiting), cores, None)
    assert words in reason if words else reason is None


def status_of(workers, **seconds):
    worker = WorkerStatus(id="a", node="n", pid=1, threads=1, state="playing", period=5, staleness=1)
    return TaskStatus(workers=[worker] * workers, play_seconds=100 * workers, **seconds)


def test_the_estimated_worth_rises_with_the_rounds_and_falls_with_syncs_and_shared_cores():
    ideal = estimated_worth(status_of(8), None, 10**6, 5)
    assert ideal == 8
    assert estimated_worth(status_of(8), None, 35, 5) == ideal / 2
    assert estimated_worth(status_of(8), 2, 10**6, 5) == 2
    assert estimated_worth(status_of(8, exchange_seconds=200), None, 10**6, 5) == 6
    assert estimated_worth(status_of(1), None, 10**6, 5) is None


def test_workers_that_have_had_few_rounds_are_told_to_train_longer():
    status = status_of(32)
    assert "too few rounds" in scaling_limit(status, None, estimated_worth(status, None, 20, 5))
