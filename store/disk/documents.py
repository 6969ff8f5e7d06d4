"""A folder of JSON documents, each of which is replaced atomically."""

import json
import os
from typing import Any, Self

from qarena.store.disk.storage_path import StoragePath
from qarena.store.errors import Damaged


class DocumentFolder:
    """Making one touches no file. `at(str(folder))` names the same folder in another process."""

    def __init__(self, path: StoragePath) -> None:
        self.root = path
        self.name = path.name

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> Self:
        return cls(StoragePath.at(location))

    def __str__(self) -> str:
        return str(self.root)

    def write(self, document: str, value: Any) -> None:
        self._path(document).write(_encode(value))

    def write_new(self, document: str, value: Any) -> bool:
        """Writes the document unless it exists. Of several processes at once, one succeeds."""
        return self._path(document).create(_encode(value))

    def read(self, document: str) -> Any:
        """Returns None if there is no such document."""
        data = self._path(document).read()
        try:
            return None if data is None else json.loads(data)
        except ValueError:
            raise Damaged(f"{self._path(document)} is damaged: it is not JSON") from None

    def delete(self, document: str) -> None:
        self._path(document).delete()

    def _path(self, document: str) -> StoragePath:
        return self.root / f"{document}.json"


def _encode(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"
