"""Everything that a run starts on this machine lives in one process session, and ends with it.

The session's leader starts a reaper, which waits on a pipe from the leader. However the leader ends, the pipe closes,
and the reaper kills the rest of the session and removes its scratch folder. Ray's agents would otherwise linger for
a minute after a `kill -9`, and Redis for ever.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# Ray adds about 64 bytes to this folder's path for its sockets, and a socket's path may have only 103.
_LONGEST_TEMP = 22


def python_module(name: str, *arguments: str) -> list[str]:
    """The command that runs one of our modules. `-P` keeps the user's files from shadowing a library."""
    return [sys.executable, "-P", "-m", name, *arguments]


@contextmanager
def reaped_session() -> Iterator[Path]:
    """Yields a scratch folder that only this user can enter. The calling process must lead its own session."""
    if os.getsid(0) != os.getpid():
        raise RuntimeError("only the leader of a session may reap it")
    parent = tempfile.gettempdir()
    scratch = Path(
        tempfile.mkdtemp(prefix="qarena-", dir=parent if len(os.fsencode(parent)) <= _LONGEST_TEMP else "/tmp")
    )
    reaper = subprocess.Popen(python_module(__name__, str(scratch)), stdin=subprocess.PIPE, process_group=0)
    try:
        yield scratch
    finally:
        _reap(scratch)
        reaper.wait()


def members(session: int) -> list[psutil.Process]:
    """The living processes of a session, apart from this one."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if process.pid != os.getpid() and os.getsid(process.pid) == session:
                found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found


def _reap(scratch: Path) -> None:
    deadline = time.monotonic() + 30
    while (left := members(os.getsid(0))) and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A signal to the whole session must not prevent the clean-up.
    sys.stdin.buffer.read()
    _reap(Path(sys.argv[1]))
