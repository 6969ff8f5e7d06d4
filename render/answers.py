"""Draws an answer as HTML: the board with the value of each move on it, and the moves from best to worst."""

from html import escape
from typing import NamedTuple

from qarena.render.boards import Cell, Grid, board_html

RESULTS = {
    "first": "The first player has won.",
    "second": "The second player has won.",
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


class AnswerView(NamedTuple):
    game: str
    solo: bool
    grid: Grid
    moves: list[MoveView]
    """They are sorted from best to worst. There are none if the game is over."""
    result: str | None = None


def show_value(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0.0:+.2f}"


def answer_html(answer: AnswerView, *, playable: bool = False) -> str:
    """With `playable`, each move is a button that names it in `data-move`."""
    marks = {
        move.cell: _move_tag(move, f"qa-mark {_tone(answer, move)}", f"<i>{_figure(answer, move)}</i>", playable)
        for move in reversed(answer.moves)  # If two moves fill one cell, the better one is drawn.
        if move.cell
    }
    result = f'<p class="qa-result">{escape(RESULTS.get(str(answer.result), str(answer.result)))}</p>'
    beside = _move_table(answer, playable) if answer.moves else result
    return f'<div class="qa-answer">{board_html(answer.game, answer.grid, marks)}{beside}</div>'


def _move_table(answer: AnswerView, playable: bool) -> str:
    moves = answer.moves
    counted, rewarded = moves[0].visits is not None, answer.solo and any(move.reward > 0 for move in moves)
    scale = [move.q for move in moves if not move.dead_end] + ([] if answer.solo else [-1, 1])
    low, high = min(scale, default=0), max(scale, default=0)
    rows = []
    for move in moves:
        share = 0 if move.q < low else (move.q - low) / (high - low) if high > low else 1
        cells = [
            _move_tag(move, "qa-move", escape(move.action), playable),
            f'<span class="qa-bar" style="--share:{share:.3f}"></span>',
            _figure(answer, move),
            *[f"{move.reward:,g}"] * rewarded,
            *[f"{move.visits or 0:,}"] * counted,
        ]
        rows.append(f'<tr class="{_tone(answer, move)}"><td>{"</td><td>".join(cells)}</td></tr>')
    titles = "</th><th>".join(["move", "", "value", *["reward"] * rewarded, *["visits"] * counted])
    return f'<div class="qa-moves"><table><tr><th>{titles}</th></tr>{"".join(rows)}</table></div>'


def _figure(answer: AnswerView, move: MoveView) -> str:
    if move.dead_end:
        return "lost"
    return f"{move.q:,.0f}" if answer.solo and move.q == round(move.q) else show_value(move.q)


def _tone(answer: AnswerView, move: MoveView) -> str:
    even = not move.dead_end if answer.solo else abs(move.q) < _EVEN
    tone = "qa-even" if even else "qa-good" if move.q > 0 else "qa-bad"
    return f"{tone} qa-best" if move is answer.moves[0] else tone


def _move_tag(move: MoveView, classes: str, content: str, playable: bool) -> str:
    action = escape(move.action)
    if playable:
        return f'<button class="{classes}" data-move="{action}" aria-label="Play {action}">{content}</button>'
    return f'<b class="{classes}" title="{action}">{content}</b>'
