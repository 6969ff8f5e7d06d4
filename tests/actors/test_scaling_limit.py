import pytest

from qarena.actors.scaling_limit import scaling_limit
from qarena.runs.status import TaskStatus, WorkerStatus


@pytest.mark.parametrize(
    ("workers", "cores", "waiting", "staleness", "words"),
    [
        (8, None, 1, 1, None),
        (8, 8, 1, 1, None),
        (1, 2, 900, 4, None),
        (8, 2, 1, 1, "8 threads already share this machine's 2 cores"),
        (8, None, 100, 1, "do not play for 50%"),
        (8, None, 1, 4, "merging a round takes 80%"),
    ],
)
def test_it_says_why_more_workers_would_not_help(workers, cores, waiting, staleness, words):
    worker = WorkerStatus(id="a", node="n", pid=1, threads=1, state="playing", period=5, staleness=staleness)
    reason = scaling_limit(TaskStatus(workers=[worker] * workers, play_seconds=100, wait_seconds=waiting), cores)
    assert words in reason if words else reason is None
