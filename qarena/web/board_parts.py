"""Draws one step of the game on a page's board: the status line, the board, the moves and the search."""

from typing import Any

from qarena.games.contract import SEATS, State
from qarena.games.rules import Rules
from qarena.play.agent import Answer
from qarena.render.answers import AnswerView, MoveView, marked_board, move_table
from qarena.render.status_line import GameStatus, status_html
from qarena.web.board_game import BoardGame, BoardStep


def drawn_parts(played: BoardGame, step: BoardStep, answer: Answer | None, seat: int | None) -> dict[str, Any]:
    rules, state = played.rules, played.episode(step.moment).state
    view = answer.view(rules) if answer else _view_without_values(rules, state)
    labelled = [move._replace(label=played.drawing.move_label(move.action, move.cell)) for move in view.moves]
    view = view._replace(moves=labelled)
    result = rules.game.result(state) if step.mover is None else None
    winner, result = _outcome(result, played.scores(step.moment))
    status = GameStatus(view.game, seat_names(rules), seat, step.mover, winner, result, _score_text(played, step))
    return {
        "status": status_html(status),
        "board": marked_board(view),
        "moves": move_table(view, playable=True),
        "search": _search_text(played, step, answer) if answer else "",
        "arrows": played.takes_arrows(state),
        "result": result,
    }


def _view_without_values(rules: Rules, state: State) -> AnswerView:
    """The moves stand in the game's own order, which gives nothing away."""
    grid, cells = rules.game.grid(state), rules.move_cells(state)
    moves = [MoveView(move, 0, None, 0, cells.get(move)) for move in rules.moves(state)]
    return AnswerView(
        rules.facts.name, rules.facts.players == 1, grid, moves, look=rules.definition.drawing.look(grid), valued=False
    )


def _outcome(result: str | None, scores: list[float]) -> tuple[int | None, str | None]:
    """The winner's seat and the result. Where the rules name no winner, the scores do."""
    if result == "over" and len(scores) > 1:
        result = SEATS[scores.index(max(scores))] if scores.count(max(scores)) == 1 else "draw"
    return SEATS.index(result) if result in SEATS[: len(scores)] else None, result


def _score_text(played: BoardGame, step: BoardStep) -> str:
    scores = played.scores(step.moment)
    if len(scores) == 1:
        return played.drawing.score_text(played.rules.game, scores[0])
    just_a_result = step.mover is None and set(scores) <= {-1, 0, 1}
    return " : ".join(f"{score:,.6g}" for score in scores) if any(scores) and not just_a_result else ""


def _search_text(played: BoardGame, step: BoardStep, answer: Answer) -> str:
    """The depth that a search by time reached and its principal variation, or what a puzzle's value rests on."""
    if answer.dead:
        return "Proved: this position cannot be solved."
    if answer.basis == "estimate":
        return "These values are estimates: no solution is known."
    if not answer.variation:
        return ""
    labels = []
    for move in answer.variation:
        step = played.move(step.moment, move)
        labels.append(step.label)
    if answer.basis:
        return f"{'A shortest solution' if answer.proved else 'A solution'}: {', '.join(labels)}"
    return f"{'Proved at depth' if answer.proved else 'Depth'} {answer.depth}: {', '.join(labels)}"


def seat_names(rules: Rules) -> list[str]:
    return list(rules.definition.drawing.seats or (f"Player {seat + 1}" for seat in range(rules.facts.players)))
