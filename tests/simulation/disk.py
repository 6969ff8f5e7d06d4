"""The run's folder is real. Syncing it takes simulated time, in which a process can die, and fails on a full disk."""

import errno
import os
import stat
from types import SimpleNamespace

from qarena.store.disk import storage_path


class Disk:
    def __init__(self, scheduler, after_rename):
        self._scheduler, self._after_rename = scheduler, after_rename
        self.full_until = 0.0

    def install(self, patch):
        patch.setattr(storage_path, "os", SimpleNamespace(**vars(os) | {"fsync": self._sync}))

    def _sync(self, descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            self._after_rename()
        elif self._scheduler.now < self.full_until:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._scheduler.sleep(self._scheduler.random.expovariate(50))
