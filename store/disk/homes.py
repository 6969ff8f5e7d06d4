"""Tells a folder that has been moved from a copy of it. Their contents are the same, so it goes by where they are."""

import socket
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from qarena.store.disk.storage_path import StoragePath


class Home(BaseModel):
    """Where a folder is. One behind a URL has only a location."""

    location: str
    host: str | None = None
    device: int | None = None
    inode: int | None = None

    @classmethod
    def of(cls, path: StoragePath) -> Self:
        with suppress(OSError):
            if path.local:
                found = Path(path.path).stat()
                return cls(location=str(path), host=socket.gethostname(), device=found.st_dev, inode=found.st_ino)
        return cls(location=str(path))

    def is_same_folder(self, other: "Home") -> bool:
        """A folder that is mounted twice has two locations, and one inode."""
        return self.location == other.location or (self.inode is not None and self.inode == other.inode)

    def could_have_moved_to(self, now: "Home") -> bool:
        """A move keeps a folder's inode, unless it goes to another disk of the machine. A copy never does."""
        if self.inode is None or now.inode is None or self.inode == now.inode:
            return True
        # Some file systems number a folder anew whenever it is mounted, which leaves it at its place on its disk.
        return self.host == now.host and (self.location == now.location) == (self.device == now.device)
