"""Play by single keys, on a board that is redrawn in place: for 2048 and Sokoban in a terminal."""

import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from qarena.cli.sitting import DIRECTIONS, Sitting, read_move

_DELAY_SECONDS = {"2048": 0.03, "sokoban": 0.25}
_FRAME_SECONDS = 0.03
_KEY = re.compile(r"\x1b(?:\[[0-9;]*|O).|.", re.DOTALL)
_ARROWS = dict(zip("DACB", DIRECTIONS, strict=True))
_LETTERS = dict(zip("awds", DIRECTIONS, strict=True))
_QUIT = ("q", "\x04")


def suits_keys(sitting: Sitting) -> bool:
    terminal = sys.stdin and sys.stdin.isatty() and Console().is_interactive
    return bool(terminal) and sitting.rules.facts.name in _DELAY_SECONDS


def play_by_keys(sitting: Sitting, delay: float | None) -> None:
    console, paused, drawn_at = Console(markup=False, highlight=False), False, 0.0
    delay = _DELAY_SECONDS[sitting.rules.facts.name] if delay is None else delay
    with _keyboard() as read_keys, Live(console=console, screen=True, auto_refresh=False) as screen:
        keys: list[str] = []
        while not set(keys) & set(_QUIT):
            running = sitting.watched and not paused and not sitting.over
            if not running or time.monotonic() - drawn_at >= min(delay or _FRAME_SECONDS, _FRAME_SECONDS):
                screen.update(_screen(sitting, paused), refresh=True)
                drawn_at = time.monotonic()
            keys = read_keys(delay if running else None)
            for key in keys:
                paused = _press(sitting, key, paused)
            if running and not keys:
                sitting.let_move()
    console.print(sitting.picture(), sitting.verdict() if sitting.over else f"Left unfinished: {sitting.tally()}.")


def _press(sitting: Sitting, key: str, paused: bool) -> bool:
    """Returns whether a watched game is paused afterwards."""
    if key == " ":
        return not paused
    if key in ("u", "z", "\x7f") or (sitting.watched and key == "left"):
        sitting.undo()
        return True
    if key == "h":
        sitting.hints = not sitting.hints
    elif key == "r":
        sitting.rewind(0)
    elif key == "n" and not sitting.replay:
        sitting.begin_next()
    elif sitting.watched and key == "right" and not sitting.over:
        sitting.let_move()
        return True
    elif key in DIRECTIONS and not sitting.watched:
        action = read_move(sitting.rules, sitting.state, key)
        if action is not None:
            sitting.move(action)
    return paused


def _screen(sitting: Sitting, paused: bool) -> RenderableType:
    level = f" level {sitting.level}" if sitting.level else ""
    title = f"{sitting.rules.facts.name}{level}, played by {sitting.seats[0].name}"
    title += f"; values by {sitting.adviser.name}" * sitting.hints + " (paused)" * (paused and sitting.watched)
    moving = "space pause, left and right step" if sitting.watched else "arrows move, u undo"
    legend = f"{moving}, h hints, r restart, {'n next, ' * (not sitting.replay)}q quit"
    standing = Text(sitting.verdict(), "bold") if sitting.over else Text(sitting.tally())
    return Group(Text(title, "bold"), standing, Text(legend, "dim"), "", sitting.picture())


@contextmanager
def _keyboard() -> Iterator[Callable[[float | None], list[str]]]:
    """Gives a call that waits so many seconds for keys. The terminal stays in one mode, so none is lost or echoed."""
    terminal = sys.stdin.fileno()

    def read_keys(seconds: float | None) -> list[str]:
        if not select.select([terminal], [], [], seconds)[0]:
            return []
        keys = _KEY.findall(os.read(terminal, 4096).decode(errors="replace") or _QUIT[0])
        return [_ARROWS.get(key[-1], "") if len(key) > 1 else _LETTERS.get(key.lower(), key.lower()) for key in keys]

    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        yield read_keys
    finally:
        termios.tcsetattr(terminal, termios.TCSADRAIN, before)
