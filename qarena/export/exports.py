"""Writes and loads exports, which hold a bot in one file. Nothing here imports Ray or Redis."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import BinaryIO

from qarena.core.errors import InputError
from qarena.learning.stored_tasks import open_task, parse_spec
from qarena.play.agent import Agent, finite
from qarena.play.levels import parse_calibration
from qarena.store.disk.archive import EXPORT, Archive, write_archive
from qarena.store.disk.storage_path import StoragePath
from qarena.store.errors import Damaged
from qarena.store.rows import Rows, Schema
from qarena.store.segments import encode, value_layout


def load_agent(path: str | os.PathLike[str], game: str | None = None) -> Agent:
    """The agent in a file from `qarena export`.

    The file holds no code and can cause none to run, so a game of your own must be named: `game="nim.py:Nim"`.
    """
    agent, archive = open_export(path, game)
    with archive:
        archive.load_into(agent.table)
    return agent


def open_export(path: str | os.PathLike[str], game: str | None) -> tuple[Agent, Archive]:
    """The file's agent with its table still empty, and the rows for it."""
    try:
        archive = Archive(StoragePath.at(path).open(), EXPORT, str(path))
    except FileNotFoundError:
        raise InputError(f"there is no file {path}: `qarena export RUN GAME -o FILE` writes one") from None
    with ExitStack() as unless_opened:
        unless_opened.enter_context(archive)
        agent = Agent(open_task(parse_spec(archive.facts["task"], str(path)), str(path), game))
        if archive.schema != _exported_schema(agent):
            raise Damaged(f"{path} is damaged: its columns are not those of its recipe")
        if "levels" in archive.facts:
            agent.calibration = parse_calibration(archive.facts["levels"], str(path))
        unless_opened.pop_all()
    return agent, archive


def write_export(file: BinaryIO, agent: Agent, pieces: Iterable[Rows]) -> int:
    """Writes the table in `pieces`, for agents like `agent`, and returns the number of rows."""
    facts = {"task": agent.task.spec.without_folders().model_dump_json(), "finite": True}
    segments = encode(map(finite, pieces), value_layout(_exported_schema(agent)))
    levels = {"levels": agent.calibration.to_json()} if agent.calibration else {}
    return write_archive(file, EXPORT, _exported_schema(agent), segments, facts | levels)


def _exported_schema(agent: Agent) -> Schema:
    return tuple(column for column in agent.task.schema if column.name in agent.columns)
