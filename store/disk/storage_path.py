"""A path on the local disk or behind an fsspec URL, with writes that are all or nothing."""

import errno
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from qarena.core.errors import InputError, QarenaError
from qarena.store.errors import StorageFull

_PARTIAL = ".partial"
_VARIABLE_PREFIXES = {
    **dict.fromkeys(("s3", "s3a"), ("AWS_", "S3FS_")),
    **dict.fromkeys(("gs", "gcs"), ("GOOGLE_", "GCSFS_", "CLOUDSDK_", "STORAGE_EMULATOR_HOST")),
    **dict.fromkeys(("az", "abfs", "abfss", "adl"), ("AZURE_",)),
    **dict.fromkeys(("sftp", "ssh"), ("SSH_AUTH_SOCK",)),
}


@dataclass(frozen=True)
class StoragePath:
    path: str
    location: str
    """`StoragePath.at` finds the same file from this text, in any process and working directory."""
    guard: Callable[[], None] = field(default=lambda: None, compare=False, repr=False)
    """It is called before each use of this path or one below it, and raises to prevent that."""

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "StoragePath":
        location = os.fspath(location)
        if "://" not in location:
            path = Path(location).expanduser().resolve().as_posix()
            return cls(path, path)
        if re.search(r"://[^/]*:[^/]*@", location):
            raise InputError("a password in the runs URL would be stored and shown: put it in fsspec's configuration")
        fs, path = _file_system(location)
        return cls(path.rstrip("/"), path if isinstance(fs, LocalFileSystem) else location.rstrip("/"))

    def __truediv__(self, name: str) -> "StoragePath":
        return StoragePath(f"{self.path}/{name}", f"{self.location}/{name}", self.guard)

    def __str__(self) -> str:
        return self.location

    @property
    def fs(self) -> Any:
        """fsspec keeps an instance for each thread, which matters because an SFTP connection cannot be shared."""
        return LocalFileSystem() if self.local else _file_system(self.location)[0]

    @property
    def local(self) -> bool:
        return "://" not in self.location

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def environment(self) -> dict[str, str]:
        """This process's variables that configure the path's store. They hold secrets: never store or show them."""
        prefixes = ["FSSPEC_"]
        for protocol in re.findall(r"(\w+):(?=:|//)", self.location):
            prefixes += _VARIABLE_PREFIXES.get(protocol, [f"{protocol.upper()}_"])
        return {name: value for name, value in os.environ.items() if name.startswith(tuple(prefixes))}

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

    def read(self, offset: int = 0) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError, NotADirectoryError):
            return bytes(self.fs.cat_file(self.path, start=offset or None))
        return None

    def write(self, data: bytes) -> None:
        if self.fs.async_impl:  # An object store takes this as one atomic request.
            with self._explained("write"):
                self.fs.pipe_file(self.path, data)
        else:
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

    def append_lines(self, data: bytes) -> int:
        """Returns the file's new size. There may be only one writer, since a remote file is written again whole."""
        if not self.local:
            self.write(whole := (self.read() or b"") + data)
            return len(whole)
        with self._explained("write"), Path(self.path).open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * torn + data)
            return file.tell()

    def delete(self) -> None:
        with self._explained("delete"), suppress(FileNotFoundError):
            self.fs.rm_file(self.path)

    def delete_folder(self) -> None:
        with self._explained("delete"), suppress(FileNotFoundError):
            self.fs.rm(self.path, recursive=True)

    def delete_partial_files(self) -> None:
        """Removes what killed writers left in this folder."""
        for name in self.children():
            if name.endswith(_PARTIAL):
                (self / name).delete()
        if hasattr(self.fs, "abort_mpu"):  # S3 keeps the parts of a killed upload out of sight, and bills for them.
            bucket, prefix, _ = self.fs.split_path(f"{self.path}/")
            with suppress(OSError):  # The credentials may not allow this.
                listing = self.fs.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix)
                for upload in listing.get("Uploads", []):
                    self.fs.abort_mpu(bucket, upload["Key"], upload["UploadId"])

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """The file appears under its name only if the block ends well."""
        with self._explained("write"):
            self._make_folder()
            writer = self._on_disk if self.local else self._as_object if self.fs.async_impl else self._on_server
            with writer() as file:
                yield file
                self.guard()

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
    def _as_object(self) -> Iterator[BinaryIO]:
        file = self.fs.open(self.path, "wb", autocommit=False)
        try:
            yield file
            file.close()
        except BaseException:
            file.closed = True  # Azure publishes a file when it is closed, whatever `autocommit` says.
            file.discard()
            raise
        file.commit()

    @contextmanager
    def _on_server(self) -> Iterator[BinaryIO]:
        """The partial file is beside the target, because a server cannot rename from one disk to another."""
        partial = f"{self.path.rpartition('/')[0]}/.{secrets.token_hex(6)}{_PARTIAL}"
        try:
            with self.fs.open(partial, "wb") as file:
                yield file
            self.fs.mv(partial, self.path)
        except BaseException:
            with suppress(OSError):
                self.fs.rm_file(partial)
            raise

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        self.guard()
        try:
            yield
        except OSError as error:
            self.guard()  # It knows the cause if the folder has gone meanwhile.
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


def _file_system(url: str) -> tuple[Any, str]:
    """Other processes write these folders, so no listing may be cached. Only object stores take an option for that."""
    try:
        if fsspec.get_filesystem_class(url.partition(":")[0]).async_impl:
            return fsspec.core.url_to_fs(url, use_listings_cache=False)
        fs, path = fsspec.core.url_to_fs(url)
    except Exception as error:  # Each remote file system has exceptions of its own.
        raise InputError(f"cannot open {url}: {error}") from None
    fs.invalidate_cache()
    return fs, path
