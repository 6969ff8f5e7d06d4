"""Writes and loads exports, which hold a bot in one file. Nothing here imports Ray or Redis."""

import csv
import io
import os
import re
from collections.abc import Iterable
from typing import BinaryIO

from qarena.core.errors import InputError
from qarena.games import registry
from qarena.inference.row_names import RowName, name_rows
from qarena.inference.stored_tasks import parse_spec, task_with_game
from qarena.learning.agent import Agent
from qarena.store.disk.archive import Archive, FileFormat, write_archive
from qarena.store.disk.storage_path import StoragePath
from qarena.store.errors import Damaged
from qarena.store.rows import Rows, Schema, empty_rows
from qarena.store.segments import encode, value_layout

EXPORT = FileFormat("export", b"QARENAEX", version=1, compressed=True)
_CHANGED_BY_SPREADSHEETS = re.compile(
    r"""[=+@-].*                    # a formula
    | \d{12,} | 0\d+                # a number that is rounded, or loses its leading zeros
    | \d+([,.:/eE-]\d+){1,2}        # a decimal, a time, a date or a power of ten
    """,
    re.VERBOSE | re.DOTALL,
)


def load_agent(path: str | os.PathLike[str], game: str | None = None) -> Agent:
    """The agent in a file from `qarena export`.

    The file holds no code and can cause none to run, so a game of your own must be named: `game="nim.py:Nim"`.
    """
    try:
        archive = Archive(StoragePath.at(path).open(), EXPORT, str(path))
    except FileNotFoundError:
        raise InputError(f"there is no file {path}: `qarena export RUN GAME -o FILE` writes one") from None
    with archive:
        agent = Agent(task_with_game(parse_spec(archive.facts["task"], str(path)), game, str(path)))
        if archive.schema != _exported_schema(agent):
            raise Damaged(f"{path} is damaged: its columns are not those of its recipe")
        archive.load_into(agent.table)
    return agent


def write_export(file: BinaryIO, agent: Agent, pieces: Iterable[Rows]) -> int:
    """Writes the table in `pieces`, for agents like `agent`, and returns the number of rows."""
    spec = agent.task.spec
    if path := registry.game_file(spec.game):  # The file must not reveal the exporter's folders.
        spec = spec.model_copy(update={"game": f"{path.name}:{spec.game.rpartition(':')[2]}"})
    segments = encode(pieces, value_layout(_exported_schema(agent)))
    return write_archive(file, EXPORT, _exported_schema(agent), segments, {"task": spec.model_dump_json()})


def _exported_schema(agent: Agent) -> Schema:
    return tuple(column for column in agent.task.schema if column.name in agent.columns)


def write_csv(file: BinaryIO, agent: Agent, pieces: Iterable[Rows]) -> int:
    """Writes a line for each row. Keys are in hexadecimal, since a spreadsheet would round them as numbers."""
    whole, pieces = Agent(agent.task), list(pieces)
    for rows in pieces:
        whole.table.load(rows)
    names = name_rows(whole, {key for rows in pieces for key in rows.keys.tolist()})
    text = io.TextIOWrapper(file, "utf-8", newline="")
    lines = csv.writer(text, lineterminator="\n")
    lines.writerow(["key", *RowName._fields, *agent.value_table.readable(empty_rows(agent.task.schema)).columns])
    for rows in map(agent.value_table.readable, pieces):
        for key, *cells in zip(rows.keys.tolist(), *(column.tolist() for column in rows.columns.values()), strict=True):
            name = names.get(key)
            move = (_as_text(name.position), _as_text(name.action), name.q) if name else ("", "", "")
            lines.writerow([f"0x{key:016x}", *move, *cells])
    text.detach()
    return sum(map(len, pieces))


def _as_text(cell: str) -> str:
    return f"'{cell}" if _CHANGED_BY_SPREADSHEETS.fullmatch(cell.strip()) else cell
