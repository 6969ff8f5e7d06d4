"""Draws an answer as HTML: the board with the value of each move on it, and the moves from best to worst."""

from html import escape
from typing import NamedTuple

from qarena.render.boards import PLAIN, Cell, Grid, Look, board_html

_WINNERS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
RESULTS = {
    **{seat: f"The {seat} player has won." for seat in _WINNERS},
    "draw": "The game is drawn.",
    "over": "The game is over.",
    "solved": "The level is solved.",
    "stuck": "No push is left.",
}
_EVEN = 0.05
"""In a game that pays 1 for a win, values nearer to zero than this are not coloured."""


class MoveView(NamedTuple):
    action: str
    q: float
    visits: int | None
    reward: float
    cell: Cell | None = None
    """The cell that the move fills, if there is one."""
    dead_end: bool = False
    label: str = ""
    """What a person reads, if it is not `action`."""


class AnswerView(NamedTuple):
    game: str
    solo: bool
    grid: Grid
    moves: list[MoveView]
    """They are sorted from best to worst. There are none if the game is over."""
    result: str | None = None
    look: Look = PLAIN


def show_value(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0.0:+.2f}"


def answer_html(answer: AnswerView) -> str:
    result = f'<p class="qa-result">{escape(RESULTS.get(str(answer.result), str(answer.result)))}</p>'
    return f'<div class="qa-answer">{valued_board(answer)}{move_table(answer) if answer.moves else result}</div>'


def valued_board(answer: AnswerView) -> str:
    """Each move's value stands in the cell that the move fills."""
    marks = {
        move.cell: _mark(move, _tone(answer, move), _figure(answer, move))
        for move in reversed(answer.moves)  # If two moves fill one cell, the better one is drawn.
        if move.cell
    }
    return board_html(answer.game, answer.grid, answer.look, marks)


def unvalued_board(answer: AnswerView) -> str:
    """The cells that moves fill are marked, without their values."""
    marks = {move.cell: _mark(move, "qa-bare", "") for move in answer.moves if move.cell}
    return board_html(answer.game, answer.grid, answer.look, marks)


def move_buttons(answer: AnswerView) -> str:
    return f'<div class="qa-choices">{"".join(_move_tag(move, playable=True) for move in answer.moves)}</div>'


def move_table(answer: AnswerView, *, playable: bool = False) -> str:
    """With `playable`, each move is a button."""
    moves = answer.moves
    counted, rewarded = moves[0].visits is not None, answer.solo and any(move.reward > 0 for move in moves)
    scale = [move.q for move in moves if not move.dead_end] + ([] if answer.solo else [-1, 1])
    low, high = min(scale, default=0), max(scale, default=0)
    rows = []
    for move in moves:
        share = 0 if move.q < low else (move.q - low) / (high - low) if high > low else 1
        cells = [
            _move_tag(move, playable),
            f'<span class="qa-bar" style="--share:{share:.3f}"></span>',
            _figure(answer, move),
            *[f"{move.reward:,g}"] * rewarded,
            *[f"{move.visits or 0:,}"] * counted,
        ]
        attributes = f'class="{_tone(answer, move)}" data-move="{escape(move.action)}"'
        rows.append(f"<tr {attributes}><td>{'</td><td>'.join(cells)}</td></tr>")
    titles = "</th><th>".join(["move", "", "value", *["reward"] * rewarded, *["visits"] * counted])
    return f'<div class="qa-moves"><table><tr><th>{titles}</th></tr>{"".join(rows)}</table></div>'


def _figure(answer: AnswerView, move: MoveView) -> str:
    if move.dead_end:
        return "lost"
    counts = answer.solo or any(abs(other.q) > 1 for other in answer.moves)  # The values are points, and not results.
    return f"{move.q:,.0f}" if counts and round(move.q, 2) == round(move.q) else show_value(move.q)


def _tone(answer: AnswerView, move: MoveView) -> str:
    even = not move.dead_end if answer.solo else abs(move.q) < _EVEN
    tone = "qa-even" if even else "qa-good" if move.q > 0 else "qa-bad"
    return f"{tone} qa-best" if move is answer.moves[0] else tone


def _mark(move: MoveView, tone: str, figure: str) -> str:
    label = escape(move.label or move.action)
    return f'<b class="qa-mark {tone}" data-move="{escape(move.action)}" title="{label}"><i>{figure}</i></b>'


def _move_tag(move: MoveView, playable: bool) -> str:
    label = escape(move.label or move.action)
    if playable:
        return f'<button class="qa-move" data-move="{escape(move.action)}" aria-label="Play {label}">{label}</button>'
    return f'<b class="qa-move">{label}</b>'
