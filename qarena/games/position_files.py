"""Reads the positions in a query file: one a line, in a column of a table, or one board drawn over several lines."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games.rules import Rules

_SEPARATORS = "\t;, "
_RECORD = re.compile(r'^(?>(?:[^\n"]++|(?<![^\n\t;, ])"(?>(?:[^"]++|"")*)"(?![^\n\t;, ])|")*)', re.MULTILINE)
"""A line, or several if a field in quotes runs on."""
_HEADINGS = ("position", "positions", "board", "state", "observation", "obs", "fen", "pos", "sequence", "moves")
"""What a column of positions may be called. Of several such columns, the one that is earliest here counts."""
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])[^|]*[A-Za-z][^|]*|sep=.")
"""A comment has a letter, unlike a row of walls, and is not a spreadsheet's error such as #N/A or #VALUE!."""
_MOST_TITLE_LINES = 20
_FEWEST_CELLS = 9


class _PositionColumn(NamedTuple):
    separator: str
    number: int
    columns: int


def read_positions(rules: Rules, text: str, file: str) -> Iterator[str]:
    """Yields each position as soon as its line has been checked. `file` is for messages."""
    column, found = None, False
    titles: list[InputError] = []  # Lines before the first position are faults, unless a heading follows them.
    for number, line in _records(text):
        try:
            position = _in_column(rules, line, column) if column else _without_label(rules, line)
        except InputError as error:
            if not (found or titles) and _is_position(rules, text.strip("\n")):
                yield text.strip("\n")
                return
            if _COMMENT.fullmatch(line.strip()) or (not column and _names_cells(line)):
                continue
            heading = _position_column(line)
            if heading and (not found or heading == column):  # Tables that were concatenated repeat their heading.
                titles = titles if heading == column else []
                column = heading
            elif not heading or heading.columns > 1:
                titles.append(InputError(f"{file}, line {number}: {error}"))
            if titles and (found or len(titles) > _MOST_TITLE_LINES):
                break
        else:
            if titles:
                break
            found = True
            yield position
    if titles:
        raise titles[0]


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, each with the number of its first line."""
    number = 1
    for match in _RECORD.finditer(text):
        if match[0].strip(f'{_SEPARATORS}"\xa0'):
            yield number, match[0].rstrip()  # The indent of a level's row is part of it.
        number += 1 + match[0].count("\n")


def _position_column(line: str) -> _PositionColumn | None:
    """Finds the column of positions, if the line is the heading of a table."""
    for separator in _SEPARATORS:
        names = [name.strip().lower() for name in _fields(line, separator)]
        for heading in _HEADINGS:
            # Spaces also part the words of a title, such as "Best moves".
            if heading in (names if separator != " " or heading == "position" else names[:1]):
                return _PositionColumn(separator, names.index(heading), len(names))
    return None


def _names_cells(line: str) -> bool:
    """Whether it is the heading of a table with a column for each cell."""
    names = re.split(r'"?\s*[\t;,]\s*"?', line.strip('" '))
    return len(set(names)) == len(names) >= _FEWEST_CELLS and all(name[:1].isalpha() for name in names)


def _in_column(rules: Rules, line: str, column: _PositionColumn) -> str:
    if column.columns == 1:
        return _without_label(rules, line.removeprefix("'"))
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
