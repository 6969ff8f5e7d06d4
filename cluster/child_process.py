"""Runs a function in a child process, and exchanges messages with it.

Whatever uses Ray runs this way, because Ray changes the signal handlers and environment of the process that it is in.
The child leads a process session of its own, so Ctrl-C does not reach it, and all that it starts ends with it.
Messages travel over a private socket pair, because they may hold passwords and because Ray prints on standard output.
"""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from qarena.actors.failures import as_qarena_error
from qarena.cluster.process_reaper import python_module, reaped_session
from qarena.core.errors import InputError, QarenaError

_EXIT_SECONDS = 10


@dataclass(frozen=True)
class Parent:
    """The child's side of the connection."""

    connection: Connection
    scratch: Path
    """A private folder, which is removed when the child ends."""

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # The parent of a detached child has gone.
            self.connection.send(message)

    def exit_on_disconnect(self, listen: Callable[[Any], object] = lambda _: None) -> None:
        """From now on `listen` gets all messages. The child ends once the parent closes the connection or dies."""

        def receive() -> None:
            with suppress(EOFError, OSError):
                while True:
                    listen(self.connection.recv())
            os._exit(1)

        threading.Thread(target=receive, daemon=True).start()


class ChildProcess:
    """Calls `function(parent, *arguments)`. Its result is the last message, and is sent after the clean-up."""

    def __init__(self, function: Callable[..., object], *arguments: object, advice: str) -> None:
        """`advice` tells the user what to do if the process dies."""
        if not hasattr(os, "getsid"):
            raise InputError("qarena runs Ray only on Linux and macOS: give --in-process, or use WSL")
        self._advice, self._log = advice, tempfile.TemporaryFile()  # noqa: SIM115
        self._connection, childs_end = Pipe()
        with childs_end:
            self._process = subprocess.Popen(
                python_module(__name__, str(childs_end.fileno())),
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[childs_end.fileno()],
                env=_environment(),
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.send((function, arguments))

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # `receive` will report that the child has died.
            self._connection.send(message)

    def has_message(self, seconds: float) -> bool:
        return self._connection.poll(seconds)

    def receive(self) -> Any:
        """Waits for the next message. Raises what the function raised, or an error if the process has died."""
        try:
            message = self._connection.recv()
        except (EOFError, OSError):
            code = self._process.wait()
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - 500, 0))
            output = self._log.read().decode(errors="replace").strip()
            raise QarenaError(f"the Ray driver ended with code {code}: {self._advice}. {output}".strip()) from None
        if isinstance(message, QarenaError):
            raise message
        return message

    def close(self, detach: bool = False) -> None:
        """Ends the process, or with `detach` leaves it running."""
        self._connection.close()
        self._log.close()
        if detach:
            threading.Thread(target=self._process.wait, daemon=True).start()  # Otherwise it would become a zombie.
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        self._process.wait()


def _environment() -> dict[str, str]:
    """If libraries were installed without bytecode, it is cached beside the kernels, to save seconds at each start."""
    import numba

    from qarena.core.jit.cache import cache_folder

    environment = dict(os.environ)
    if not Path(numba.__spec__.cached).exists():
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPYCACHEPREFIX"] = str(cache_folder() / "bytecode")
    return environment


def _serve(connection: Connection) -> None:
    with reaped_session() as scratch:
        parent = Parent(connection, scratch)
        try:
            function, arguments = connection.recv()
            result = function(parent, *arguments)
        except Exception as error:
            # The parent gets a base class, because a subclass with arguments of its own cannot be unpickled.
            result = (InputError if isinstance(error, InputError) else QarenaError)(str(as_qarena_error(error)))
    parent.send(result)
    os._exit(0)  # Ray's exit handlers would wait for the processes that were just killed.


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    _serve(Connection(int(sys.argv[1])))
