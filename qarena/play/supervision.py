"""Makes sure that a process can be ended when a user's rules or player hang, and that a crash gets its message."""

import faulthandler
import io
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial, wraps
from pkgutil import resolve_name
from typing import Any, ParamSpec, TypeVar

from qarena.core import containment
from qarena.core.containment import Container, is_contained
from qarena.core.errors import RulesFault
from qarena.core.jit.cache import cache_folder
from qarena.core.threads import in_background
from qarena.core.watchdog import Watchdog, as_rules_fault, stall_limit
from qarena.games import registry
from qarena.games.rules import Rules
from qarena.games.user_code import FileRefused, files_refused
from qarena.play.fault_search import with_position

T = TypeVar("T")
P = ParamSpec("P")

_POLL_SECONDS = 0.1
_SPARE_SECONDS = 5.0
"""A process is kept this long for another call, as in a loop over checkpoints."""

_spare: list[Container] = []


def contained(function: Callable[P, T]) -> Callable[P, T]:
    """If the function comes to load a user's file, it starts again in a process of its own.

    So it must load its game and players before it changes anything. Its keyword `progress` is called in this process.
    """

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        if is_contained():
            return function(*arguments, **keywords)
        with suppress(FileRefused), files_refused():
            return function(*arguments, **keywords)
        return _call_contained(f"{function.__module__}:{function.__name__}", arguments, keywords)

    return call


def _call_contained(function: str, arguments: tuple, keywords: dict[str, Any]) -> Any:
    listeners: dict[str, Callable[..., object]] = {"stdout": sys.stdout.write, "stderr": sys.stderr.write}
    if progress := keywords.get("progress"):
        listeners["progress"], keywords = progress, keywords | {"progress": partial(_tell, "progress")}
    container = _spare_container() or Container()
    try:
        return container.call(_call, function, arguments, keywords, listen=lambda told: listeners[told[0]](*told[1:]))
    except RulesFault as fault:
        raise RulesFault(with_position(fault, container.suspects.values())) from None
    finally:
        _keep(container) if container.idle else container.close()


def _spare_container() -> Container | None:
    """A Ctrl-C may have ended it meanwhile."""
    with suppress(IndexError):
        if (container := _spare.pop()).process.poll() is None:
            return container
    return None


def _keep(container: Container) -> None:
    def close_if_unused() -> None:
        with suppress(ValueError):
            _spare.remove(container)
            container.close()

    _spare.append(container)
    timer = threading.Timer(_SPARE_SECONDS, close_if_unused)
    timer.daemon = True
    timer.start()


def _call(function: str, arguments: tuple, keywords: dict[str, Any]) -> Any:
    with redirect_stdout(_Forwarded("stdout")), redirect_stderr(_Forwarded("stderr")):
        return resolve_name(function)(*arguments, **keywords)


def _tell(*message: object) -> None:
    containment.tell(message)


class _Forwarded(io.StringIO):
    """The caller's streams may not be those of its process, as in a notebook."""

    def __init__(self, stream: str) -> None:
        super().__init__()
        self._stream = stream

    def write(self, text: str) -> int:
        _tell(self._stream, text)
        return len(text)


def watched(rules: Rules, work: Callable[..., T], *arguments: Any) -> T:
    """For a Ray task, whose process Ray ends: returns `work(*arguments)`, or raises `RulesFault` if that hangs."""
    watchdog, future = Watchdog(rules.facts.name, stall_limit()), in_background(work, *arguments)
    while not wait([future], _POLL_SECONDS).done:
        if fault := watchdog.fault():
            raise fault
    try:
        return future.result()
    except Exception as error:
        raise error if registry.is_built_in(rules.game) else as_rules_fault(error) from None


def earlier_crash(rules: Rules, log: str | None) -> RulesFault | None:
    """For a Ray actor: whether one before it on this node crashed, with a user's game and the same name of a `log`.

    Ray does not say why a process ended. So from now on, Python writes a crash of this one into that log.
    """
    if log is None or registry.is_built_in(rules.game):
        return None
    file = (cache_folder() / f"crash-{log}.log").open("a+", errors="replace")
    faulthandler.enable(file)  # It keeps the file open.
    file.seek(0)
    report = file.readline().strip()
    if not report:
        return None
    known = (signal.Signals[name] for name in containment.CRASHES if hasattr(signal, name))
    crash = next((one.name for one in known if str(signal.strsignal(one)) in report), report)
    return RulesFault(f"the rules of {rules.facts.name} crashed ({crash})")
