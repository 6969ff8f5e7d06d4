"""An answer as HTML: the board with the value of each move on it, and the moves from best to worst."""

from html import escape
from typing import TYPE_CHECKING

from qarena.games.rules import Rules
from qarena.render.boards import Cell, board_html, move_cells

if TYPE_CHECKING:
    from qarena.learning.agent import ActionValue, Answer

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


def show_value(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0.0:+.2f}"


def answer_html(rules: Rules, answer: "Answer", *, playable: bool = False) -> str:
    """With `playable`, each move is a button that names it in `data-move`."""
    name = rules.facts.name
    if answer.terminal:
        verdict = escape(RESULTS.get(str(answer.result), str(answer.result)))
        return f'<div class="qa-answer">{board_html(name, answer.grid)}<p class="qa-result">{verdict}</p></div>'
    moves = sorted(answer.actions, key=lambda move: (move.action != answer.best, -move.q))
    cells = move_cells(rules, rules.parse(answer.position))
    marks: dict[Cell, str] = {}
    for move in moves:
        if move.action in cells:
            figure = _figure(rules, move)
            classes = f"qa-mark {_tone(rules, answer, move)}"
            marks.setdefault(cells[move.action], _handle(move, classes, f"<i>{figure}</i>", playable))
    board = board_html(name, answer.grid, marks)
    return f'<div class="qa-answer">{board}{_move_table(rules, answer, moves, playable)}</div>'


def _move_table(rules: Rules, answer: "Answer", moves: list["ActionValue"], playable: bool) -> str:
    counted, rewarded = moves[0].visits is not None, rules.facts.players == 1 and any(m.reward > 0 for m in moves)
    hopeful = [move.q for move in moves if not _is_dead_end(rules, move)] or [0]
    low, high = min(hopeful), max(hopeful)
    if rules.facts.players == 2:
        low, high = min(low, -1), max(high, 1)
    rows = []
    for move in moves:
        share = 0 if move.q < low else (move.q - low) / (high - low) if high > low else 1
        cells = [
            _handle(move, "qa-move", escape(move.action), playable),
            f'<span class="qa-bar" style="--share:{share:.3f}"></span>',
            _figure(rules, move),
            *[f"{move.reward:,g}"] * rewarded,
            *[f"{move.visits or 0:,}"] * counted,
        ]
        rows.append(f'<tr class="{_tone(rules, answer, move)}"><td>{"</td><td>".join(cells)}</td></tr>')
    titles = "</th><th>".join(["move", "", "value", *["reward"] * rewarded, *["visits"] * counted])
    return f'<div class="qa-moves"><table><tr><th>{titles}</th></tr>{"".join(rows)}</table></div>'


def _is_dead_end(rules: Rules, move: "ActionValue") -> bool:
    return move.q <= rules.definition.dead_end_value


def _figure(rules: Rules, move: "ActionValue") -> str:
    if _is_dead_end(rules, move):
        return "lost"
    return f"{move.q:,.0f}" if rules.facts.players == 1 and move.q == round(move.q) else show_value(move.q)


def _tone(rules: Rules, answer: "Answer", move: "ActionValue") -> str:
    even = not _is_dead_end(rules, move) if rules.facts.players == 1 else abs(move.q) < _EVEN
    tone = "qa-even" if even else "qa-good" if move.q > 0 else "qa-bad"
    return f"{tone} qa-best" if move.action == answer.best else tone


def _handle(move: "ActionValue", classes: str, content: str, playable: bool) -> str:
    action = escape(move.action)
    if playable:
        return f'<button class="{classes}" data-move="{action}" aria-label="Play {action}">{content}</button>'
    return f'<b class="{classes}" title="{action}">{content}</b>'
