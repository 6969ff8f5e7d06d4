"""What the readers of each form hand on: a board as it was found, with the lines that it came from."""

from dataclasses import dataclass, field

from qarena.puzzles.sokoban.level import MAX_SIDE, BoardError, Level
from qarena.puzzles.sokoban.spellings import xsb_rows

MAX_TITLE = 200
_MAX_LINES = 2 * MAX_SIDE  # This leaves room for empty rows around the largest board.


@dataclass(slots=True)
class RawLevel:
    line: int
    """Where it begins in its file, from 1."""
    title: str = ""
    texts: list[tuple[int, str]] = field(default_factory=list)
    """Lines and their numbers, in any spelling that `xsb_rows` reads."""
    fault: tuple[int, str] | None = None
    """The line and the cause, once something is known to be wrong."""

    def add(self, line: int, text: str) -> None:
        if len(self.texts) < _MAX_LINES:
            self.texts.append((line, text))
        else:
            self.fail(line, f"the board has more than the limit of {MAX_SIDE} rows")

    def fail(self, line: int, cause: str) -> None:
        self.fault = self.fault or (line, cause)

    def level(self, number: int) -> Level | None:
        """The level, or None with `fault` set."""
        spelled = RawLevel(self.line, fault=self.fault)
        for line, text in self.texts:
            if spelled.fault:
                break
            try:
                for row in xsb_rows(text):
                    spelled.add(line, row)
            except BoardError as error:
                spelled.fail(line, str(error))
        if not spelled.fault:
            try:
                return Level(number, clean_title(self.title) or str(number), tuple(row for _, row in spelled.texts))
            except BoardError as error:
                spelled.fail(spelled.texts[error.row][0] if spelled.texts else self.line, str(error))
        self.fault = spelled.fault
        return None


def clean_title(title: str) -> str:
    """One short line with nothing in it that a terminal would obey."""
    title = title[:MAX_TITLE]
    if not title.isprintable():
        title = "".join(letter if letter.isprintable() else " " for letter in title)
    return " ".join(title.split())


class LineCounter:
    """Turns rising places in a text into line numbers."""

    def __init__(self, text: str) -> None:
        self._text, self._place, self._line = text, 0, 1

    def at(self, place: int) -> int:
        self._line += self._text.count("\n", self._place, place)
        self._place = place
        return self._line


def without(text: str, spans: list[tuple[int, int]]) -> str:
    """`text` with only the line ends of those spans, so that another reader can have the rest."""
    pieces, place = [], 0
    for start, end in spans:
        pieces += [text[place:start], "\n" * text.count("\n", start, end)]
        place = end
    return "".join([*pieces, text[place:]])
