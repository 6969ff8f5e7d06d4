from qarena.store.redis.table import TableState
from qarena.store.train_stats import TrainStats


class FakeClock:
    now = 1000.0

    def __call__(self):
        return self.now


def table_state(seconds=0, episodes=0):
    positions = dict.fromkeys(("head", "compacted", "trimmed", "merged_rounds", "rows"), 0)
    sizes = {"limit": None, "snapshot_bytes": 0, "uncompacted_bytes": 0}
    return TableState("generation", stats=TrainStats(episodes), seconds=seconds, **positions, **sizes)
