import os
from types import SimpleNamespace

import psutil
import pytest

from qarena.core import machine

NO_LIMIT = "9223372036854771712"


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "1000"}, 3, 1000),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 64, 10**12),
        ("0::/job/step", {"job/cpu.max": "2 1", "job/memory.max": "500", "job/step/memory.max": "max"}, 2, 500),
        (  # A container sees its own cgroup at the root, whatever its path is on the host.
            "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
            {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100", "memory/memory.limit_in_bytes": "700"},
            4,
            700,
        ),
        (
            "5:memory:/slurm/job\n3:cpu,cpuacct:/",
            {
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": NO_LIMIT,
                "memory/slurm/job/memory.limit_in_bytes": "900",
            },
            64,
            900,
        ),
        (None, {}, 64, 10**12),
    ],
)
def test_the_tightest_cgroup_limit_counts(tmp_path, monkeypatch, membership, files, cores, memory):
    for name, text in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**12))
    assert (machine.usable_cores(), machine.total_memory()) == (cores, memory)
