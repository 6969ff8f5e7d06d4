"""Names a process so that another can tell later whether it still lives."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
from pydantic import BaseModel

_CLOCK_SLACK_SECONDS = 60
"""A start time is reckoned from the boot time, which moves when the clock is set."""


class Process(BaseModel):
    host: str
    namespace: str
    """Containers can share a host name and still not see each other's processes."""
    pid: int
    started_at: float
    boot_and_tick: str = ""
    """On Linux this names the boot and the clock tick at which it started. Setting the clock changes neither."""

    @classmethod
    def of(cls, pid: int) -> Self:
        started_at = psutil.Process(pid).create_time()
        return cls(
            host=socket.gethostname(),
            namespace=_namespace(),
            pid=pid,
            started_at=started_at,
            boot_and_tick=_boot_and_tick(pid),
        )

    def alive(self) -> bool | None:
        """Returns None if it cannot be seen from here."""
        if (self.host, self.namespace) != (socket.gethostname(), _namespace()):
            return None
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started_at) < _CLOCK_SLACK_SECONDS
            if self.boot_and_tick:
                same = _boot_and_tick(self.pid) == self.boot_and_tick
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            return None


def _boot_and_tick(pid: int) -> str:
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        tick = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
        return f"{boot}:{tick}"
    return ""


def _namespace() -> str:
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""
