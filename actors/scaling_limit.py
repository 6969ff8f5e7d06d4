"""Tells from a task's status what its workers are worth, and whether more would help."""

from statistics import median

from qarena.runs.status import TaskStatus

_LEAST_PLAY_SECONDS = 5.0
"""Each worker must have played this long, since the first rounds are short and say little."""
_MOST_NOT_PLAYING, _MOST_STALENESS = 0.4, 0.9
_LEAST_EFFICIENCY = 0.4


def estimated_worth(task: TaskStatus, cores: int | None, rounds: int, rounds_a_worker: float) -> float | None:
    """Returns how many lone workers would learn as fast. Between two rounds, workers partly learn the same things.

    The curve has the shape that is known for large batches: at the critical number of workers, half of each is lost.
    """
    workers = [worker for worker in task.workers if worker.state == "playing"]
    if len(workers) < 2 or not rounds or task.play_seconds < _LEAST_PLAY_SECONDS * len(workers):
        return None
    threads = sum(worker.threads for worker in workers)
    share_of_cores = min(cores / threads, 1) if cores else 1
    spent = task.play_seconds + task.sync_seconds + task.wait_seconds
    playing = max(task.play_seconds - task.exchange_seconds * len(workers) / threads / share_of_cores, 0) / spent
    critical = rounds / rounds_a_worker
    return round(len(workers) * share_of_cores * playing / (1 + (len(workers) - 1) / critical), 1)


def scaling_limit(task: TaskStatus, cores: int | None, worth: float | None) -> str | None:
    """Returns the reason why more workers would not help, if there is one. `cores` is None on a cluster."""
    workers = [worker for worker in task.workers if worker.state == "playing"]
    if len(workers) < 2:
        return None
    if cores and (threads := sum(worker.threads for worker in workers)) > cores:
        return f"its {threads} threads already share this machine's {cores} cores: add machines, with --ray"
    if task.play_seconds < _LEAST_PLAY_SECONDS * len(workers):
        return None
    if task.sync_share and task.sync_share > _MOST_NOT_PLAYING:
        return f"its workers do not play for {task.sync_share:.0%} of their time: use fewer, with more threads each"
    if (stale := median(worker.staleness / (worker.period or 1) for worker in workers)) > _MOST_STALENESS:
        return f"merging a round takes {stale:.0%} of the next one: spread the store over a Redis Cluster"
    if worth and worth < _LEAST_EFFICIENCY * len(workers):
        return f"it has had too few rounds for {len(workers)} workers, who mostly learn the same things: train longer"
    return None
