"""What a seed stands for: a job, the sizes of the store, and a list of faults."""

from dataclasses import dataclass
from typing import NamedTuple

from tests.simulation.faults import FAULTS, THREAD_FAULTS
from tests.simulation.learner import EPISODES_A_SECOND

_TRIGGERS = (
    *("PUBLISH", "CLAIM", "FINISH", "RESERVE", "VIEW", "MSET", "MGET", "UNLINK", "KEYS", "REPLACE_TOKENS"),
    *("WHOLE_VIEW", "COMPACT", "TRIM", "WRITERS", "RESET", "INSTALL", "LIMIT", "TAKE_OVER", "CLAIM_RUN", "BEAT"),
)


class Fault(NamedTuple):
    kind: str
    delay: float
    """The seconds since the fault before it began."""
    trigger: str | None
    """The fault then waits a while for this command, and strikes whoever sends it. That finds the narrow windows."""
    overlaps: bool
    """Whether the next fault may begin before this one is over."""


@dataclass(frozen=True)
class Schedule:
    workers: int
    in_process: bool
    merges_beside_play: bool
    episodes: int | None
    seconds: float | None
    sync_every: float | None
    checkpoint_every: float
    keep_checkpoints: int
    latency: float
    segment_bytes: int
    least_log_bytes: int
    faults: tuple[Fault, ...]
    hot_rows: bool
    sharded: bool
    """Whether the server refuses commands on several keys, so that a pipeline of single ones may arrive in part."""

    @classmethod
    def draw(cls, random):
        """Swarm testing: each schedule has only a few kinds of fault, so that those meet each other often."""
        workers, in_process = random.choice([1, 2, 2, 3, 3, 4]), random.random() < 0.1
        sync_every = random.choice([None, 0.5, 1, 2, 4])
        seconds = random.uniform(3, 7) * max(sync_every or 0, 0.7)
        timed = random.random() < 0.3
        kinds = random.sample(THREAD_FAULTS if in_process else sorted(FAULTS), random.randint(1, 4))
        count = random.randint(1, 6)
        return cls(
            workers=workers,
            in_process=in_process,
            merges_beside_play=random.random() < 0.5,
            episodes=None if timed else round(seconds * workers * EPISODES_A_SECOND),
            seconds=seconds if timed else None,
            sync_every=sync_every,
            checkpoint_every=random.choice([1, 3, 60]),
            keep_checkpoints=random.randint(1, 3),
            latency=random.choice([0.0005, 0.005, 0.02]),
            segment_bytes=random.choice([36, 4096, 4096]),
            least_log_bytes=random.choice([1, 2000]),
            faults=tuple(
                Fault(
                    kind=random.choice(kinds),
                    delay=random.uniform(0, random.choice([0.3, 3 * seconds / count])),
                    trigger=random.choice(_TRIGGERS) if random.random() < 0.6 else None,
                    overlaps=random.random() < 0.5,
                )
                for _ in range(count)
            ),
            hot_rows=random.random() < 0.4,
            sharded=random.random() < 0.3,
        )
