"""Boards as matrices of numbers, in JavaScript, JSON or CSV. Scripts are scanned for brackets, never run.

0 floor    1 wall    2 goal    3 box    4 player    5 box on a goal    6 player on a goal
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from qarena.puzzles.sokoban.level import MAX_SIDE, too_large
from qarena.puzzles.sokoban.raw_level import LineCounter, RawLevel

_SYMBOLS = {"": " "} | {f"{code}{tail}": symbol for code, symbol in enumerate(" #.$@*+") for tail in ("", ".0")}
_MAX_CELLS = 2 * MAX_SIDE  # This leaves room for floor around the largest board.
_MAX_DEPTH = 100
_SMALLEST_SIDE = 3

_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_STRING = r""""(?>(?:[^"\\\n]|\\.){0,1000})"|'(?>(?:[^'\\\n]|\\.){0,1000})'"""
_IS_SCRIPT = re.compile(rf"""\[(?:\s|{_COMMENT}){{0,200}}+(?:\[\s*+["']?\d|["'][ _\-\d]*+#)""", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<row>\[[\d\s,]*+\])|(?P<skip>{_COMMENT})|["']?\b(?:title|name)["']?\s*+:\s*+(?P<title>{_STRING})"""
    rf"""|(?P<string>{_STRING})|[\[\]{{}}]""",
    re.DOTALL | re.IGNORECASE,
)
_SEPARATED = re.compile(r"""[,;\t]|\d +\d""")
# Python before 3.11.5 mishandles a possessive repeat of a group, so such repeats stand in atomic groups.
_NAMED_LIST = re.compile(r"[\s;]*+[^\W\d_]{3}[\w-]*+(?>(?: [^\W\d]++)*)[:= ]")
"""A note such as `boxorder: 1 2 3` is not a row of a matrix."""


def add_numbers(raw_level: RawLevel, line: int, cells: Sequence[str]) -> None:
    if len(cells) > _MAX_CELLS:
        raw_level.fail(line, str(too_large()))
        return
    try:
        raw_level.add(line, "".join([_SYMBOLS[cell] for cell in cells]))
    except KeyError as error:
        legend = "0 floor, 1 wall, 2 goal, 3 box, 4 player, 5 box on a goal, 6 player on a goal"
        raw_level.fail(line, f"{error.args[0][:20]!r} is not a cell: use {legend}")


def csv_cells(line: str) -> list[str] | None:
    """The cells of a line that is mostly single digits between commas, semicolons, tabs or spaces."""
    if not _SEPARATED.search(line) or _NAMED_LIST.match(line):
        return None
    cells = _cells(line, max(",;\t", key=line.count)) if line.count(",") + line.count(";") + line.count("\t") else None
    if cells is None or len(cells) < _SMALLEST_SIDE:
        cells = _cells(line, None)
    filled = [cell for cell in cells if cell]
    digits = sum(len(cell.removesuffix(".0")) == 1 and cell[0].isdigit() for cell in filled)
    is_label = len(filled) == 1 and bool(cells[0])  # A spreadsheet saves the heading 1 as "1,,,,".
    return cells if len(cells) >= _SMALLEST_SIDE and 2 * digits > len(filled) and not is_label else None


def _cells(text: str, separator: str | None) -> list[str]:
    return [cell.strip().strip("\"'") for cell in text.rstrip(",; \t\n").split(separator, _MAX_CELLS)] + (
        [""] * min(2, text.count(separator)) if separator and text.rstrip(" \n").endswith(separator) else []
    )


@dataclass
class _Bracket:
    """An open `[`. It turns out to be a row, a board, or something that holds boards."""

    start: int
    raw_level: RawLevel
    nested: bool = False
    rows: int = 0
    widest: int = 0
    strings: RawLevel = field(default_factory=lambda: RawLevel(0))

    def add_row(self, line: int, inside: str) -> None:
        cells = _cells(re.sub(_COMMENT, "", inside, flags=re.DOTALL) if "/" in inside else inside, ",")
        while cells and not cells[-1]:
            cells.pop()
        if cells and any(cell[:1].isdigit() for cell in cells):
            self.rows, self.widest = self.rows + 1, max(self.widest, len(cells))
            add_numbers(self.raw_level, line, cells)

    def board(self) -> RawLevel | None:
        """Tables too small to be a board, such as a game's list of directions, are not one."""
        if self.widest >= _SMALLEST_SIDE and self.rows >= 2:
            return self.raw_level
        texts = self.strings.texts
        if not self.nested and len(texts) >= 2 and sum(text.rstrip(" -_").endswith("#") for _, text in texts) >= 2:
            self.strings.line = self.raw_level.line
            return self.strings
        return None


def read_script(text: str, spans: list[tuple[int, int]]) -> Iterator[RawLevel]:
    """The matrices, and lists of XSB rows, in a script. Adds to `spans` the parts of the text that it has read."""
    if not _IS_SCRIPT.search(text):
        return
    lines = LineCounter(text)
    opened: list[_Bracket] = []
    title, untitled = "", None  # An object's title may stand before its board or after it.
    for token in _TOKEN.finditer(text):
        kind, line = token.lastgroup or token[0], lines.at(token.start())
        if kind == "skip" and not opened:
            spans.append(token.span())
        elif kind == "title" and untitled:
            untitled.title = _unquote(token["title"])
        elif kind == "title":
            title = _unquote(token["title"])
        elif kind in "{}":
            title, untitled = "", None
        elif kind == "[" and len(opened) < _MAX_DEPTH:
            opened.append(_Bracket(token.start(), RawLevel(line)))
        elif not opened:
            continue
        elif kind == "string":
            opened[-1].strings.add(line, _unquote(token[0]))
        elif kind == "row":
            opened[-1].nested = True
            opened[-1].add_row(line, token[0][1:-1])
        elif kind == "]" and (raw_level := _close(opened, text, token.end(), spans)):
            raw_level.title, title, untitled = title, "", raw_level
            yield raw_level
    for bracket in opened:
        if raw_level := bracket.board():
            raw_level.fail(raw_level.line, "the '[' that begins this board is never closed")
            yield raw_level


def _close(opened: list[_Bracket], text: str, end: int, spans: list[tuple[int, int]]) -> RawLevel | None:
    bracket = opened.pop()
    raw_level = bracket.board()
    if opened:
        opened[-1].nested = True
        if not raw_level and not bracket.nested:
            opened[-1].add_row(bracket.raw_level.line, text[bracket.start + 1 : end - 1])
    elif raw_level or (bracket.nested and text.find(",", bracket.start, end) >= 0):
        spans.append((bracket.start, end))
    return raw_level


def _unquote(literal: str) -> str:
    try:
        return json.loads(literal) if "\\" in literal else literal[1:-1]
    except ValueError:
        return literal[1:-1]
