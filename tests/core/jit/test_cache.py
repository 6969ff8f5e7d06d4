"""Each run is a process of its own, which calls one kernel for each way in which a value can be compiled in."""

import json
import os
import socket
import subprocess
import sys

import numba
import pytest
import xxhash

from qarena.core.jit import cache
from qarena.core.jit.decorators import kernel
from qarena.core.jit.fingerprint import fingerprint

GAMES = """
import importlib
import os
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import prizes
from numba.extending import overload, overload_method
from prizes import prize
from qarena.core.jit.decorators import compiled, inline

BESIDE = int(Path(__file__).with_name("prize.txt").read_text())
TABLE = np.array([0] * 5000 + [BESIDE])
VARIABLE = int(os.environ["PRIZE"])
late = importlib.import_module("late").late

def paying(amount):
    return inline(lambda: amount)

enclosed = paying(BESIDE)

@inline
def by_default(amount=BESIDE):
    return amount

@numba.njit
def jitted():
    return BESIDE

def overloaded(): ...

@overload(overloaded)
def _():
    return lambda: BESIDE

@overload_method(numba.types.Integer, "prize_of")
def _(number):
    return lambda number: BESIDE

def game(name, play):
    methods = {"play": play, "show": lambda self: "text", "__module__": __name__}
    globals()[name] = compiled(type(name, (NamedTuple("Base", []),), methods))
    return globals()[name]()

GAMES = [
    game("literal", lambda self: 1 + 0),
    game("data_file", lambda self: BESIDE),
    game("array", lambda self: TABLE[5000]),
    game("environment", lambda self: VARIABLE),
    game("imported_helper", lambda self: prize()),
    game("module_attribute", lambda self: prizes.AMOUNT),
    game("imported_by_a_call", lambda self: late()),
    game("closure", lambda self: enclosed()),
    game("default_argument", lambda self: by_default()),
    game("numba_function", lambda self: jitted()),
    game("numba_overload", lambda self: overloaded()),
    game("numba_method", lambda self: len(self).prize_of()),
]
"""
HELPER = """
from qarena.core.jit.decorators import inline

AMOUNT = 1

@inline
def prize():
    return 1

@inline
def late():
    return 1
"""
KERNEL = """
from qarena.core.jit.decorators import kernel

@kernel
def play(game):
    return game.play()
"""
RUN = """
import json, games, kernels
paid = {type(game).__name__: kernels.play(game) for game in games.GAMES}
print(json.dumps([paid, len(kernels.play.stats.cache_hits)]))
"""


@pytest.fixture
def run(tmp_path):
    def run(prize, games=GAMES):
        """Returns what each game pays, and how many of the kernels came from the cache."""
        helper = HELPER.replace("1", str(prize))
        files = {
            "games.py": games,
            "prizes.py": helper,
            "late.py": helper,
            "kernels.py": KERNEL,
            "prize.txt": str(prize),
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        environment = os.environ | {"QARENA_CACHE": str(tmp_path / "cache"), "PRIZE": str(prize)}
        return json.loads(subprocess.check_output([sys.executable, "-Bc", RUN], cwd=tmp_path, env=environment))

    return run


def test_a_kernel_is_loaded_from_disk_until_anything_that_it_compiles_in_changes(run, tmp_path):
    first, cached = run(1)
    assert (set(first.values()), cached) == ({1}, 0)
    assert run(1, "# Neither of these edits is compiled.\n" + GAMES.replace('"text"', '"words"')) == [first, len(first)]
    # Two of the edited methods fit their stored outlines, which counts as loading.
    assert run(2, GAMES.replace("1 + 0", "1 + 1")) == [dict.fromkeys(first, 2), 2]
    for file in (tmp_path / "cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert run(1) == [first, 0]


ONE_KERNEL = """
from qarena.core.jit.decorators import kernel

@kernel
def triple(number):
    return 3 * number
"""
WITHOUT_FLOCK = """
import errno, fcntl
def refuse(*arguments):
    raise OSError(errno.ENOSYS, "not on this file system")
fcntl.flock = refuse
"""


@pytest.fixture
def triple(tmp_path):
    def triple(before=""):
        """Returns the kernel's answer, and whether it came from the cache."""
        program = before + "\nfrom kernels import triple; print(triple(14), bool(triple.stats.cache_hits))"
        environment = os.environ | {"QARENA_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path, env=environment, text=True)

    (tmp_path / "kernels.py").write_text(ONE_KERNEL)
    return triple


def test_a_kernel_with_a_zeroed_block_is_compiled_again_and_kept(triple, tmp_path):
    assert triple() == "42 False\n"
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    data = bytearray(file.read_bytes())
    machine_code = data.index(b"\x7fELF") + 64 if b"\x7fELF" in data else 512
    data[machine_code : machine_code + 512] = bytes(512)
    file.write_bytes(data)
    assert [triple(), triple()] == ["42 False\n", "42 True\n"]


def test_a_lock_left_on_a_file_system_without_flock_holds_nobody_up(triple, tmp_path):
    triple(WITHOUT_FLOCK)
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    file.unlink()
    file.with_name(f"{file.name}.{socket.gethostname()}.lock").write_text("4321\nanother-host\n")
    assert triple(WITHOUT_FLOCK + "import qarena.core.jit.cache as c; c._PATIENCE_SECONDS = -1") == "42 False\n"


def test_only_damaged_kernels_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    whole = xxhash.xxh3_128_digest(b"code") + b"code"
    for name, data in {"whole": whole, "zeroed": whole[:-2] + bytes(2), "empty": b""}.items():
        (tmp_path / f"{name}.kernel.nbc").write_bytes(data)
    assert cache.remove_damaged_kernels() == 2
    assert [file.name for file in tmp_path.iterdir()] == ["whole.kernel.nbc"]


RECURSIVE = """
import numpy as np
from qarena.core.jit.decorators import kernel

@kernel
def last(items, item, left):
    if left == 0:
        return np.int64(item)
    return last(items, items[item], left - 1)
"""


def test_a_kernel_that_calls_itself_with_other_types_works_in_the_next_process_too(tmp_path):
    (tmp_path / "kernels.py").write_text(RECURSIVE)
    line = [sys.executable, "-Bc", "import kernels, numpy; print(kernels.last(numpy.int8([1, 2, 0]), 0, 5))"]
    environment = os.environ | {"QARENA_CACHE": str(tmp_path / "cache")}
    assert [subprocess.check_output(line, cwd=tmp_path, env=environment) for _ in range(2)] == [b"2\n"] * 2


AMOUNT = 1


@kernel
def amount():
    return AMOUNT


def test_a_compiler_setting_is_part_of_the_fingerprint(monkeypatch):
    usual = fingerprint(amount, ())
    monkeypatch.setenv("NUMBA_CACHE_DIR", "elsewhere")
    assert fingerprint(amount, ()) == usual
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert fingerprint(amount, ()).digest not in (usual.digest, None)


def test_a_kernel_is_not_shared_once_a_value_has_changed_within_the_process(monkeypatch):
    assert fingerprint(amount, (numba.int64,)).digest
    monkeypatch.setitem(globals(), "AMOUNT", 2)
    assert fingerprint(amount, (numba.int64,)).digest is None
