"""Which of the notes between boards is a title, and whether it names the board above it or the one below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from qarena.games.sokoban.raw_level import MAX_TITLE, RawLevel

_TITLE = re.compile(r"[\s;]*+title\s*+:(.*)", re.IGNORECASE)
_NOT_A_HEADING = re.compile(
    r"::|```|(?!level\b)[a-z][\w -]{0,30}:(\s|$)|(best |my )?(solution|snapshot|saved? ?game)\b|sep=|:?$"
    r"|[\d()\[\]*]*+[lurd][lurd\d()\[\]*]*+$|[\W_]++$|(var|let|const) ",
    re.IGNORECASE,
)


@dataclass(slots=True)
class _Title:
    text: str
    first: int
    last: int
    """The lines of the paragraph that it stands in."""


@dataclass(slots=True)
class Notes:
    """The little that must be kept of the text between two boards."""

    LONGEST_PARAGRAPH = 20

    after: int = -1
    """The last line of the board above."""
    before: int = -1
    """The first line of the board below."""
    stated: tuple[_Title, ...] = ()
    """The first and the last `Title:` line."""
    headings: tuple[_Title, ...] = ()
    """The first and the last line that could be a title by itself."""

    def add(self, paragraph: Sequence[tuple[int, str]]) -> None:
        first, last = paragraph[0][0], paragraph[-1][0]
        for _, line in paragraph:
            if stated := _TITLE.match(line):
                self.stated = (*self.stated[:1], _Title(stated[1][:MAX_TITLE], first, last))
        lines = [line[:MAX_TITLE].strip().strip(";,").strip() for _, line in paragraph]
        plain = [line for line in lines if not _NOT_A_HEADING.match(line)]
        if plain and len(plain) <= 2 and (len(lines) <= 2 or plain[0] == lines[0]):
            heading = plain[-1][1:-1] if plain[-1][0] == plain[-1][-1] in "'\"" else plain[-1]
            self.headings = (*self.headings[:1], _Title(heading, first, last))

    def close(self, line: int) -> None:
        self.before = line

    def names_above(self, title: _Title, otherwise: bool) -> bool:
        """A paragraph that touches just one of the two boards belongs to it."""
        if self.after < 0 or self.before < 0:
            return self.before < 0
        touches_above, touches_below = title.first == self.after + 1, title.last == self.before - 1
        return touches_above if touches_above != touches_below else otherwise


def give_titles(raw_levels: Sequence[RawLevel], gaps: Sequence[Notes]) -> None:
    """`gaps` are the notes before each board, and after the last."""
    stated_below = bool(gaps[-1].stated)
    headings_below = bool(gaps[-1].headings) and not gaps[0].headings
    for raw_level, above, below in zip(raw_levels, gaps, gaps[1:], strict=False):
        stated, heading = _over(above, above.stated, stated_below), _over(above, above.headings, headings_below)
        if stated and heading and above is gaps[0] and heading.first > stated.last:
            stated = None  # the collection's title
        title = _under(below, below.stated, stated_below) or stated or heading
        title = title or _under(below, below.headings, headings_below)
        raw_level.title = title.text if title else ""


def _over(notes: Notes, titles: tuple[_Title, ...], usually_below: bool) -> _Title | None:
    return titles[-1] if titles and not notes.names_above(titles[-1], usually_below) else None


def _under(notes: Notes, titles: tuple[_Title, ...], usually_below: bool) -> _Title | None:
    return titles[0] if titles and notes.names_above(titles[0], usually_below) else None
