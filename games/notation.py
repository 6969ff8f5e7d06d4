"""Reads boards as people paste them: one line, a drawn grid or a JSON list."""

import re

START_WORDS = ("start", "-", "")
REFUSALS = (ValueError, LookupError, OverflowError)
"""A game's own `parse` may leave the refusing to int(), an array or a dictionary."""
_MARKS = {"x": 1, "1": 1, "o": 2, "2": 2, ".": 0, "_": 0, "-": 0, "·": 0, "0": 0}
_FRAME = re.compile(r"[\s|/,;\[\]]")
_RULE = re.compile(r"[\s|+=\u2500-\u257f-]*(?:[+=\u2500-\u257f]|-{8})[\s|+=\u2500-\u257f-]*|-{4,}")


def read_marks(text: str, columns: int, rows: int) -> list[int] | None:
    """The cells of a two-player board by rows, as 0 for empty, 1 for X and 2 for O; None if it is no such board."""
    text = re.sub(r"""null|none|(["'])\s*\1""", ".", text.lower()).replace('"', "").replace("'", "")
    text = re.sub(r"(?<=[\[, ])-1(?=[\], ])", "2", text.replace("│", "|"))  # lists often have -1 for O
    numbers = "".join(str(column + 1) for column in range(columns))
    lines = [line for line in text.split("\n") if _FRAME.sub("", line) != numbers]
    unruled = [line for line in lines if not _RULE.fullmatch(line)]
    for reading in (lines, unruled, [_fill_blanks(line, columns) for line in unruled if "|" in line]):
        marks = _FRAME.sub("", "".join(reading))
        if len(marks) == columns * rows and all(mark in _MARKS for mark in marks):
            return [_MARKS[mark] for mark in marks]
    return None


def _fill_blanks(line: str, columns: int) -> str:
    """A row such as `X |   | O`, whose empty cells are blank."""
    cells = line.split("|")
    return "".join(cell.strip() or "." for cell in (cells[1:-1] if len(cells) == columns + 2 else cells))


def hex_tuples(text: str) -> tuple[tuple[int, ...], ...]:
    """Reads tuples of cells that are written as words of hexadecimal digits, such as `012 456`."""
    return tuple(tuple(int(cell, 16) for cell in word) for word in text.split())


def quoted(text: str) -> str:
    """Users' text for a message: on one line, and short."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
