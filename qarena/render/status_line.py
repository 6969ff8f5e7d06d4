"""The lines above a board: whose turn it is or how the game ended, and how each player stands."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from qarena.render.answers import result_text, winners_text


class GameStatus(NamedTuple):
    game: str
    seats: Sequence[str]
    """What the players are called."""
    own_seat: int | None
    """The seat of the person who plays against the agent. None if the person moves for everybody."""
    mover: int | None
    """None once the game is over."""
    winners: Sequence[int]
    """All the seats, if the game is drawn."""
    result: str | None
    scores: Sequence[str]
    """One for each seat, or none."""
    must_pass: bool = False
    lost: bool = False
    """Whether a game for one can no longer be won."""


def status_html(status: GameStatus) -> str:
    words = f"<b>{escape(_words(status))}</b>"
    if len(status.seats) == 1:
        return f"{words}<span>{escape(status.scores[0])}</span>"
    shown = [status.mover] if status.mover is not None else status.winners if len(status.winners) == 1 else []
    return "".join(_piece(status, seat) for seat in shown) + words


def players_html(status: GameStatus) -> str:
    """Two players who have no score need no more than the status line."""
    if len(status.seats) == 1 or (len(status.seats) == 2 and not status.scores):
        return ""
    return "".join(
        f"<li>{_piece(status, seat)}{escape(name)}{' (you)' * (seat == status.own_seat)} <b>{escape(score)}</b></li>"
        for seat, (name, score) in enumerate(zip(status.seats, status.scores or [""] * len(status.seats), strict=False))
    )


def _piece(status: GameStatus, seat: int) -> str:
    return f'<i data-game="{escape(status.game)}" data-seat="{seat}"></i>'


def _words(status: GameStatus) -> str:
    seats, own, mover, winners = status.seats, status.own_seat, status.mover, status.winners
    if len(seats) == 1:
        going_on = "A dead end: this can no longer be solved." if status.lost else "Your move"
        return result_text(status.result) if mover is None else going_on
    if mover is not None:
        if own is None:
            return f"{seats[mover]} {'must pass' if status.must_pass else 'to move'}"
        if mover != own:
            return f"The agent's move ({seats[mover]})"
        return f"{'You must pass' if status.must_pass else 'Your move'} ({seats[mover]})"
    told = own is not None and len(winners) < len(seats)
    verdict = "" if not told else "You lost. " if own not in winners else "You won! " * (len(winners) == 1)
    return verdict + winners_text(seats, winners)
