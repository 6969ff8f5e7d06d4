"""Which of the notes between boards is a title, and whether it names the board above it or the one below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from qarena.puzzles.sokoban.raw_level import MAX_TITLE, RawLevel

_TITLE = re.compile(r"[\s;]*+title\s*+:(.*)", re.IGNORECASE)
_NOT_A_HEADING = re.compile(
    r"::|```|(?!level\b|[a-z]+ \d+:\s+\S)[a-z][\w -]{0,30}:(\s|$)|(best |my )?(solution|snapshot|saved? ?game)\b"
    r"|(?-i:COMMENT|AUTHOR|DATE)\b|[a-z]+=?( \d+){3}|sep=|:?$"
    r"|[\d()\[\]*]*+[lurd][lurd\d()\[\]*]*+$|[\W_]++$|(var|let|const) ",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r".*\b(title|authors?|by|comments?|notes?|date|solutions?|snapshot|saved? ?game|moves|pushes|time|collection|set"
    r"|copyright|licen[cs]e|e-?mail|home ?page|https?|url|source|description|difficulty|version|size|legend)\b",
    re.IGNORECASE,
)
"""What stands before the colon of a line that says something about a level, and is not its name."""
_NUMBERED = re.compile(r"(level|puzzle|stage|screen|room|maze|no\.?)\s*+#?\d|#?\d++[a-z]?$", re.IGNORECASE)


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
        headings = [line for line in lines if not _NOT_A_HEADING.match(line)]
        if name := _name_with_colon(paragraph):
            lines[-1], headings = name, [*(line for line in headings if line != lines[-1]), name]
        if len(headings) > 2 or (len(lines) > 2 and headings[:1] != lines[:1]):  # Among notes it needs a number.
            headings = list(filter(_NUMBERED.match, headings))
        if headings:
            heading = headings[-1][1:-1] if headings[-1][0] == headings[-1][-1] in "'\"" else headings[-1]
            self.headings = (*self.headings[:1], _Title(heading, first, last))

    def names_above(self, title: _Title, otherwise: bool) -> bool:
        """A paragraph that touches just one of the two boards belongs to it."""
        if self.after < 0 or self.before < 0:
            return self.before < 0
        touches_above, touches_below = title.first == self.after + 1, title.last == self.before - 1
        return touches_above if touches_above != touches_below else otherwise


def _name_with_colon(paragraph: Sequence[tuple[int, str]]) -> str | None:
    """The name in a paragraph that ends like `Warm-up:`, or is a lone comment like `; Warm-up: two boxes`."""
    line = paragraph[-1][1][:MAX_TITLE].strip()
    head, colon, rest = line.lstrip("; \t").partition(":")
    if not (colon and head[:1].isalnum()) or _FIELD.match(head):
        return None
    if not rest:
        return head.strip()
    return head + colon + rest if len(paragraph) == 1 and line.startswith(";") else None


def give_titles(raw_levels: Sequence[RawLevel], gaps: Sequence[Notes]) -> None:
    """`gaps` are the notes before each board, and after the last."""
    stated_below = bool(gaps[-1].stated)
    headings_below = bool(gaps[-1].headings) and not gaps[0].headings
    # If the last board has a note below it, the first heading may name the collection. Then it is unlike the second.
    forms = {re.sub(r"\d+", "0", gap.headings[-1].text) if gap.headings else None for gap in gaps[:2]}
    headings_above = bool(gaps[0].headings) and (not gaps[-1].headings or len(forms) == 1)
    for raw_level, above, below in zip(raw_levels, gaps, gaps[1:], strict=False):
        stated, heading = _over(above, above.stated, stated_below), _over(above, above.headings, headings_below)
        if stated and heading and above is gaps[0] and heading.first > stated.last:
            stated = None  # It is the collection's title.
        if not heading and headings_above and above.headings and _placed_alike(above, gaps[0]):
            heading = above.headings[-1]  # It touches the board above, as where files were joined.
        title = _under(below, below.stated, stated_below) or stated or heading
        title = title or _under(below, below.headings, headings_below)
        raw_level.title = title.text if title else ""


def _placed_alike(notes: Notes, other: Notes) -> bool:
    """Whether the last headings of both stand equally far above their boards."""
    return notes.before - notes.headings[-1].last == other.before - other.headings[-1].last


def _over(notes: Notes, titles: tuple[_Title, ...], usually_below: bool) -> _Title | None:
    return titles[-1] if titles and not notes.names_above(titles[-1], usually_below) else None


def _under(notes: Notes, titles: tuple[_Title, ...], usually_below: bool) -> _Title | None:
    return titles[0] if titles and notes.names_above(titles[0], usually_below) else None
