"""Reads a level file, whatever its form. The form is told from the content, and one file may mix several."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from qarena.core.errors import InputError
from qarena.core.text import read_text
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.sokoban.matrices import read_script
from qarena.puzzles.sokoban.raw_level import RawLevel, clean_title, without
from qarena.puzzles.sokoban.slc import read_slc
from qarena.puzzles.sokoban.sok import read_lines

MAX_BYTES = 64 * 2**20
MAX_LEVELS = 200_000
MAX_CELLS = 64 * 2**20
"""In all levels together: run lengths let a small file stand for gigabytes."""

_RANGE = re.compile(r"(\d{1,9})(?:(-)(\d{1,9})?)?")


@dataclass(frozen=True)
class Collection:
    levels: list[Level]
    skipped: list[str]
    """For each invalid level that was passed over: its number, its line and the cause."""


def read_levels(path: str | Path, skip_invalid: bool = False, choose: str | None = None) -> Collection:
    """The levels of a file, or those that `choose` lists, as in `1-10,15,40-`. They keep their numbers."""
    return parse_levels(read_text(path, MAX_BYTES), str(path), skip_invalid, choose)


def parse_levels(text: str, name: str = "levels", skip_invalid: bool = False, choose: str | None = None) -> Collection:
    raw_levels = sorted(islice(_raw_levels(text), MAX_LEVELS + 1), key=lambda raw_level: raw_level.line)
    if len(raw_levels) > MAX_LEVELS:
        raise InputError(f"{name} has more than the limit of {MAX_LEVELS:,} levels: split it")
    if not raw_levels:
        found = "no board was found" if text.strip() else "the file is empty"
        raise InputError(f"{name}: level 1, line 1: {found}. Give XSB, SOK, SLC, Boxoban text or matrices of 0 to 6")
    levels, skipped, cells = [], [], 0
    for number in range(1, len(raw_levels) + 1) if choose is None else _chosen(choose, len(raw_levels)):
        raw_level = raw_levels[number - 1]
        if level := raw_level.level(number):
            levels.append(level)
            cells += len(level.rows) * max(map(len, level.rows))
            if cells > MAX_CELLS:
                raise InputError(f"{name}: the boards have more than the limit of {MAX_CELLS:,} cells in all: split it")
        elif skip_invalid:
            skipped.append(_complaint(name, number, raw_level))
        else:
            advice = " (--skip-invalid reads the other levels)" if len(raw_levels) > 1 else ""
            raise InputError(_complaint(name, number, raw_level) + advice)
    if not levels:
        raise InputError(skipped[0] + (f" (none of the {len(skipped)} levels is valid)" if len(skipped) > 1 else ""))
    return Collection(levels, skipped)


def _raw_levels(text: str) -> Iterator[RawLevel]:
    for read in (read_slc, read_script):
        spans: list[tuple[int, int]] = []
        yield from read(text, spans)
        text = without(text, spans)
    yield from read_lines(text)


def _complaint(name: str, number: int, raw_level: RawLevel) -> str:
    line, cause = raw_level.fault or (raw_level.line, "")
    title = clean_title(raw_level.title)
    return f"{name}: level {number}{f' ({title})' if title not in ('', str(number)) else ''}, line {line}: {cause}"


def _chosen(choice: str, count: int) -> list[int]:
    numbers: set[int] = set()
    for part in re.split(r"[,\s]+", re.sub(r"\s*(?:-|\u2013|\.\.)\s*", "-", choice).strip(", ")):
        match = _RANGE.fullmatch(part)
        if not match:
            raise InputError(f"cannot read {part!r} as a choice of levels: write it as in 1-10,15,40-")
        first = int(match[1])
        last = int(match[3] or count) if match[2] else first
        if not 1 <= first <= last <= count:
            raise InputError(f"cannot choose level {part}: the file's levels run from 1 to {count}")
        numbers.update(range(first, last + 1))
    return sorted(numbers)
