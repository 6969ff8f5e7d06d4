"""Keeps the games with hidden cards on the server. A page gets a random ticket for each moment, and nothing more."""

import secrets
from typing import NamedTuple

from cachetools import LRUCache

from qarena.core.errors import InputError
from qarena.web.board_game import Moment

_PREFIX = "hidden-"
_KEPT_MOMENTS = 50_000


class Sealed(NamedTuple):
    game: str
    moment: Moment
    seat: int
    """Whose cards are shown. It is fixed at the deal, so that nobody can change seats for a look."""


class SealedMoments:
    """Call it from one event loop."""

    def __init__(self) -> None:
        self._kept: LRUCache[str, Sealed] = LRUCache(_KEPT_MOMENTS)

    def seal(self, sealed: Sealed) -> str:
        self._kept[ticket := _PREFIX + secrets.token_hex(12)] = sealed
        return ticket

    def open(self, game: str, ticket: str) -> Sealed | None:
        """None if the text is no ticket, but a position as somebody typed it."""
        if not ticket.startswith(_PREFIX):
            return None
        if (sealed := self._kept.get(ticket)) is None or sealed.game != game:
            raise InputError("the server no longer has this deal: begin a new game")
        return sealed
