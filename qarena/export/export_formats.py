"""Writes a table in the format that its file's suffix names."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import BinaryIO

from qarena.core.errors import InputError
from qarena.export.bot_description import describe_network
from qarena.export.column_files import WRITERS, check_library
from qarena.export.exports import write_export
from qarena.export.json_export import write_network, write_positions
from qarena.export.quantization import quantize
from qarena.export.row_names import MAX_MOVES
from qarena.export.table_columns import Columns, joined, table_columns
from qarena.play.agent import Agent
from qarena.store.disk.storage_path import StoragePath
from qarena.store.rows import Rows

_OTHER_FORMATS = re.compile(
    r"\.(jsonl|ya?ml|toml|xml|html?|txt|tsv|xlsx?|ods|arrow|feather|npy|mat|h5|hdf5|db|sqlite3?|msgpack"
    r"|pth?|safetensors|tflite|pkl|pickle|joblib|py|js|zip|tar|t?gz|bz2|xz|zst)"
)
"""An export under one of these suffixes would be taken for a format that it is not."""


def export_table(
    path: str | os.PathLike[str], agent: Agent, pieces: Iterable[Rows], bits: int, max_moves: int | None
) -> int:
    """Writes the table in `pieces`, which it may load into the agent's table. Returns the number of rows written."""
    suffix = PurePath(path).suffix.lower()
    _check(suffix, agent, bits)
    if agent.calibration and suffix not in WRITERS:
        agent.calibration.warn_if_outdated()
    with StoragePath.at(path).writing() as file:
        if suffix in WRITERS:
            columns = table_columns(agent, pieces, MAX_MOVES if max_moves is None else max_moves)
            WRITERS[suffix](file, _in_csv_order(columns, agent) if suffix == ".csv" else columns)
            return len(columns["key"])
        if suffix in (".json", ".onnx") or bits < 32:
            return _write_loaded(file, suffix, agent, joined(agent, pieces), bits, max_moves)
        return write_export(file, agent, pieces)


def _check(suffix: str, agent: Agent, bits: int) -> None:
    name, is_network = agent.task.name, agent.value_table.plain_network() is not None
    if _OTHER_FORMATS.fullmatch(suffix):
        raise InputError(f"qarena does not write {suffix} files: use FILE.qarena, .onnx, .json, .parquet, .npz or .csv")
    if suffix in (".csv", ".json", ".onnx") and not (is_network or agent.task.algorithm.row_per_position):
        raise InputError(f"the rows of this {name} table are hashed features: use FILE.qarena, .parquet or .npz")
    if suffix == ".csv" and is_network:
        raise InputError(f"only exact tables export as CSV, and {name}'s is a network: use FILE.parquet or FILE.npz")
    if suffix == ".onnx" and not is_network:
        raise InputError(f"{name}'s table is exact, and ONNX is for networks: use FILE.json, which is by position")
    if bits < 32 and (not is_network or suffix == ".json" or suffix in WRITERS):
        raise InputError("--bits is for a network or an n-tuple table in FILE.onnx or FILE.qarena: leave it out")
    check_library(suffix)


def _write_loaded(file: BinaryIO, suffix: str, agent: Agent, rows: Rows, bits: int, max_moves: int | None) -> int:
    agent.table.load(rows)
    if (network := agent.value_table.plain_network()) is None:
        return write_positions(file, agent, rows, max_moves)
    if suffix == ".json":
        return write_network(file, agent, network)
    numbers, scale = quantize(network.weights, bits)
    network.weights[:] = numbers * scale
    if suffix != ".onnx":
        return write_export(file, agent, [agent.value_table.rows()])
    from qarena.export.onnx_export import write_onnx

    return write_onnx(file, network, numbers, scale, describe_network(agent, network) | {"bits": bits})


def _in_csv_order(columns: Columns, agent: Agent) -> Columns:
    """A CSV file starts with fixed columns and then the stored ones."""
    stored = [column.name for column in agent.task.schema if column.name in columns]
    first = {name: columns[name] for name in ("key", "position", "action", "lookahead_q")}
    return first | {name: columns[name] for name in stored} | columns
