"""A run's metrics: every line that was recorded, and a thinned copy of its curves that stays small.

metrics.jsonl             the lines
metrics-000001.jsonl      further lines, on a remote store, where each append has to rewrite a whole file
curves.json               the thinned curves, and the file and offset up to which they go

A page reads `curves.json` and the lines after it, so its cost does not grow with the length of the run.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from qarena.store.disk.storage_path import StoragePath

Line = dict[str, Any]

TAIL_BYTES = 128 * 1024
"""When this much has been appended, it is merged into the curves."""
_POINTS = 256
_CURVE_KINDS = ("progress", "evaluation")


class LogCursor(NamedTuple):
    """A place in the log."""

    file: int = 0
    offset: int = 0


class _Curves(BaseModel):
    file: int
    offset: int
    lines: list[Line]


class MetricsLog:
    """It has one writer at a time."""

    def __init__(self, folder: StoragePath) -> None:
        self._folder = folder
        self._written: _Curves | None = None

    def append(self, records: Iterable[Mapping[str, Any]]) -> None:
        if not (data := as_lines(records)):
            return
        curves = self._written = self._written or self._stored_curves()
        size = self._file(curves.file).append_lines(data)
        if size - curves.offset < TAIL_BYTES:
            return
        file, offset = (curves.file, size) if self._folder.local else (curves.file + 1, 0)
        merged = _Curves(file=file, offset=offset, lines=self._with_tail(curves))
        (self._folder / "curves.json").write(merged.model_dump_json().encode())
        self._written = merged

    def lines(self) -> list[Line]:
        return [line for number in self._file_numbers() for line in self._read(number)]

    def lines_after(self, cursor: LogCursor) -> Iterator[tuple[Line, LogCursor]]:
        """Reads lazily, and yields each line with the cursor after it. A line that is still being written is left."""
        for number in (number for number in self._file_numbers() if number >= cursor.file):
            offset = cursor.offset if number == cursor.file else 0
            with suppress(FileNotFoundError), self._file(number).open() as file:
                file.seek(offset)
                for text in file:
                    offset += len(text)
                    if text.endswith(b"\n") and (line := _parsed(text)) is not None:
                        yield line, LogCursor(number, offset)

    def curves(self) -> list[Line]:
        """The lines of progress and of evaluations, thinned to a few hundred for each task."""
        return self._with_tail(self._stored_curves())

    def _with_tail(self, curves: _Curves) -> list[Line]:
        by_curve = defaultdict(list)
        for line in [*curves.lines, *self._read(curves.file, curves.offset)]:
            if line.get("kind") in _CURVE_KINDS:
                by_curve[line["task"], line["kind"]].append(line)
        return [line for curve in by_curve.values() for line in _thinned(_without_undone(curve))]

    def _stored_curves(self) -> _Curves:
        """The curves are derived data, so if their file is missing or damaged they are read from the log."""
        with suppress(ValidationError):
            return _Curves.model_validate_json((self._folder / "curves.json").read() or b"")
        *earlier, last = self._file_numbers()
        return _Curves(file=last, offset=0, lines=[line for number in earlier for line in self._read(number)])

    def _file_numbers(self) -> list[int]:
        matches = (re.fullmatch(r"metrics-([0-9]{6})\.jsonl", name) for name in self._folder.children())
        return [0, *(int(match[1]) for match in matches if match)]

    def _file(self, number: int) -> StoragePath:
        return self._folder / (f"metrics-{number:06d}.jsonl" if number else "metrics.jsonl")

    def _read(self, number: int, offset: int = 0) -> list[Line]:
        return read_lines(self._file(number), offset)


def as_lines(records: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def read_lines(file: StoragePath, offset: int = 0) -> list[Line]:
    return [line for line in map(_parsed, (file.read(offset) or b"").splitlines()) if line is not None]


def _parsed(text: bytes) -> Line | None:
    try:
        line = json.loads(text)
    except ValueError:  # A kill or a full disk can cut a line short.
        return None
    return line if isinstance(line, dict) else None


def _without_undone(curve: list[Line]) -> list[Line]:
    """A resume goes back to a checkpoint, and what was recorded beyond that no longer describes the table."""
    kept: list[Line] = []
    for line in curve:
        while kept and kept[-1]["episodes"] >= line["episodes"]:
            kept.pop()
        kept.append(line)
    return kept


def _thinned(curve: list[Line]) -> list[Line]:
    """Keeps the last line of each interval of time. Their width is a power of two, so thinning again stays even."""
    if len(curve) <= _POINTS:
        return curve
    width = 2 ** math.ceil(math.log2(max(curve[-1]["seconds"], 1) / _POINTS))
    return list({line["seconds"] // width: line for line in curve}.values())
