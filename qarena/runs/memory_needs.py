"""The memory that a run takes on one machine. It is in the run's status, so that `scale` can check it from anywhere."""

from collections.abc import Mapping

from pydantic import BaseModel

from qarena.core.errors import InputError
from qarena.core.machine import total_memory


def usable_memory() -> int:
    """All but an eighth, which is left to the system. What is free just now says little of what a job can have."""
    return total_memory() * 7 // 8


class MemoryNeeds(BaseModel):
    """All are in bytes. Tables that grow as they learn have a cap of their own, and are not counted."""

    usable: int
    shared: int
    """The run takes this however many workers it has."""
    per_worker: dict[str, int]

    def check(self, workers: Mapping[str, int]) -> None:
        needs = {task: count * self.per_worker[task] for task, count in workers.items()}
        if (needed := self.shared + sum(needs.values())) > self.usable:
            task = max(needs, key=lambda name: needs[name])
            raise InputError(
                f"this job needs about {needed / 1e9:.1f} GB of memory and its machine has {self.usable / 1e9:.1f} GB "
                f"for it; {task} takes {needs[task] / 1e9:.1f} GB with {workers[task]} worker(s): "
                "use fewer --workers (threads share one table), fewer games or smaller tuples"
            )
