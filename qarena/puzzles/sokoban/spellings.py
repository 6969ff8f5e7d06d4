"""The spellings of a row: other characters for floor, letters for pieces, run lengths, and `|` between rows."""

import re

from qarena.puzzles.sokoban.level import MAX_SIDE, BoardError, too_large

BLANKS = "\u00a0\u2002\u2007\u202f\u3000"
"""What web pages and editors put in place of a space."""

_TO_XSB = str.maketrans("-_pPbB" + BLANKS, "  @+$*" + " " * len(BLANKS), "\u200b")
_COUNTED = re.compile(r"[0-9()]")
_TOKEN = re.compile(r"([0-9]*)([^0-9]?)")
_MAX_CELLS = 2 * MAX_SIDE * (MAX_SIDE + 1)  # This leaves room for indents and trailing floor.


def xsb_rows(line: str) -> list[str]:
    """The one or more rows that a line stands for, in XSB's own characters. Other characters pass through."""
    line = line.rstrip()
    if len(line) > _MAX_CELLS:
        raise too_large()
    line = line.translate(_TO_XSB)
    if _COUNTED.search(line):
        line = expand_run_lengths(line)
    return line.removesuffix("|").split("|")


def expand_run_lengths(line: str) -> str:
    """Spells out run lengths: `3#2(-2(#$))` is `###-#$#$-#$#$`. Sizes are checked before anything is built."""
    text = ""
    opened: list[tuple[str, int]] = []  # Each open group has the text before it, and its count.
    held = 0
    for digits, symbol in _TOKEN.findall(line):
        count = int(digits[:9] or 1)
        if digits and (count == 0 or symbol in ("", ")")):
            raise BoardError(f"the run length {digits[:9]} repeats nothing")
        if symbol == "(":
            opened.append((text, count))
            held, text = held + len(text), ""
            continue
        if symbol == ")":
            if not opened:
                raise BoardError("a ')' closes no group")
            symbol, (text, count) = text, opened.pop()
            held -= len(text)
        if held + len(text) + count * len(symbol) > _MAX_CELLS:
            raise too_large()
        text += count * symbol
    if opened:
        raise BoardError("a '(' opens a group that is never closed")
    return text
