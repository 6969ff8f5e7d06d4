"""Reads the text files that people bring, however they were saved."""

import codecs
from pathlib import Path

from qarena.core.errors import InputError

# UTF-32's marks begin as UTF-16's do, so they are tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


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
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or, failing those, Windows-1252."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    text = text.replace("\ufeff", "").removesuffix("\x1a")  # marks of files joined together; DOS's end of file
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:1024]
    if head.count(0) > len(head) // 4:  # UTF-16 without a mark: Latin letters have a zero in every other byte
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return "utf-8"
