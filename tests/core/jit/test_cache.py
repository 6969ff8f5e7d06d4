import os
import subprocess
import sys

GAME = """
from typing import NamedTuple
from qarena.core.jit.decorators import compiled
from prizes import prize

@compiled
class Toy(NamedTuple):
    def play(self):
        return 10 * prize()
"""
HELPER = """
from qarena.core.jit.decorators import inline

@inline
def prize():
    return 1
"""
KERNEL = """
from qarena.core.jit.decorators import kernel

@kernel
def play(game):
    return game.play()
"""
RUN = "from kernels import play; from toy import Toy; print(play(Toy()), 'cached' if play.stats.cache_hits else 'new')"


def test_a_kernel_is_loaded_from_disk_until_any_source_behind_it_changes(tmp_path):
    def run(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        environment = os.environ | {"QARENA_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", RUN], cwd=tmp_path, env=environment, text=True).strip()

    assert run(toy=GAME, prizes=HELPER, kernels=KERNEL) == "10 new"
    assert run() == "10 cached"
    assert run(toy=GAME.replace("10", "20")) == "20 new"
    assert run(prizes=HELPER.replace("1", "2")) == "40 new"
    for file in (tmp_path / "cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert run() == "40 new"
