"""Reads boards as people paste them: one line, a drawn grid or a JSON list."""

import re

START_WORDS = ("start", "-", "")
REFUSALS = (ValueError, LookupError, OverflowError)
"""A game's own `parse` may let int(), an array or a dictionary raise the error for bad text."""
_MARKS = {"x": 1, "1": 1, "o": 2, "2": 2, ".": 0, "_": 0, "-": 0, "·": 0, "0": 0}
_FRAME = re.compile(r"[\s|/,;\[\]]")
_FLOAT = re.compile(r"-?[0-9]{1,9}\.[0-9]{0,20}(?:e\+[0-9]{2})?")
_RULE = re.compile(r"[\s|+=\u2500-\u257f-]*(?:[+=\u2500-\u257f]|-{8})[\s|+=\u2500-\u257f-]*|-{4,}")


def read_marks(text: str, columns: int, rows: int) -> list[int] | None:
    """The cells of a two-player board by rows, as 0 for empty, 1 for X and 2 for O; None if it is no such board."""
    text = re.sub(r"""null|none|(["'])\s*\1""", ".", bare_board(text).lower()).replace('"', "").replace("'", "")
    text = re.sub(r"(?<![^\s\[,;])-1(?=[\].,;\s]|$)", "2", text)  # Lists often have -1 for O.
    numbers = "".join(str(column + 1) for column in range(columns))
    lines = [line for line in text.split("\n") if _FRAME.sub("", line) != numbers]
    unruled = [line for line in lines if not _RULE.fullmatch(line)]
    words = [word for word in _FRAME.split(" ".join(unruled)) if word]
    floats = list(map(without_decimals, words)) if all(map(_FLOAT.fullmatch, words)) else []
    for reading in (floats, lines, unruled, separated_cells("\n".join(unruled), columns)):
        marks = _FRAME.sub("", "".join(reading))
        if len(marks) == columns * rows and all(mark in _MARKS for mark in marks):
            return [_MARKS[mark] for mark in marks]
    return None


def listed_marks(text: str, cells: int) -> list[int] | None:
    """Reads a row of the UCI data sets, like `x,o,b,...,positive`, in which b is blank and the last field a class."""
    fields = re.split(r"""[\s,;"']+""", text.lower().strip(""" \t"',;"""))
    marks, label = fields[:cells], fields[cells:]
    if len(marks) < cells or not set(marks) <= set("bxo") or len(label) > 1 or set(label) & set("bxo"):
        return None
    return list(map("bxo".index, marks))


def grid_fault(text: str, columns: int, rows: int) -> str | None:
    """What is wrong with the size of a drawn two-player board. None if the text is not such a board at all."""
    lines = [_FRAME.sub("", line) for line in re.split(r"[\n/]|\]\s*,?\s*\[", bare_board(text).lower())]
    drawn = [line for line in lines if line and not _RULE.fullmatch(line) and line != "123456789"[:columns]]
    marks = "".join(drawn)
    if len(marks) < 2 * columns or not set(marks) <= _MARKS.keys() or set(marks) <= {"1", "2"}:
        return None
    if len(drawn) == 1:
        return f"this one has {len(marks)} cells"
    if len(drawn) != rows:
        return f"this one has {len(drawn)} rows"
    return next((f"row {at} has {len(line)}" for at, line in enumerate(drawn, 1) if len(line) != columns), None)


def bare_board(text: str) -> str:
    """Takes off what NumPy and PyTorch print around an array, and turns each kind of upright line into `|`."""
    return re.sub(r"^\s*(?:array|tensor)\((\[.*\])[^\]]*\)\s*$", r"\1", re.sub("[│┃║]", "|", text), flags=re.DOTALL)


def without_decimals(word: str) -> str:
    """Writes a whole number that was printed as a float, such as `2.`, `2.0` or `2.048e+03`, as an integer."""
    return str(int(float(word))) if _FLOAT.fullmatch(word) and float(word).is_integer() else word


def separated_cells(text: str, columns: int) -> list[str]:
    """The cells of rows such as `X |   | O` or `2,,,4`, with a dot for each blank one. Other lines are passed over."""
    cells = []
    for line in re.split(r"[\n/]", text):
        row = line.split(max("|,;\t", key=line.count))
        if len(row) > 1 and not _RULE.fullmatch(line):
            row = row[1:-1] if len(row) == columns + 2 and not (row[0] + row[-1]).strip() else row
            if len(row) != columns:
                return []
            cells += [cell.strip().strip("_") or "." for cell in row]
    return cells


def hex_tuples(text: str) -> tuple[tuple[int, ...], ...]:
    """Reads tuples of cells that are written as words of hexadecimal digits, such as `012 456`."""
    return tuple(tuple(int(cell, 16) for cell in word) for word in text.split())


def quoted(text: str) -> str:
    """Shortens a user's text for a message, and puts it on one line."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
