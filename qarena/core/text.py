"""Reads the text files that people bring, however they were saved."""

from pathlib import Path

import chardet

from qarena.core.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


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
    return decode(read_bytes(path, limit_bytes))


def decode(data: bytes) -> str:
    """Returns text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    text = data.decode(encoding or "cp1252", errors="replace")
    # Files that were concatenated have byte order marks inside, and DOS ends a file with Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
