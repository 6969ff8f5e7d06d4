"""Plays by single keys in a terminal, on a board that is redrawn in place. It suits games that move by arrows."""

import os
import re
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from qarena.cli.interactive_game import InteractiveGame, read_move
from qarena.core.containment import on_fault
from qarena.games.drawing import ARROWS

_FRAME_SECONDS = 0.03
_KEY = re.compile(r"\x1b(?:\[[0-9;]*|O).|.", re.DOTALL)
_CURSOR_KEYS = dict(zip("DACB", ARROWS, strict=True))
_LETTERS = dict(zip("awds", ARROWS, strict=True))
_QUIT = ("q", "\x04")


def suits_keys(game: InteractiveGame) -> bool:
    terminal = sys.stdin and sys.stdin.isatty() and Console().is_interactive
    return os.name == "posix" and bool(terminal) and game.rules.definition.key_delay is not None


def play_by_keys(game: InteractiveGame, delay: float | None) -> None:
    console, paused, drawn_at = Console(markup=False, highlight=False), False, 0.0
    delay = game.rules.definition.key_delay if delay is None else delay
    with _keyboard() as read_keys, Live(console=console, screen=True, auto_refresh=False) as screen:
        keys: list[str] = []
        while not set(keys) & set(_QUIT):
            running = game.watched and not paused and not game.over
            if not running or time.monotonic() - drawn_at >= min(delay or _FRAME_SECONDS, _FRAME_SECONDS):
                screen.update(_screen(game, paused), refresh=True)
                drawn_at = time.monotonic()
            keys = read_keys(delay if running else None)
            for key in keys:
                paused = _press(game, key, paused)
            if running and not keys:
                game.move_automatically()
    console.print(game.drawing(), game.verdict() if game.over else f"Left unfinished: {game.score_line()}.")


def _press(game: InteractiveGame, key: str, paused: bool) -> bool:
    """Returns whether a watched game is paused afterwards."""
    if key == " ":
        return not paused
    if key in ("u", "z", "\x7f") or (game.watched and key == "left"):
        game.undo()
        return True
    if key == "h":
        game.hints = not game.hints
    elif key == "r":
        game.rewind(0)
    elif key == "n" and game.script is None:
        game.start()
    elif game.watched and key == "right" and not game.over:
        game.move_automatically()
        return True
    elif key in ARROWS and not game.watched:
        action = read_move(game.rules, game.state, key)
        if action is not None:
            game.move(action)
    return paused


def _screen(game: InteractiveGame, paused: bool) -> RenderableType:
    level = f" level {game.start_number}" if game.start_number else ""
    title = f"{game.rules.facts.name}{level}, played by {game.seats[0].name}"
    title += f"; values by {game.adviser.name}" * game.hints + " (paused)" * (paused and game.watched)
    moving = "space pause, left and right step" if game.watched else "arrows move, u undo"
    legend = f"{moving}, h hints, r restart, {'n next, ' * (game.script is None)}q quit"
    score = Text(game.verdict(), "bold") if game.over else Text(game.score_line())
    return Group(Text(title, "bold"), score, Text(legend, "dim"), "", game.drawing())


@contextmanager
def _keyboard() -> Iterator[Callable[[float | None], list[str]]]:
    """Gives a call that waits so many seconds for keys. The terminal stays in one mode, so none is lost or echoed."""
    terminal = sys.stdin.fileno()

    def read_keys(seconds: float | None) -> list[str]:
        if not select.select([terminal], [], [], seconds)[0]:
            return []
        keys = _KEY.findall(os.read(terminal, 4096).decode(errors="replace") or _QUIT[0])
        return [
            _CURSOR_KEYS.get(key[-1], "") if len(key) > 1 else _LETTERS.get(key.lower(), key.lower()) for key in keys
        ]

    import termios
    import tty

    before = termios.tcgetattr(terminal)
    on_fault(_restore, terminal, before)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        yield read_keys
    finally:
        _restore(terminal, before)


def _restore(terminal: int, settings: list[Any], *_: Exception) -> None:
    import termios

    termios.tcsetattr(terminal, termios.TCSADRAIN, settings)
