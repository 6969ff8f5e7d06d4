"""Reads the text files that people bring, however they were saved."""

from pathlib import Path

import chardet

from qarena.core.errors import InputError

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
"""What editors and spreadsheets save. Among all that the detector knows, a few words would often fit a rare one."""


def read_bytes(path: str | Path, limit_bytes: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(limit_bytes + 1)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > limit_bytes:
        raise InputError(f"{path} is larger than the limit of {limit_bytes / 2**20:g} MB: split it")
    return data


def read_text(path: str | Path, limit_bytes: int) -> str:
    return decode(read_bytes(path, limit_bytes), str(path))


def decode(data: bytes, name: str = "the input") -> str:
    """Returns text with `\\n` line ends."""
    data = data[:-1] if data.endswith(b"\n\x1a") else data  # DOS ends a file with Ctrl-Z.
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text: save it as plain text, or a spreadsheet as CSV")
    # Files that were concatenated have byte order marks inside.
    return data.decode(encoding, "replace").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
