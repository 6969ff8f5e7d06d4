"""Writes named arrays as Parquet, NPZ or CSV."""

import csv
import io
import math
import re
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np

from qarena.core.errors import InputError
from qarena.export.table_columns import Columns

_CSV_BATCH = 65_536
_CHANGED_BY_SPREADSHEETS = re.compile(
    r"""[=+@-].*                    # a formula
    | \d{12,} | 0\d+                # a number that is rounded, or loses its leading zeros
    | \d+([,.:/eE-]\d+){1,2}        # a decimal, a time, a date or a power of ten
    """,
    re.VERBOSE | re.DOTALL,
)
_LIBRARIES = {".parquet": "pyarrow", ".onnx": "onnx"}


def check_library(suffix: str) -> None:
    if suffix in _LIBRARIES and not find_spec(library := _LIBRARIES[suffix]):
        raise InputError(f"{suffix} files need {library}: install qarena with its `{suffix[1:]}` extra")


def write_parquet(file: BinaryIO, columns: Columns) -> None:
    """An array with two axes becomes a column of lists."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = {
        name: pa.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1]) if column.ndim == 2 else column
        for name, column in columns.items()
    }
    pq.write_table(pa.table(arrays), file, compression="zstd")


def write_npz(file: BinaryIO, columns: Columns) -> None:
    np.savez_compressed(file, **columns)  # type: ignore[arg-type]  # No column is called allow_pickle.


def write_csv(file: BinaryIO, columns: Columns) -> None:
    text = io.TextIOWrapper(file, "utf-8", newline="")
    lines = csv.writer(text, lineterminator="\n")
    lines.writerow(columns)
    for first in range(0, max(map(len, columns.values())), _CSV_BATCH):
        lines.writerows(zip(*(_fields(column[first:][:_CSV_BATCH]) for column in columns.values()), strict=True))
    text.detach()


def _fields(column: np.ndarray) -> list[object]:
    values = column.tolist()
    if column.dtype == np.uint64:  # A spreadsheet would round keys as numbers.
        return [f"0x{key:016x}" for key in values]
    if column.dtype.kind == "U":
        return [f"'{text}" if _CHANGED_BY_SPREADSHEETS.fullmatch(text.strip()) else text for text in values]
    return ["" if math.isnan(number) else number for number in values]


WRITERS = {".parquet": write_parquet, ".npz": write_npz, ".csv": write_csv}
