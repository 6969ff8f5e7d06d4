"""Play by typed lines. It suits every game, and a pipe as well as a terminal."""

import sys
import time

from rich.console import Console, Group, RenderableType
from rich.text import Text

from qarena.arena.playouts import Chooser, has_levels
from qarena.cli.boards import draw_board
from qarena.cli.sitting import Sitting, read_move
from qarena.core.errors import QarenaError
from qarena.core.random import Random
from qarena.games.contract import State
from qarena.games.drawing import move_cells
from qarena.games.notation import quoted
from qarena.games.rules import Rules

_HELP = "Type a move, or hint, undo or quit."
_DELAY_SECONDS = 0.5
_MOST_LISTED = 24
_COMMANDS = {"q": "quit", "exit": "quit", "u": "undo", "back": "undo", "h": "hint", "hints": "hint", "?": "hint"}


def play_by_lines(sitting: Sitting, delay: float | None) -> None:
    console = Console(markup=False, highlight=False)
    console.print(" against ".join(seat.name for seat in sitting.seats) + "." + f" {_HELP}" * (not sitting.watched))
    while not sitting.over:
        if sitting.watched or sitting.mover.chooser:
            _watch(sitting, console, delay)
        elif not _take_turn(sitting, console):
            console.print("The game is left unfinished.")
            return
    console.print(sitting.picture())
    if sitting.watched and len(sitting.seats) == 1:
        console.print(" ".join(turn.move for turn in sitting.turns[1:]), soft_wrap=True)
    console.print(sitting.verdict())


def person(rules: Rules) -> Chooser:
    """For a tournament: no hints and no taking back. Standard output is left to the results."""
    console = Console(stderr=True, markup=False, highlight=False)

    def ask(state: State, ties: Random) -> int:
        console.print(_with_move_names(rules, state))
        while (typed := _read(console, "Your move: ")) not in (None, "quit"):
            if (action := read_move(rules, state, str(typed))) is not None:
                return action
            console.print(_mistake(rules, state, str(typed)))
        raise QarenaError("the tournament was abandoned, as its human player left")

    return ask


def _watch(sitting: Sitting, console: Console, delay: float | None) -> None:
    """A solo game has thousands of moves, so its boards are shown only if a delay or hints ask for them."""
    told = len(sitting.seats) == 2 or bool(delay) or sitting.hints
    if sitting.watched and (told or not sitting.moves):
        console.print(sitting.picture())
        time.sleep(_DELAY_SECONDS * console.is_terminal if delay is None else delay)
    title = sitting.title(sitting.moves % len(sitting.seats))
    sitting.let_move()
    if told:
        console.print(f"{title} plays {sitting.turns[-1].move}.")


def _take_turn(sitting: Sitting, console: Console) -> bool:
    """Returns False if the person leaves."""
    rules = sitting.rules
    console.print(sitting.picture() if sitting.hints else _with_move_names(rules, sitting.state))
    prompt = sitting.tally() if len(sitting.seats) == 1 else f"{sitting.title(sitting.moves % 2)} to move"
    while (typed := _read(console, f"{prompt}: ")) is not None:
        # `u` is a direction before it is a command, even where that direction is blocked.
        directed = typed.lower() == "u" and rules.facts.name in ("2048", "sokoban")
        command = "" if directed or typed in rules.moves(sitting.state) else _COMMANDS.get(typed.lower(), typed.lower())
        if command == "quit":
            break
        if command == "hint":
            console.print(f"Values by {sitting.adviser.name}:", sitting.picture(hints=True))
        elif command == "undo":
            if sitting.undo():
                return True
            console.print("There is no move to take back.")
        elif _made(sitting, typed):
            return True
        else:
            console.print(f"{_mistake(rules, sitting.state, typed)} {_HELP}")
    return False


def _made(sitting: Sitting, typed: str) -> bool:
    """Makes the move, if it is one. In a game of levels it may be a whole walk, such as `drruL`."""
    walk = has_levels(sitting.rules) and typed and set(typed.lower()) <= set("lurd")
    made = False
    for name in typed if walk else [typed]:
        if (action := read_move(sitting.rules, sitting.state, name)) is not None:
            sitting.move(action)
            made = True
    return made


def _read(console: Console, prompt: str) -> str | None:
    """None at the end of the input."""
    console.print(prompt, end="")
    line = sys.stdin.buffer.readline().decode(errors="replace") if sys.stdin else ""
    typed = line.replace("\ufeff", "").strip()
    if not (line and sys.stdin.isatty()):  # nothing has echoed it
        console.print(typed if typed.isprintable() else ascii(typed))
    return typed if line else None


def _mistake(rules: Rules, state: State, typed: str) -> str:
    names = list(rules.moves(state))
    listed = ", ".join(names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)
    return f"{quoted(typed)} is not a legal move: choose from {listed}."


def _with_move_names(rules: Rules, state: State) -> RenderableType:
    """Each move's name stands in the cell that it fills. Moves without a cell are listed below."""
    cells = move_cells(rules, state) if rules.facts.players == 2 else {}
    board = draw_board(rules.game.grid(state), {cell: Text(name, "dim") for name, cell in cells.items()})
    others = [name for name in rules.moves(state) if name not in cells]
    return Group(board, Text(f"Moves: {', '.join(others)}", "dim")) if others else board
