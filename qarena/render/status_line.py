"""The line above a board: whose turn it is, or how the game ended."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from qarena.render.answers import RESULTS


class GameStatus(NamedTuple):
    game: str
    seats: Sequence[str]
    """What the players are called."""
    own_seat: int | None
    """The seat of the person who plays against the agent. None if the person moves for everybody."""
    mover: int | None
    """None once the game is over."""
    winner: int | None
    result: str | None
    score: str


def status_html(status: GameStatus) -> str:
    seat = status.winner if status.mover is None else status.mover
    piece = f'<i data-game="{escape(status.game)}" data-seat="{seat}"></i>'
    shown = piece if seat is not None and len(status.seats) > 1 else ""
    return f"{shown}<b>{escape(_words(status))}</b><span>{escape(status.score)}</span>"


def _words(status: GameStatus) -> str:
    seats, own, mover, winner = status.seats, status.own_seat, status.mover, status.winner
    if mover is not None:
        if len(seats) == 1:
            return "Your move"
        if own is None:
            return f"{seats[mover]} to move"
        return f"Your move ({seats[mover]})" if mover == own else f"The agent's move ({seats[mover]})"
    if winner is None:
        return RESULTS.get(str(status.result), str(status.result))
    verdict = "" if own is None else "You won! " if winner == own else "You lost. "
    return f"{verdict}{seats[winner]} wins."
