"""A worker's side of the store: reserve episodes, then sync what they taught."""

from qarena.core.units import MAX_COUNT
from qarena.store.redis import scripts
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table, TableState, flatten, stats_fields
from qarena.store.rows import Replica, Rows
from qarena.store.segments import encode
from qarena.store.train_stats import TrainStats


class Writer:
    """One incarnation of a worker, named by the token that the coordinator issued to it.

    Calls wait through an outage for as long as the server's patience. After any error the writer is finished: what
    it had not published is lost, and its replacement needs a new token.
    """

    def __init__(self, table: Table, token: str, replica: Replica) -> None:
        self._table, self._token, self._replica = table, token, replica
        self._sequence = 0
        self.log_reader = LogReader(table, replica, token)
        self.bytes_sent = 0

    def pull(self) -> TableState:
        """Applies others' entries. Call it before the first episode, and later only when nothing is unsynced."""
        return self.log_reader.catch_up()

    def reserve(self, episodes: int = MAX_COUNT) -> int:
        """How many episodes the next sync may carry: `episodes`, or what the task's limit leaves.

        Reserved episodes are nobody else's until this writer syncs or its token is revoked. Asking again before the
        sync raises the total; it does not add to it.
        """
        return int(self._table.script(scripts.RESERVE, self._token, episodes, self._sequence)[0])

    def sync(self, stats: TrainStats) -> TableState:
        """Commits the replica's changes with `stats`, all or nothing, and brings the replica to the head of the log."""
        name, changes = self._publish(stats)
        return self.log_reader.catch_up({name: changes})

    def leave(self, stats: TrainStats) -> None:
        """A last sync: it commits, and downloads nothing."""
        self._publish(stats)

    def _publish(self, stats: TrainStats) -> tuple[str, Rows]:
        self._sequence += 1
        changes = self._replica.take_changes()
        entry = self._table.upload(f"{self._token}:{self._sequence}", encode([changes], self._table.changes))
        manifest = entry.pack() if entry.segments else b""
        counters = flatten(stats_fields(stats))
        episodes = int(stats.episodes)
        self._table.script(scripts.PUBLISH, self._token, self._sequence, manifest, entry.size, episodes, *counters)
        self.bytes_sent += entry.size
        return entry.name, changes
