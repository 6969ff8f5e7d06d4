"""Keeps a table in memory level with the one in Redis."""

import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from qarena.store.redis.table import MissingSegment, Table, TableState, View
from qarena.store.rows import Reader, Rows


class Download(NamedTuple):
    view: View
    entries: Mapping[str, list[Rows]]
    """These are the pieces of those entries that are already in memory, by name."""


class LogReader:
    """The coordinator keeps the log for a reader that catches up now and then. One that falls far behind reloads."""

    def __init__(self, table: Table, reader: Reader, name: str | None = None) -> None:
        self._table, self._reader = table, reader
        self._name = name or secrets.token_hex(8)
        self._generation, self._position = "", -1
        self.loads = 0
        """This says how often it has started from a snapshot."""
        self.bytes_received = 0

    def catch_up(self) -> TableState:
        """Brings the reader to the head of the log."""
        return self.apply(Download(self._view(), {}))

    def download(self, own: Collection[str] = ()) -> Download:
        """Fetches the new entries, apart from the caller's `own`, without touching the reader."""
        view, entries = self._view(), {}
        wanted = [entry for entry in view.entries if entry.name not in own and not view.snapshot]
        with suppress(MissingSegment):  # `apply` meets it again, and finds out why.
            pieces = self._table.pieces_of_each([(entry, range(len(entry.segments))) for entry in wanted])
            entries = {entry.name: some for entry, some in zip(wanted, pieces, strict=True)}
            self.bytes_received += sum(entry.size for entry in wanted)
        return Download(view, entries)

    def apply(self, download: Download) -> TableState:
        view = self._advance(*download)
        if view.snapshot:
            # A load is slow, and the coordinator keeps that snapshot until it sees the reader again.
            following = self._view()
            if not following.snapshot:
                view = self._advance(following, {})
        return view.state

    def skip(self, view: View) -> TableState:
        """Moves to the head of `view`, whose entries the reader already holds."""
        self._generation, self._position = view.state.generation, view.state.head
        return view.state

    def _advance(self, view: View, at_hand: Mapping[str, list[Rows]]) -> View:
        while True:
            # Until the view is applied in full the reader is at no position, so an error leaves it to be reloaded.
            self._generation = ""
            try:
                self._apply(view, at_hand)
            except MissingSegment as missing:
                view = self._view()
                self._table.confirm_retired(missing, view)
            else:
                self.skip(view)
                return view

    def _view(self) -> View:
        return self._table.view(self._generation, self._position, reader=self._name)

    def _apply(self, view: View, at_hand: Mapping[str, list[Rows]]) -> None:
        if view.snapshot:
            self.loads += 1
            self._reader.clear()
            for rows in self._table.pieces(view.snapshot):
                self._reader.load(rows)
        for entry in view.entries:
            for changes in at_hand.get(entry.name) or self._table.pieces(entry):
                self._reader.apply(changes)
        self.bytes_received += sum(batch.size for batch in view.batches if batch.name not in at_hand)
