"""Plays by typed lines. This suits every game, and a pipe as well as a terminal."""

import sys
import time

from rich.console import Console, Group, RenderableType
from rich.text import Text

from qarena.cli.boards import draw_board
from qarena.cli.interactive_game import InteractiveGame, read_move
from qarena.core.errors import QarenaError
from qarena.core.random import Random
from qarena.games.contract import State
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.play.function_players import listed_moves
from qarena.play.playouts import Chooser

_HELP = "Type a move, or hint, undo or quit."
_DELAY_SECONDS = 0.5
_COMMANDS = {"q": "quit", "exit": "quit", "u": "undo", "back": "undo", "h": "hint", "hints": "hint", "?": "hint"}


def play_by_lines(game: InteractiveGame, delay: float | None) -> None:
    console = Console(markup=False, highlight=False)
    console.print(" against ".join(seat.name for seat in game.seats) + "." + f" {_HELP}" * (not game.watched))
    if len(game.seats) > 1 and (game.presentation.marks or game.presentation.drawing.seats):
        console.print(
            "; ".join(f"{game.title(seat)} is {name}" for seat, name in enumerate(game.presentation.seats)) + "."
        )
    while not game.over:
        if game.watched or game.seats[game.now.mover].chooser:
            _watch(game, console, delay)
        elif not _take_turn(game, console):
            console.print("The game is left unfinished.")
            return
    console.print(game.drawing())
    if game.watched and len(game.seats) == 1:
        console.print(" ".join(game.move_names()), soft_wrap=True)
    console.print(game.verdict())


def human_chooser(rules: Rules) -> Chooser:
    """Asks for moves in a tournament, without hints or undo. Standard output is left to the results."""
    console = Console(stderr=True, markup=False, highlight=False)

    def ask(state: State, ties: Random) -> int:
        console.print(_with_move_names(rules, state))
        while (typed := _read(console, "Your move: ")) not in (None, "quit"):
            if (action := read_move(rules, state, str(typed))) is not None:
                return action
            console.print(_mistake(rules, state, str(typed)))
        raise QarenaError("the tournament was abandoned, as its human player left")

    return ask


def _watch(game: InteractiveGame, console: Console, delay: float | None) -> None:
    """A solo game has thousands of moves, so its boards are shown only if a delay or hints ask for them."""
    told = len(game.seats) > 1 or bool(delay) or game.hints
    if game.watched and (told or not game.moves):
        console.print(game.drawing())
        time.sleep(_DELAY_SECONDS * console.is_terminal if delay is None else delay)
    title = game.title(game.now.mover)
    game.move_automatically()
    if game.rules.has_views and not game.watched:  # A person's next view holds whatever may be known of the move.
        console.print(f"{title} moves.")
    elif told:
        console.print(f"{title} plays {game.move_name()}.")


def _take_turn(game: InteractiveGame, console: Console) -> bool:
    """Returns False if the human leaves."""
    rules = game.rules
    console.print(game.drawing() if game.hints else _with_move_names(rules, game.state))
    if len(game.seats) > 1 and (scores := game.presentation.scores(game.now)):
        console.print(game.standings(scores))
    prompt = game.score_line() if len(game.seats) == 1 else f"{game.title(game.now.mover)} to move"
    while (typed := _read(console, f"{prompt}: ")) is not None:
        # `u` is a direction before it is a command, even where that direction is blocked.
        directed = typed.lower() == "u" and rules.definition.key_delay is not None
        command = "" if directed or typed in rules.moves(game.state) else _COMMANDS.get(typed.lower(), typed.lower())
        if command == "quit":
            break
        if command == "hint" and not game.adviser.rate:
            console.print("Nobody here can value moves without seeing hidden cards: name a run with --hints.")
        elif command == "hint":
            console.print(f"Values by {game.adviser.name}:", game.drawing(hints=True))
        elif command == "undo":
            if game.undo():
                return True
            console.print("There is no move to take back.")
        elif _try_move(game, typed):
            return True
        else:
            console.print(f"{_mistake(rules, game.state, typed)} {_HELP}")
    return False


def _try_move(game: InteractiveGame, typed: str) -> bool:
    """Makes the move, if it is one. In a game of levels it may be a whole walk, such as `drruL`."""
    made = False
    for name in game.rules.definition.split_moves(typed):
        if (action := read_move(game.rules, game.state, name)) is not None:
            game.move(action)
            made = True
    return made


def _read(console: Console, prompt: str) -> str | None:
    """Returns None at the end of the input."""
    console.print(prompt, end="")
    line = sys.stdin.buffer.readline().decode(errors="replace") if sys.stdin else ""
    typed = line.replace("\ufeff", "").strip()
    if not (line and sys.stdin.isatty()):  # No terminal has echoed it.
        console.print(typed if typed.isprintable() else ascii(typed))
    return typed if line else None


def _mistake(rules: Rules, state: State, typed: str) -> str:
    return f"{quoted(typed)} is not a legal move: choose from {listed_moves(list(rules.moves(state)))}."


def _with_move_names(rules: Rules, state: State) -> RenderableType:
    """Each move's name stands in the cell that it fills. Moves without a cell are listed below."""
    cells = rules.move_cells(state) if rules.facts.players > 1 else {}
    board = draw_board(rules.grid(state), {cell: Text(name, "dim") for name, cell in cells.items()})
    others = [name for name in rules.moves(state) if name not in cells]
    return Group(board, Text(f"Moves: {listed_moves(others)}", "dim")) if others else board
