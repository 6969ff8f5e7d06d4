"""Runs a command in a process of its own, which gets the signals that this one is sent."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import click

from qarena.core.containment import Container, Ended
from qarena.core.errors import RulesFault

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP")
_ECHO_SECONDS = 1.0
"""A terminal's Ctrl-C reaches both processes, so the second hears it twice."""
_SHOW_CURSOR = "\x1b[?25h"


def run_contained(command: Callable[..., object], *arguments: Any) -> object:
    """Returns the exit status."""
    with closing(Container()) as container:
        earlier = {number: signal.signal(number, _forward_to(container)) for number in _signals()}
        try:
            return container.call(_run, command, arguments)
        except Ended as end:
            return end.code if end.code >= 0 else 128 - end.code
        except RulesFault as raised:
            fault = raised
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
    from qarena.play.fault_search import with_position

    click.echo(_SHOW_CURSOR, nl=False, err=True)  # A display of progress may have been cut off.
    fault = RulesFault(with_position(fault, container.suspects.values()))
    container.clean_up(fault)
    raise fault


def _signals() -> list[int]:
    """One that is ignored, as under `nohup`, stays so in both processes."""
    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


def _forward_to(container: Container) -> Callable[[int, object], None]:
    """Windows has no signals to send, but its console tells both processes."""
    return lambda number, _: container.process.send_signal(number) if os.name == "posix" else None


def _run(command: Callable[..., object], arguments: tuple) -> object:
    heard = -_ECHO_SECONDS

    def interrupt(*_: object) -> None:
        nonlocal heard
        if time.monotonic() - heard > _ECHO_SECONDS:
            heard = time.monotonic()
            raise KeyboardInterrupt

    if signal.SIGINT in _signals():
        signal.signal(signal.SIGINT, interrupt)
    return command(*arguments)
