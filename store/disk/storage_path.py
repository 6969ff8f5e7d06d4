"""A path on the local disk or behind an fsspec URL, with writes that are all or nothing."""

import errno
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from qarena.core.errors import InputError, QarenaError
from qarena.store.errors import StorageFull

_PARTIAL = ".partial"


@dataclass(frozen=True)
class StoragePath:
    fs: Any
    path: str
    location: str
    """`StoragePath.at` finds the same file from this text, in any process and working directory."""

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "StoragePath":
        location = os.fspath(location)
        if "://" not in location:
            path = Path(location).expanduser().resolve().as_posix()
            return cls(LocalFileSystem(), path, path)
        if re.search(r"://[^/]*:[^/]*@", location):
            raise InputError("a password in the runs URL would be stored and shown: put it in fsspec's configuration")
        try:
            # Another process writes these folders, so a remembered listing would be wrong.
            fs, path = fsspec.core.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError, OSError) as error:
            raise InputError(f"cannot open {location}: {error}") from None
        return cls(fs, path.rstrip("/"), path if isinstance(fs, LocalFileSystem) else location.rstrip("/"))

    def __truediv__(self, name: str) -> "StoragePath":
        return StoragePath(self.fs, f"{self.path}/{name}", f"{self.location}/{name}")

    def __str__(self) -> str:
        return self.location

    @property
    def local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def exists(self) -> bool:
        with self._explained("read"):
            return bool(self.fs.exists(self.path))

    def size(self) -> int:
        with self._explained("read"):
            return int(self.fs.size(self.path))

    def children(self) -> list[str]:
        with self._explained("list"), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(path.rstrip("/").rpartition("/")[2] for path in self.fs.ls(self.path, detail=False))
        return []

    def open(self) -> BinaryIO:
        """Raises `FileNotFoundError` as it is, since callers differ on what that means."""
        with self._explained("read"):
            return Path(self.path).open("rb") if self.local else self.fs.open(self.path, "rb", block_size=2**22)

    def read(self) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError, NotADirectoryError):
            return bytes(self.fs.cat_file(self.path))
        return None

    def write(self, data: bytes) -> None:
        with self.writing() as file:
            file.write(data)

    def create(self, data: bytes) -> bool:
        """Writes the file unless it exists; of several processes at once, one succeeds."""
        with self._explained("write"):
            self._make_folder()
            with suppress(FileExistsError):
                self.fs.pipe_file(self.path, data, mode="create")
                return True
        return False

    def append_lines(self, data: bytes) -> None:
        """For one writer. An object store cannot append, so there the file is written again."""
        if not self.local:
            self.write((self.read() or b"") + data)
            return
        with self._explained("write"), Path(self.path).open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + data)

    def delete(self) -> None:
        with self._explained("delete"), suppress(FileNotFoundError):
            self.fs.rm_file(self.path)

    def delete_partial_files(self) -> None:
        """Removes what killed writers left in this folder."""
        for name in self.children():
            if name.endswith(_PARTIAL):
                (self / name).delete()

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """The file appears under its name only if the block ends well."""
        with self._explained("write"):
            self._make_folder()
            with self._on_disk() if self.local else self._remotely() as file:
                yield file

    def _make_folder(self) -> None:
        # The asynchronous file systems are object stores: they have no folders, and would create a mistyped bucket.
        if not self.fs.async_impl:
            self.fs.makedirs(self.path.rpartition("/")[0], exist_ok=True)

    @contextmanager
    def _on_disk(self) -> Iterator[BinaryIO]:
        target = Path(self.path)
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {self}: it is a folder or a device, so name a file")
        partial = target.with_name(f".{secrets.token_hex(6)}{_PARTIAL}")
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        with suppress(OSError):  # Not every system can sync a folder.
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    @contextmanager
    def _remotely(self) -> Iterator[BinaryIO]:
        file = self.fs.open(self.path, "wb", autocommit=False)
        try:
            with file:
                yield file
        except BaseException:
            file.discard()
            raise
        file.commit()

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise StorageFull(f"the disk has no room for {self}: free some space and try again") from None
            if isinstance(error, FileNotFoundError) and verb == "read":
                raise
            raise InputError(f"cannot {verb} {self}: {error.strerror or error}") from None
        except Exception as error:
            # Each remote file system has exceptions of its own, with no common base.
            if self.local or type(error).__module__.startswith(("builtins", "qarena")):
                raise
            raise QarenaError(f"cannot {verb} {self}: {error}") from None
