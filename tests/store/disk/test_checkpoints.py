import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from qarena.core.errors import InputError
from qarena.store.disk.checkpoints import CHECKPOINT
from qarena.store.disk.runs import Runs
from qarena.store.errors import Damaged, NewerFormat, StorageFull
from qarena.store.segments import encode, value_layout
from qarena.store.train_stats import TrainStats
from tests.store.helpers import SCHEMA, DictTable, as_dict, random_changes, rows_after


def write(checkpoints, number, count=20, span=64, **options):
    rows = rows_after(SCHEMA, random_changes(number, count, span))
    checkpoints.write(number, SCHEMA, encode([rows], value_layout(SCHEMA)), TrainStats(number), 1.5, {}, **options)
    return rows


def path_of(checkpoints, number):
    return Path(checkpoints.folder.path) / f"{number:06d}.qck"


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("span", [64, 2**64])
@pytest.mark.parametrize("remote", [False, True])
def test_a_checkpoint_is_read_whole_or_by_key(tmp_path, span, remote):
    checkpoints = Runs(f"memory://{tmp_path.name}" if remote else tmp_path).folder("demo").checkpoints("game")
    assert checkpoints.latest() is None
    rows, table = write(checkpoints, 1, 50, span), DictTable()
    with checkpoints.latest() as checkpoint:
        checkpoint.load_into(table)
        assert table.rows == as_dict(rows)
        assert checkpoint.lookup(np.union1d(rows.keys[::7], np.array([2**64 - 1], np.uint64))) == rows[::7]


def test_any_flipped_bit_or_cut_opens_the_checkpoint_before_with_a_warning(checkpoints, caplog):
    rows = write(checkpoints, 1)
    write(checkpoints, 2, count=3)
    path = path_of(checkpoints, 2)
    data = path.read_bytes()
    for at in range(len(data)):
        for wrong in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            path.write_bytes(wrong)
            caplog.clear()
            with checkpoints.latest() as checkpoint:
                assert list(checkpoint.pieces()) == [rows]
            assert "000002.qck" in caplog.text
    with pytest.raises(Damaged):
        checkpoints.open(2)


def test_a_point_read_checks_what_it_reads(checkpoints):
    rows = write(checkpoints, 1)
    with path_of(checkpoints, 1).open("r+b") as file:
        file.seek(120)
        file.write(b"damage")
    with checkpoints.latest(verify=False) as checkpoint, pytest.raises(Damaged):
        checkpoint.lookup(rows.keys[:1])
    with pytest.raises(Damaged, match=r"no checkpoint .* is sound"):
        checkpoints.latest()


def test_a_newer_format_is_refused_by_name_and_not_passed_over(checkpoints, monkeypatch):
    write(checkpoints, 1)
    with monkeypatch.context() as patch:
        patch.setattr("qarena.store.disk.checkpoints.CHECKPOINT", replace(CHECKPOINT, version=7))
        write(checkpoints, 2)
    with pytest.raises(NewerFormat, match=r"000002.qck has format 7.*upgrade"):
        checkpoints.latest()


def test_retention_spares_the_champion(checkpoints):
    for number in range(1, 7):
        write(checkpoints, number)
    checkpoints.retain(2, spare=[2, None])
    assert checkpoints.numbers() == [2, 5, 6]
    with pytest.raises(InputError, match=r"no checkpoint 3 .*it has 2, 5, 6"):
        checkpoints.open(3)


def test_a_kill_during_a_checkpoint_leaves_the_one_before(checkpoints, tmp_path):
    write(checkpoints, 1)
    code = f"""
import os
from qarena.store.disk.storage_path import StoragePath
with StoragePath.at({str(path_of(checkpoints, 2))!r}).writing() as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    assert len(checkpoints.folder.children()) == 2
    with checkpoints.latest() as checkpoint:
        assert checkpoint.number == 1
    checkpoints.retain(3)
    assert checkpoints.folder.children() == ["000001.qck"]


def test_a_write_that_finds_no_room_says_so_and_leaves_the_one_before(checkpoints):
    write(checkpoints, 1)
    rows = rows_after(SCHEMA, random_changes(0, 50_000, 2**20))
    segments = list(encode([rows], value_layout(SCHEMA))) * 100
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, limits[1]))
    try:
        with pytest.raises(StorageFull, match="no room"):
            checkpoints.write(2, SCHEMA, segments, TrainStats(), 0, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoints.folder.children() == ["000001.qck"]
    write(checkpoints, 2)
    assert checkpoints.numbers() == [1, 2]
