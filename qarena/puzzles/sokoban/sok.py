"""The forms that go line by line: XSB, SOK, Boxoban and CSV. Boards stand among notes, titles and solutions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.sokoban.matrices import add_numbers, csv_cells
from qarena.puzzles.sokoban.raw_level import LineCounter, RawLevel
from qarena.puzzles.sokoban.spellings import BLANKS
from qarena.puzzles.sokoban.titles import Notes, give_titles

_FLOOR = rf" \t_\-\u200b{BLANKS}"
_LINE = re.compile(r"^[^\S\n]*+[^\n]++", re.MULTILINE)
_EMPTY = re.compile(r"""[\s,;"\u200b]*+""")
_ROW = re.compile(rf"[{_FLOOR}#@+$*.pPbB0-9()|]++")
_NO_WALL_ROW = re.compile(rf"[{_FLOOR}0-9]*+[*B](?:[{_FLOOR}@+$*.pPbB0-9]*[*B])?[{_FLOOR}]*+")
_FLOOR_ROW = re.compile(rf"[{_FLOOR}]++")
_NUMBERING = re.compile(r"\s*+#++\s*+\d++(?:[a-z]|(?>(?:[-.]\d++)*))[\s.)]*+")
_WORD = re.compile(r"(?![pPbB]{3})([^\W\d_])(?!\1\1)[^\W\d_]{2}")
_PLAYER = re.compile(r"[@+pP]")
_COMMENT_BLOCK = re.compile(
    r"^[ \t]*+comments?+:[ \t]*+\n((?>(?:(?![ \t]*+(?:comment|title))[^\n]*+\n){1,1000}))"
    r"(?=[ \t]*+comments?+[-_ ]?end)",
    re.MULTILINE | re.IGNORECASE,
)
_SOLUTION_WIDTH = 70


class _Kind(Enum):
    NOTE = auto()
    XSB = auto()
    CSV = auto()


@dataclass
class _Paragraph:
    """Lines of one kind with nothing between them."""

    kind: _Kind
    raw_level: RawLevel
    last: int
    notes: list[tuple[int, str]] = field(default_factory=list)


def read_lines(text: str) -> Iterator[RawLevel]:
    """The boards in `text`. Their titles are set by the time the last has been taken."""
    raw_levels: list[RawLevel] = []
    gaps = [Notes()]
    for block in _blocks(_lines(text)):
        boards = _boards(block)
        for raw_level in boards:
            gaps[-1].before = raw_level.line
            raw_levels.append(raw_level)
            gaps.append(Notes(after=block.last))
            yield raw_level
        if not boards:
            gaps[-1].add(block.notes)
    give_titles(raw_levels, gaps)


def write_level(level: Level, solution: str | None = None) -> str:
    """The level in XSB, which with a solution is SOK. It ends with an empty line."""
    lines = [f"; {level.number}", "", *(row or "-" for row in level.rows)]  # An empty row would end the board.
    if level.title != str(level.number):
        lines.append(f"Title: {level.title}")
    if solution:
        starts = range(0, len(solution), _SOLUTION_WIDTH)
        lines += ["", "Solution", *(solution[start : start + _SOLUTION_WIDTH] for start in starts)]
    return "\n".join(lines) + "\n\n"


