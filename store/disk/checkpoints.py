"""One task's checkpoints: a file each, written atomically, read only through their checksums."""

import json
import logging
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from qarena.core.errors import InputError
from qarena.store.disk.archive import Archive, FileFormat, write_archive
from qarena.store.disk.storage_path import StoragePath
from qarena.store.divergence import check_values
from qarena.store.errors import Damaged, Diverged
from qarena.store.rows import Schema
from qarena.store.segments import Encoded, encode, value_layout
from qarena.store.train_stats import TrainStats

CHECKPOINT = FileFormat("checkpoint", b"QARENACK", version=1, compressed=False)

_log = logging.getLogger(__name__)


class Checkpoint(Archive):
    def __init__(self, path: StoragePath) -> None:
        super().__init__(path.open(), CHECKPOINT, str(path))
        self.number: int = self.facts["number"]
        self.stats = TrainStats(self.facts["episodes"], self.facts["moves"], Counter(self.facts["counts"]))
        self.seconds: float = self.facts["seconds"]
        self.written_at: float = self.facts["written_at"]
        self.notes: dict[str, Any] = json.loads(self.facts["notes"])
        """The coordinator's own state, such as ratings and schedules."""

    def verify(self) -> None:
        """The values are looked at too, unless that was done when they were written."""
        if self.facts.get("finite"):
            return super().verify()
        try:
            for rows in self.pieces():
                check_values(self.schema, rows)
        except Diverged as error:
            raise self._damaged(str(error)) from None

    def segments(self) -> Iterator[Encoded]:
        return encode(self.pieces(), value_layout(self.schema))


class Checkpoints:
    def __init__(self, folder: StoragePath) -> None:
        self.folder = folder

    def numbers(self) -> list[int]:
        return sorted(int(name[:-4]) for name in self.folder.children() if re.fullmatch(r"[0-9]{6,}\.qck", name))

    def write(
        self,
        number: int,
        schema: Schema,
        segments: Iterable[Encoded],
        stats: TrainStats,
        seconds: float,
        notes: Mapping[str, Any],
        before_commit: Callable[[], object] = lambda: None,
    ) -> int:
        """Returns the number of rows. If anything raises, `before_commit` included, no checkpoint appears."""
        facts = {
            "number": number,
            "episodes": stats.episodes,
            "moves": stats.moves,
            "counts": dict(stats.counts),
            "seconds": seconds,
            "written_at": time.time(),
            "notes": json.dumps(notes),
            "finite": True,
        }
        layout = value_layout(schema)

        def checked(encoded: Encoded) -> Encoded:
            check_values(schema, encoded[0].decode(encoded[1], layout))
            return encoded

        with self._path(number).writing() as file:
            rows = write_archive(file, CHECKPOINT, schema, map(checked, segments), facts)
            before_commit()
        return rows

    def open(self, number: int, *, verify: bool = True) -> Checkpoint:
        """Without `verify`, damage is found only in the segments that are read, when they are read."""
        try:
            return self._open(number, verify)
        except FileNotFoundError:
            kept = ", ".join(map(str, self.numbers())) or "none"
            raise InputError(f"there is no checkpoint {number} in {self.folder}: it has {kept}") from None

    def latest(self, *, verify: bool = True) -> Checkpoint | None:
        """The newest that is sound, with a warning for each damaged one after it. None if none was ever written."""
        damage = None
        for number in reversed(self.numbers()):
            try:
                checkpoint = self._open(number, verify)
            except FileNotFoundError:  # Retention has just deleted it, so there is a newer one.
                if number not in self.numbers():
                    return self.latest(verify=verify)
                raise
            except Damaged as error:
                damage = error
                _log.warning("%s; trying the checkpoint before it", error)
            else:
                return checkpoint
        if damage:
            raise Damaged(f"no checkpoint in {self.folder} is sound: copy one back from a backup, or train again")
        return None

    def retain(self, newest: int, spare: Collection[int | None] = ()) -> None:
        """Deletes all but the `newest` few and those to `spare`. Only the checkpoints' writer may call it."""
        for number in self.numbers()[: -max(newest, 1)]:
            if number not in spare:
                self._path(number).delete()
        self.folder.delete_partial_files()

    def _open(self, number: int, verify: bool) -> Checkpoint:
        checkpoint = Checkpoint(self._path(number))
        try:
            if verify:
                checkpoint.verify()
        except BaseException:
            checkpoint.close()
            raise
        return checkpoint

    def _path(self, number: int) -> StoragePath:
        return self.folder / f"{number:06d}.qck"
