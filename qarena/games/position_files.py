"""Reads the positions in a query file: one a line, in a column of a table, or one board drawn over several lines."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.rules import Rules

_LINE = re.compile(r"^.*$", re.MULTILINE)
_SEPARATORS = "\t;, "
_HEADING = re.compile(r'"?positions?"?', re.IGNORECASE)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])[^|]*[A-Za-z][^|]*|sep=.")
"""A comment has a letter, unlike a row of walls, and is not a spreadsheet's error such as #N/A or #VALUE!."""


class _PositionColumn(NamedTuple):
    separator: str
    number: int
    columns: int


def read_positions(rules: Rules, text: str, file: str) -> Iterator[str]:
    """Yields each position as soon as its line has been checked. `file` is for messages."""
    column, found = None, False
    for number, match in enumerate(_LINE.finditer(text), 1):
        line = match[0].rstrip()  # The indent of a level's row is part of it.
        if not line.strip(_SEPARATORS):
            continue
        try:
            position = _in_column(rules, line, column) if column else _without_label(rules, line)
        except InputError as error:
            if not found and _is_position(rules, text.strip("\n")):
                yield text.strip("\n")
                return
            if _COMMENT.fullmatch(line.strip()) or _HEADING.fullmatch(line.strip()):
                continue
            heading = _position_column(line)
            if heading is None or (found and heading != column):  # Tables that were concatenated repeat their heading.
                raise InputError(f"{file}, line {number}: {error}") from None
            column = heading
        else:
            found = True
            yield position


def _position_column(line: str) -> _PositionColumn | None:
    """Finds the column of positions, if the line is the heading of a table."""
    for separator in _SEPARATORS:
        for number, name in enumerate(names := _fields(line, separator)):
            if _HEADING.fullmatch(name):
                return _PositionColumn(separator, number, len(names))
    return None


def _in_column(rules: Rules, line: str, column: _PositionColumn) -> str:
    fields = _fields(line, column.separator)
    if any(fields[column.columns :]):
        raise InputError(f"it has more fields than the heading: put a position with {column.separator!r} in quotes")
    if column.number >= len(fields) or fields[column.number] in ("", "-"):
        raise InputError("its column of positions is empty")
    position = fields[column.number].removeprefix("'")  # An apostrophe marks a spreadsheet's cell as text.
    rules.parse(position)
    return position


def _without_label(rules: Rules, line: str) -> str:
    """Returns the line, or else its first field if the rest cannot be a mistyped part of the position."""
    try:
        rules.parse(line)
        return line
    except InputError:
        start = rules.game.show(rules.start(seeded(0)))
        for separator in _SEPARATORS:
            first = _fields(line, separator)[0]
            if (separator not in start or line.startswith('"')) and _is_whole_board(rules, first):
                return first
        raise


def _is_whole_board(rules: Rules, text: str) -> bool:
    """In a notation that lists moves, what follows may be a move. There, only the game can tell a label."""
    if len(text) < 2 or not _is_position(rules, text):  # A lone dash means the start, but here it is a cell.
        return False
    state = rules.parse(text)
    return not any(rules.game.append_move(text, state, action) for action in rules.legal(state))


def _is_position(rules: Rules, text: str) -> bool:
    with suppress(InputError):
        rules.parse(text)
        return True
    return False


def _fields(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):  # A field can pass the module's limit of size.
        return [field.rstrip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return [line]
