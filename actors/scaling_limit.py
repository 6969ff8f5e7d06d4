"""Tells from a task's status whether more workers would help."""

from statistics import median

from qarena.runs.status import TaskStatus

_LEAST_PLAY_SECONDS = 5.0
"""Each worker must have played this long, since the first rounds are short and say little."""
_MOST_NOT_PLAYING, _MOST_STALENESS = 0.25, 0.75


def scaling_limit(task: TaskStatus, cores: int | None) -> str | None:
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
    return None
