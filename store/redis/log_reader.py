"""Keeps a table in memory level with the one in Redis."""

import secrets
from collections.abc import Mapping

from qarena.store.redis.table import MissingSegment, Table, TableState, View
from qarena.store.rows import Reader, Rows


class LogReader:
    """The coordinator keeps the log for a follower that calls `catch_up` now and then; one that falls off reloads."""

    def __init__(self, table: Table, reader: Reader, name: str | None = None) -> None:
        self._table, self._reader = table, reader
        self._name = name or secrets.token_hex(8)
        self._generation, self._position = "", -1
        self.loads = 0
        """How often it has started from a snapshot."""
        self.bytes_received = 0

    def catch_up(self, at_hand: Mapping[str, Rows] | None = None) -> TableState:
        """Brings the reader to the head of the log. Entries `at_hand`, by name, are not downloaded."""
        view = self._advance(self._view(), at_hand or {})
        if view.snapshot:
            # A load is slow, and the coordinator keeps that snapshot until it sees the reader again.
            following = self._view()
            if not following.snapshot:
                view = self._advance(following, {})
        return view.state

    def _advance(self, view: View, at_hand: Mapping[str, Rows]) -> View:
        while True:
            # Until the view is applied in full the reader is at no position: an error leaves it to be reloaded.
            self._generation = ""
            try:
                self._apply(view, at_hand)
            except MissingSegment as missing:
                view = self._view()
                self._table.confirm_retired(missing, view)
            else:
                self._generation, self._position = view.state.generation, view.state.head
                return view

    def _view(self) -> View:
        return self._table.view(self._generation, self._position, reader=self._name)

    def _apply(self, view: View, at_hand: Mapping[str, Rows]) -> None:
        if view.snapshot:
            self.loads += 1
            self._reader.clear()
            for rows in self._table.pieces(view.snapshot, self._table.values):
                self._reader.load(rows)
        for entry in view.entries:
            own = at_hand.get(entry.name)
            for changes in [own] if own else self._table.pieces(entry, self._table.changes):
                self._reader.apply(changes)
        self.bytes_received += sum(batch.size for batch in view.batches if batch.name not in at_hand)
