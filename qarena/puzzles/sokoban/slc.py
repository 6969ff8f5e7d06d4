"""SLC, the XML form. Nothing is fetched and no entity is expanded."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from qarena.puzzles.sokoban.raw_level import LineCounter, RawLevel

_DOCUMENT = re.compile(
    r"^[ \t]*+(<(?:\?xml|!DOCTYPE\s+SokobanLevels|SokobanLevels|LevelCollection|Level\b).*?(?:</SokobanLevels\s*>|\Z))",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_CHUNK = 1 << 16


def read_slc(text: str, spans: list[tuple[int, int]]) -> Iterator[RawLevel]:
    """The levels of each XML document in `text`. Adds to `spans` the parts of the text that it has read."""
    lines = LineCounter(text)
    for document in _DOCUMENT.finditer(text) if "<" in text else ():
        spans.append(document.span(1))
        yield from _Document(lines.at(document.start(1))).read(document[1])


class _Document:
    def __init__(self, first_line: int) -> None:
        self._lines_before = first_line - 1
        self._finished: list[RawLevel] = []
        self._level: RawLevel | None = None
        self._row: list[str] | None = None
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._open, self._close
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = self._refuse_entity
        parser.SkippedEntityHandler = self._skip_entity

    def read(self, document: str) -> Iterator[RawLevel]:
        try:
            for start in range(0, len(document), _CHUNK):
                self._parser.Parse(document[start : start + _CHUNK], start + _CHUNK >= len(document))
                yield from self._finished
                self._finished.clear()
        except expat.ExpatError as error:
            cause = str(error).partition(": line")[0]
            yield from self._finished
            yield RawLevel(self._line, fault=(self._line, f"the XML cannot be read from here on: {cause}"))

    @property
    def _line(self) -> int:
        return self._lines_before + self._parser.CurrentLineNumber

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        tag = _local(name)
        if self._row is not None or (tag == "level" and self._level) or (tag == "l" and not self._level):
            raise expat.ExpatError(f"<{name[:20]}> is out of place")
        if tag == "level":
            self._level = RawLevel(self._line, {key.lower(): value for key, value in attributes.items()}.get("id", ""))
        elif tag == "l":
            self._row = []

    def _text(self, text: str) -> None:
        if self._row is not None:
            self._row.append(text)

    def _close(self, name: str) -> None:
        if self._level and self._row is not None:
            self._level.add(self._line, "".join(self._row))
            self._row = None
        elif self._level and _local(name) == "level":
            self._finished.append(self._level)
            self._level = None

    def _refuse_entity(self, *declaration: object) -> None:
        raise expat.ExpatError("it declares an entity, and those are never expanded")

    def _skip_entity(self, name: str, is_parameter: bool) -> None:
        self._text(" " if name == "nbsp" else f"&{name};")


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()
