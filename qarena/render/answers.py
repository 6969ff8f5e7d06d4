"""Draws an answer as HTML: the board with the value of each move on it, and the moves from best to worst."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from qarena.render.boards import PLAIN, Cell, Grid, Look, board_html

_WINNERS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_RESULTS = {
    **{seat: f"The {seat} player has won." for seat in _WINNERS},
    "draw": "The game is drawn.",
    "over": "The game is over.",
    "solved": "The level is solved.",
    "stuck": "No move is left.",
}
_EVEN = 0.05
"""In a game that pays 1 for a win, values nearer to zero than this are not coloured."""


class MoveView(NamedTuple):
    action: str
    q: float
    """It is NaN if the move has no value."""
    visits: int | None
    reward: float
    cell: Cell | None = None
    """The cell that the move fills, if there is one."""
    dead_end: bool = False
    label: str = ""
    """What a person reads, if it is not `action`."""
    probability: float = 0.0

    @property
    def measured(self) -> bool:
        return not (self.dead_end or math.isnan(self.q))


class AnswerView(NamedTuple):
    game: str
    solo: bool
    grid: Grid
    moves: list[MoveView]
    """They are sorted from best to worst. There are none if the game is over."""
    result: str | None = None
    look: Look = PLAIN
    unit: str = ""
    """What the values count."""
    relative: bool = False
    """Whether the values only rank the moves, and are not what play will earn. Only their differences are shown."""
    valued: bool = True
    """Without values, no move is shown as better than another."""
    winners: Sequence[int] = ()
    """The seats that share the win of a game in which others have lost."""


def show_value(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0.0:+.2f}"


def winners_text(names: Sequence[str], winners: Sequence[int]) -> str:
    """`names` are those of all the seats. A game that all of them have won is drawn."""
    if len(winners) == len(names):
        return _RESULTS["draw"]
    won = [names[seat] for seat in winners]
    return f"{won[0]} wins." if len(won) == 1 else f"{_listed(won)} share the win."


def result_text(result: str | None, winners: Sequence[int] = ()) -> str:
    if len(winners) > 1:
        return f"The {_listed([_WINNERS[seat] for seat in winners])} players share the win."
    return _RESULTS.get(str(result), str(result))


def answer_html(answer: AnswerView, remark: str = "") -> str:
    result = f'<p class="qa-result">{escape(result_text(answer.result, answer.winners))}</p>'
    moves = move_table(answer) if answer.moves else result
    note = f'<p class="qa-remark">{escape(remark)}</p>' if remark else ""
    return f'<div class="qa-answer">{marked_board(answer)}{moves}{note}</div>'


def marked_board(answer: AnswerView) -> str:
    """Each move's value stands in the cell that the move fills."""
    marks = {
        move.cell: _mark(move, _tone(answer, move), move_figure(answer, move))
        for move in reversed(answer.moves)  # If two moves fill one cell, the better one is drawn.
        if move.cell
    }
    return board_html(answer.game, answer.grid, answer.look, marks)


def move_buttons(moves: Sequence[MoveView], playable: bool = True) -> str:
    return f'<div class="qa-choices">{"".join(_move_tag(move, playable) for move in moves)}</div>' if moves else ""


def move_table(answer: AnswerView, *, playable: bool = False) -> str:
    """With `playable`, each move is a button."""
    if not (answer.valued and answer.moves):
        return move_buttons(answer.moves, playable)
    scale = [move.q for move in answer.moves if move.measured] + ([] if answer.solo else [-1, 1])
    low, high = min(scale, default=0), max(scale, default=0)
    columns, rows = move_columns(answer), []
    for move, *figures in zip(answer.moves, *columns.values(), strict=True):
        share = 0 if not move.measured else (move.q - low) / (high - low) if high > low else 1
        cells = [_move_tag(move, playable), f'<span class="qa-bar" style="--share:{share:.3f}"></span>', *figures]
        attributes = f'class="{_tone(answer, move)}" data-move="{escape(move.action)}"'
        rows.append(f"<tr {attributes}><td>{'</td><td>'.join(cells)}</td></tr>")
    caption = f"<caption>{escape(unit_note(answer))}</caption>" if answer.unit else ""
    titles = "</th><th>".join(["move", "", *columns])
    return f'<div class="qa-moves"><table>{caption}<tr><th>{titles}</th></tr>{"".join(rows)}</table></div>'


def move_columns(answer: AnswerView) -> dict[str, list[str]]:
    """The figures of the moves, under their titles."""
    moves, columns = answer.moves, {}
    if not answer.valued:
        return {}
    if not answer.relative:
        columns["value"] = [move_figure(answer, move) for move in moves]
    if any(0 < move.probability < 1 for move in moves):
        columns["played"] = [f"{move.probability:.0%}" for move in moves]
    columns["behind"] = [_behind(answer, move) for move in moves]
    if any(0 < move.reward != move.q for move in moves):
        columns["reward"] = [f"{move.reward:,g}" for move in moves]
    if moves[0].visits is not None:
        columns["visits"] = [f"{move.visits or 0:,}" for move in moves]
    return columns


def unit_note(answer: AnswerView) -> str:
    return f"Unit: {answer.unit}." if answer.unit and answer.valued and answer.moves else ""


def move_figure(answer: AnswerView, move: MoveView) -> str:
    """The one figure that stands for a move on the board."""
    if not answer.valued:
        return ""
    if move.dead_end:
        return "lost"
    return _behind(answer, move) if answer.relative else _number(answer, move.q)


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _behind(answer: AnswerView, move: MoveView) -> str:
    """How much worse the move is than the best."""
    if move.dead_end:
        return "lost" * answer.relative
    return "best" if move is answer.moves[0] else _number(answer, move.q - answer.moves[0].q).lstrip("+")


def _number(answer: AnswerView, value: float) -> str:
    if math.isnan(value):
        return "?"
    counts = answer.solo or any(abs(move.q) > 1 for move in answer.moves)  # The values are points, and not results.
    return f"{value:z,.0f}" if counts and round(value, 2) == round(value) else show_value(value)


def _tone(answer: AnswerView, move: MoveView) -> str:
    if not answer.valued:
        return "qa-bare"
    even = not move.dead_end if answer.solo or answer.relative else abs(move.q) < _EVEN or math.isnan(move.q)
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