def _lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line that is not empty, with its number, and whether it directly follows the one before."""
    text = _COMMENT_BLOCK.sub(lambda block: "Comment:\n" + ":\n" * block[1].count("\n"), text)
    spacing = 2 if "|" not in text and not re.search(r"[^\n]\n[^\n]", text) else 1  # Line ends may have been doubled.
    lines, previous = LineCounter(text), 0
    for match in _LINE.finditer(text):
        if not _EMPTY.fullmatch(match[0]):
            number = lines.at(match.start())
            yield number, match[0], number - previous <= spacing
            previous = number


def _blocks(lines: Iterable[tuple[int, str, bool]]) -> Iterator[_Paragraph]:
    block = None
    for number, line, adjoins in lines:
        row = _as_row(line)
        if row is None and block and adjoins and block.kind is _Kind.XSB and _FLOOR_ROW.fullmatch(line):
            row = line
        cells = csv_cells(line) if row is None else None
        kind = _Kind.XSB if row is not None else _Kind.CSV if cells else _Kind.NOTE
        if not (block and adjoins and block.kind is kind):
            if block:
                yield block
            block = _Paragraph(kind, RawLevel(number), number)
        block.last = number
        if cells:
            add_numbers(block.raw_level, number, cells)
        else:
            block.raw_level.add(number, row or line)
        block.notes[Notes.LONGEST_PARAGRAPH :] = [(number, line)]
    if block:
        yield block


def _as_row(line: str) -> str | None:
    """The line if it is a row of a board, or looks like a damaged one: that must be refused, not taken for a note."""
    if "#" not in line:
        return line if _NO_WALL_ROW.fullmatch(line[:1000]) else None
    row = line.partition(";")[0]
    if "#" in row and _ROW.fullmatch(row):
        return None if _NUMBERING.fullmatch(row) else row
    inside = line.strip().strip("-_")
    return line if inside[0] == inside[-1] == "#" and not _WORD.search(inside) else None


def _boards(block: _Paragraph) -> list[RawLevel]:
    raw_level = block.raw_level
    if block.kind is _Kind.NOTE:
        return _other_dialect(raw_level)
    if block.kind is _Kind.CSV:
        return [raw_level] if block.last > raw_level.line else []
    cells = "".join(text for _, text in raw_level.texts)
    if "#" not in cells:
        return [raw_level] if _PLAYER.search(cells) else []
    if block.last == raw_level.line and not re.search(r"[@+$*.pPbB|(]|\d{4}", cells):  # It is a rule drawn with #.
        return []
    return _split(raw_level) if len(_PLAYER.findall(cells, 0, 100_000)) > 1 and not raw_level.fault else [raw_level]


def _split(raw_level: RawLevel) -> list[RawLevel]:
    """Parts boards that are only a line of dashes apart, or that take one line each."""
    parts = [RawLevel(raw_level.line)]
    for line, text in raw_level.texts:
        if _FLOOR_ROW.fullmatch(text):
            parts.append(RawLevel(line + 1))
        elif "|" in text and _PLAYER.search(text):
            parts += [RawLevel(line, texts=[(line, text)]), RawLevel(line + 1)]
        else:
            parts[-1].add(line, text)
    parts = [part for part in parts if part.texts]
    return parts if all(any(_PLAYER.search(text) for _, text in part.texts) for part in parts) else [raw_level]


def _other_dialect(paragraph: RawLevel) -> list[RawLevel]:
    """Finds a board among notes that has some other character for its walls, so that it is not passed over."""
    run: list[tuple[int, str]] = []
    for line, text in [*paragraph.texts, (0, "")]:
        row = text.strip()
        is_row = len(row) > 2 and row[0] == row[-1] and row[0] not in ";:"
        if run and is_row and row[0] == run[0][1][0]:
            run.append((line, row))
            continue
        if _looks_drawn([row for _, row in run]):
            cause = f"{run[0][1][0]!r} is not a wall: this is another dialect. Draw boards with # @ + $ * . and spaces"
            return [RawLevel(run[0][0], fault=(run[0][0], cause))]
        run = [(line, row)] if is_row else []
    return []


def _looks_drawn(rows: list[str]) -> bool:
    if len(rows) < 3 or len(set(rows[0] + rows[-1]) - {" ", "0"}) > 1:
        return False
    symbols = set("".join(rows)) - {" ", rows[0][0]}
    return 2 <= len(symbols) <= 7 and not any(re.search(r"[A-Za-z][a-z]{3}", row.replace(row[0], " ")) for row in rows)
