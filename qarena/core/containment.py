"""Runs calls in a process of their own, so that a user's code which hangs or crashes ends in a message.

The process has a watchdog, which reports a hang and then ends it. Its parent sees a crash, and a hang that keeps even
the watchdog from running. It shares the parent's terminal, and ends when the parent does.
"""

import atexit
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from queue import SimpleQueue
from typing import Any, TypeVar

from qarena.core.clock import awake_time
from qarena.core.errors import InputError, QarenaError, RulesFault
from qarena.core.watchdog import Watchdog, as_rules_fault, stall_limit, stalled

T = TypeVar("T")

CRASHES = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT")

_BEAT_SECONDS, _EXIT_SECONDS = 0.25, 5.0
_OBJECTS_A_COLLECTION = 50_000
_SILENT_LIMITS = 3
"""A process that sends nothing for this many stall limits is stuck in code that holds the GIL."""


class Ended(QarenaError):
    """The process has ended without a crash, as when it is killed."""

    def __init__(self, code: int) -> None:
        super().__init__(f"the process that ran the rules ended with code {code}")
        self.code = code


class Container:
    """The parent's side. The process makes one call at a time, on its main thread."""

    def __init__(self, limit: float | None = None) -> None:
        """`limit` stands in for the usual `stall_limit`."""
        self._limit = limit
        self.suspects: dict[str, Any] = {}
        """What the process has told `suspect` during the latest call."""
        self.idle = True
        """Whether it can take a call. After a hang, a crash or an interruption it cannot."""
        self._on_fault: list[bytes] = []
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.set_inheritable(True)
            # Inherited files stay open, since an argument may name one, as in `--file <(...)`.
            line = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"]
            self.process = subprocess.Popen(line, close_fds=False)
        self._connection, self._sending = Connection(ours.detach()), threading.Lock()

    def call(self, function: Callable[..., T], *arguments: Any, listen: Callable[[Any], object] = print) -> T:
        """`listen` is given whatever the function passes to `tell`."""
        self.suspects, self._on_fault, self.idle = {}, [], False
        self.send((sys.argv, sys.path, os.getcwd(), dict(os.environ)))  # noqa: PTH109
        self.send((function, arguments, self._limit or stall_limit()))
        while True:
            match self._receive():
                case "suspect", (name, evidence):
                    self.suspects[name] = evidence
                case "on fault", call:
                    self._on_fault.append(call)
                case "told", message:
                    listen(message)
                case "hung", error:
                    raise error
                case "raised", error:
                    self.idle = True
                    raise error
                case "returned", result:
                    self.idle = True
                    return result

    def clean_up(self, error: Exception) -> None:
        """Makes the calls that the process has left with `on_fault`."""
        for function, arguments in map(ForkingPickler.loads, self._on_fault):
            function(*arguments, error)

    def send(self, message: object) -> None:
        """During a call, the function gets it from `next_message`. Any thread may send."""
        with self._sending, suppress(OSError):  # `call` reports that the process has ended.
            self._connection.send(message)

    def close(self) -> None:
        """An idle process ends in good order, and a busy one is killed."""
        self.send(None)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_SECONDS if self.idle else 0)
        self.process.kill()
        self.process.wait()
        self._connection.close()

    def _receive(self) -> tuple[str, Any]:
        began, patience, suspects = awake_time(), _SILENT_LIMITS * stall_limit(), " or ".join(self.suspects)
        try:
            while not self._connection.poll(1):
                if suspects and awake_time() - began > patience:
                    self.process.kill()
                    raise RulesFault(f"{suspects} {stalled(patience)}")
            return self._connection.recv()
        except (EOFError, ConnectionError):
            code = self.process.wait()
        if crash := next((name for name in CRASHES if -code == getattr(signal, name, None)), None):
            raise RulesFault(f"{suspects or 'qarena'} crashed ({crash})")
        raise Ended(code)


_parent: Connection | None = None
_telling = threading.Lock()
_suspects: set[str] = set()
_messages: SimpleQueue[bytes] = SimpleQueue()


def is_contained() -> bool:
    return _parent is not None


def suspect(name: str, evidence: object = None) -> None:
    """Notes that a user's code, such as "the rules of nim", runs from now on. It is blamed for a crash."""
    _suspects.add(name)
    _send("suspect", (name, evidence))


def on_fault(function: Callable[..., object], *arguments: object) -> None:
    """If this process hangs or crashes, its parent is to call `function(*arguments, error)`."""
    if _parent:  # The call travels as bytes, so that the parent imports nothing unless it comes to that.
        _send("on fault", bytes(ForkingPickler.dumps((function, arguments))))


def tell(message: object) -> None:
    _send("told", message)


def next_message() -> Any:
    """Unpickling may import modules, so it waits until the caller's `sys.path` is in place."""
    return ForkingPickler.loads(_messages.get())


def _send(kind: str, content: object) -> None:
    if _parent:
        with _telling, suppress(ConnectionError):  # `_listen` is about to end this process.
            _parent.send((kind, content))


def serve(descriptor: int) -> None:
    """The main function of the process."""
    global _parent
    _parent = Connection(descriptor)
    with socket.socket(fileno=descriptor) as ours:  # No process that this one starts may keep the connection open.
        ours.set_inheritable(False)
        ours.detach()
    threading.Thread(target=_listen, args=(_parent,), daemon=True).start()
    # Importing and compiling leave millions of lasting objects, which the collector would search again and again.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    try:
        while surroundings := next_message():
            sys.argv[:], sys.path[:], folder, environment = surroundings
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            _send(*_outcome(*next_message()))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _outcome(function: Callable[..., object], arguments: tuple, limit: float) -> tuple[str, object]:
    done = threading.Event()
    try:
        threading.Thread(target=_guard, args=(Watchdog(None, limit), done), daemon=True).start()
        return "returned", function(*arguments)
    except Exception as raised:
        error = as_rules_fault(raised) if _suspects else raised
        # The parent gets a base class, because a subclass with arguments of its own cannot be unpickled.
        kind = next((kind for kind in (InputError, QarenaError) if isinstance(error, kind)), None)
        plain = kind(str(error)) if kind else RuntimeError(traceback.format_exc())
        return "raised", error if isinstance(error, RulesFault) else plain
    finally:
        done.set()


def _listen(connection: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            _messages.put(connection.recv_bytes())
    os._exit(1)


def _guard(watchdog: Watchdog, done: threading.Event) -> None:
    while not done.wait(_BEAT_SECONDS):
        if fault := watchdog.fault():
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            _send("hung", fault)
            os._exit(1)
        _send("alive", None)
