"""A table in one file, as checkpoints and exports keep it. Every byte is under a checksum, and none is code.

magic (8 bytes)  version (u32)  checksum of both (u32)
segments, one after another
manifest (msgpack)
its length (u64)  its checksum (u64)
"""

import io
import struct
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, BinaryIO, Self

import msgpack
import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from qarena.store.errors import Damaged, NewerFormat
from qarena.store.rows import Reader, Rows, Schema, concatenate, empty_rows
from qarena.store.segments import (
    Encoded,
    Segment,
    covering,
    describe_schema,
    read_schema,
    select,
    value_layout,
)

_HEADER = struct.Struct("<8sII")
_FOOTER = struct.Struct("<QQ")


@dataclass(frozen=True)
class FileFormat:
    noun: str
    magic: bytes
    version: int
    compressed: bool

    def header(self, version: int) -> bytes:
        return _HEADER.pack(self.magic, version, zlib.crc32(self.magic + version.to_bytes(4, "little")))


EXPORT = FileFormat("export", b"QARENAEX", version=1, compressed=True)


def write_archive(
    file: BinaryIO, form: FileFormat, schema: Schema, segments: Iterable[Encoded], facts: Mapping[str, Any]
) -> int:
    """Returns the number of rows."""
    file.write(form.header(form.version))
    described, stored = [], []
    for segment, data in segments:
        described.append(segment.without_index()[:6])
        data = _deflate(data) if form.compressed else data
        stored.append((len(data), checksum(data)) if form.compressed else (segment.size, segment.checksum))
        file.write(data)
    manifest = msgpack.packb({"schema": describe_schema(schema), "segments": described, "stored": stored, **facts})
    file.write(manifest + _FOOTER.pack(len(manifest), checksum(manifest)))
    return sum(rows for rows, *_ in described)


class Archive:
    """An open file. It stays readable on a local disk even if retention deletes it meanwhile."""

    def __init__(self, file: BinaryIO, form: FileFormat, name: str) -> None:
        self._file, self._form, self._name = file, form, name
        self._lock = threading.Lock()
        try:
            self.facts = self._read_manifest()
            self.schema = read_schema(self.facts["schema"])
            self._segments = [Segment(*segment) for segment in self.facts["segments"]]
        except BaseException:
            file.close()
            raise
        self._offsets = list(accumulate((size for size, _ in self.facts["stored"]), initial=_HEADER.size))
        self._layout = value_layout(self.schema)
        self.rows = sum(segment.rows for segment in self._segments)

    def verify(self) -> None:
        for index in range(len(self._segments)):
            self._stored(index)

    def pieces(self) -> Iterator[Rows]:
        return map(self._piece, range(len(self._segments)))

    def load_into(self, reader: Reader) -> None:
        reader.clear()
        for rows in self.pieces():
            reader.load(rows)

    def lookup(self, keys: np.ndarray) -> Rows:
        """The rows that exist among sorted, distinct `keys`."""
        found = [select(self._piece(index), keys) for index in covering(self._segments, keys)]
        return concatenate([empty_rows(self.schema), *found])

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _piece(self, index: int) -> Rows:
        segment, data = self._segments[index], self._stored(index)
        return segment.decode(_inflate(data, segment.size) if self._form.compressed else data, self._layout)

    def _stored(self, index: int) -> bytes:
        size, expected = self.facts["stored"][index]
        data = self._read(self._offsets[index], size)
        if checksum(data) != expected:
            raise self._damaged("a segment fails its checksum")
        return data

    def _read_manifest(self) -> dict[str, Any]:
        self._file.seek(0, io.SEEK_END)  # An SFTP file does not return its new offset.
        size = self._file.tell()
        header = self._read(0, _HEADER.size)
        if not header.startswith(self._form.magic):
            raise Damaged(f"{self._name} is not a qarena {self._form.noun}, or its start is damaged")
        if size < _HEADER.size + _FOOTER.size:
            raise self._damaged("it is cut short")
        version = _HEADER.unpack(header)[1]
        if header != self._form.header(version):
            raise self._damaged("its header fails its checksum")
        if version > self._form.version:
            raise NewerFormat(self._name, version, self._form.version)
        length, expected = _FOOTER.unpack(self._read(size - _FOOTER.size, _FOOTER.size))
        if length > size - _HEADER.size - _FOOTER.size:
            raise self._damaged("it is cut short")
        manifest = self._read(size - _FOOTER.size - length, length)
        if checksum(manifest) != expected:
            raise self._damaged("its manifest fails its checksum")
        return msgpack.unpackb(manifest)

    def _read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def _damaged(self, how: str) -> Damaged:
        return Damaged(f"{self._name} is damaged: {how}")


def _deflate(data: bytes) -> bytes:
    # Bytes of like significance are put together, as differences: rising keys and floats' exponents then shrink.
    planes = np.frombuffer(data, np.uint8).reshape(-1, 4).T.ravel()
    return zlib.compress(np.diff(planes, prepend=np.uint8(0)).tobytes(), 1)


def _inflate(data: bytes, size: int) -> bytes:
    planes = np.frombuffer(zlib.decompressobj().decompress(data, size), np.uint8).cumsum(dtype=np.uint8)
    return planes.reshape(4, -1).T.tobytes()
