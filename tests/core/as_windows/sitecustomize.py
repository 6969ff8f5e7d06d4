"""On `PYTHONPATH`, it hides from qarena's own modules what Windows lacks. Other libraries have their own ways there."""

import builtins
import re
from types import ModuleType

MODULES = {"fcntl", "grp", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}
NAMES = {
    "os": r"fork.*|(get|set)(sid|e?[ug]id|pgid|pgrp|priority|loadavg)|killpg|sched_.*|f?statvfs|f?chown|fchmod"
    r"|p(read|write)v?|posix_.*|mkfifo|fdatasync|sync|sysconf|wait[34]|W[A-Z]+|O_(NOFOLLOW|NONBLOCK|DIRECTORY|CLOEXEC)"
    r"|nice|uname|register_at_fork|lockf|pipe2|memfd_create",
    "signal": r"SIG(?!(ABRT|FPE|ILL|INT|SEGV|TERM|_DFL|_IGN)$).*|alarm|pause|[sg]etitimer|pthread_.*|sig[a-z]*wait.*",
    "mmap": r"(MAP|PROT|MADV)_.*",
    "socket": r"AF_UNIX|SO_REUSEPORT|SO_PEERCRED|(send|recv)_fds",
    "select": r"e?poll|kqueue",
    "time": r"clock_.*|CLOCK_.*|tzset|pthread_getcpuclockid",
    "faulthandler": r"(un)?register",
    "sys": r"[gs]etdlopenflags|abiflags",
}
OTHERWISE = {("os", "name"): "nt", ("sys", "platform"): "win32"}


class AsOnWindows(ModuleType):
    def __getattr__(self, name):
        if re.fullmatch(NAMES[self.__name__], name):
            raise AttributeError(f"{self.__name__}.{name} is not on Windows")
        return OTHERWISE.get((self.__name__, name)) or getattr(usual_import(self.__name__), name)


def import_as_on_windows(name, scope=None, *arguments, **keywords):
    if str((scope or {}).get("__name__")).startswith("qarena"):
        if name in MODULES:
            raise ModuleNotFoundError(f"{name} is not on Windows", name=name)
        if name in NAMES:
            return AsOnWindows(name)
    return usual_import(name, scope, *arguments, **keywords)


usual_import, builtins.__import__ = builtins.__import__, import_as_on_windows
