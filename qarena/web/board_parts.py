"""Draws one step of the game on a page's board: the status line, the board, the moves and the search."""

from typing import Any

from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.play.answers import Answer
from qarena.render.answers import AnswerView, MoveView, marked_board, move_buttons, move_table
from qarena.render.status_line import GameStatus, players_html, status_html
from qarena.web.board_game import BoardGame, BoardStep

_OFF_BOARD_MOVES, _OFF_BOARD_LETTERS = 4, 24


def drawn_parts(
    played: BoardGame, step: BoardStep, seat: int | None, answer: Answer | None, values: bool
) -> dict[str, Any]:
    rules, shown, episode = played.rules, played.presentation, played.episode(step.moment)
    state, over, solo = episode.state, step.mover is None, rules.facts.players == 1
    view = answer.view(rules) if answer and values else _view_without_values(rules, state)
    shows_moves = played.may_see_moves(step.mover)
    moves = [move._replace(label=played.drawing.move_label(move.action, move.cell)) for move in view.moves]
    moves *= shows_moves
    grid, picks = played.picking(state, step.picked)
    view = view._replace(moves=moves, grid=grid, look=shown.look(grid)._replace(picks=picks))
    score = (step.moment.score or episode.now.scores)[0]
    status = GameStatus(
        view.game,
        shown.seats,
        seat,
        step.mover,
        episode.winners() if over else [],
        rules.game.result(state) if over else None,
        [played.drawing.score_text(rules.game, score)] if solo else shown.scores(episode.now),
        shows_moves and shown.must_pass(state),
        bool(answer and answer.lost),
    )
    return {
        "status": status_html(status),
        "players": players_html(status),
        "board": marked_board(view),
        "offboard": "" if shown.arrows else move_buttons(_off_the_board(view, list(rules.moves(state)))),
        "moves": move_table(view, playable=True),
        "search": _search_text(played, step, answer) if answer and values else "",
        "arrows": shown.arrows,
        "result": status.result,
    }


def _view_without_values(rules: Rules, state: State) -> AnswerView:
    """The moves stand in the game's own order, which gives nothing away."""
    cells = rules.move_cells(state)
    moves = [MoveView(move, 0, None, 0, cells.get(move)) for move in rules.moves(state)]
    return AnswerView(rules.facts.name, rules.facts.players == 1, [], moves, valued=False)


def _off_the_board(view: AnswerView, in_order: list[str]) -> list[MoveView]:
    """The moves that no cell stands for, such as a pass, if they are few enough to fit above the board."""
    moves = [move for move in view.moves if not move.cell]
    fit = len(moves) <= _OFF_BOARD_MOVES and sum(len(move.label) for move in moves) <= _OFF_BOARD_LETTERS
    return sorted(moves, key=lambda move: in_order.index(move.action)) if fit else []


def _search_text(played: BoardGame, step: BoardStep, answer: Answer) -> str:
    labels = []
    for move in answer.variation or ():
        step = played.move(step.moment, move)
        labels.append(step.label)
    return answer.remark(labels)
