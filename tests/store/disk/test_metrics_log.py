import json
from itertools import pairwise

import pytest

from qarena.store.disk import metrics_log
from qarena.store.disk.runs import RunFolder, Runs
from qarena.store.disk.storage_path import StoragePath


@pytest.fixture(params=["disk", "url"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(metrics_log, "TAIL_BYTES", 20_000)
    folder = Runs(tmp_path if request.param == "disk" else f"memory://{tmp_path.name}").folder("demo")
    folder.create({}, {})
    return folder


def evaluations(episodes):
    return [{"kind": "evaluation", "task": "nim", "seconds": count, "episodes": count} for count in episodes]


def record(folder, lines):
    for start in range(0, len(lines), 100):
        folder.append_metrics(lines[start : start + 100])


def test_a_long_run_keeps_every_line_but_a_page_or_an_append_reads_little(folder, monkeypatch):
    lines = evaluations(range(20_001))
    record(folder, lines[:-1])
    sizes, read = [], StoragePath.read
    with monkeypatch.context() as patch:
        patch.setattr(StoragePath, "read", lambda *args: sizes.append(len((data := read(*args)) or b"")) or data)
        reopened = RunFolder.at(str(folder))
        reopened.append_metrics(lines[-1:])
        seconds = [line["seconds"] for line in reopened.curves()]
    assert sum(sizes) < 100_000 < len(json.dumps(lines)) / 10
    assert seconds[-1] == 20_000
    assert max(after - before for before, after in pairwise([0, *seconds])) <= 128
    assert folder.metrics() == lines


@pytest.mark.parametrize("length", [30, 3000])
def test_a_curve_drops_what_a_resume_went_back_on(folder, length):
    record(folder, evaluations([*range(length), 20, 25]))
    *kept, resumed, last = [line["episodes"] for line in folder.curves()]
    assert (max(kept) < 20, resumed, last) == (True, 20, 25)


@pytest.mark.parametrize("damage", [StoragePath.delete, lambda path: path.write(b'{"fi')])
def test_the_curves_are_rebuilt_from_the_log(folder, damage):
    lines = evaluations(range(2000))
    record(folder, lines[:1000])
    before = folder.curves()
    damage(folder.root / "curves.json")
    reopened = RunFolder.at(str(folder))
    assert reopened.curves() == before
    record(reopened, lines[1000:])
    assert (reopened.metrics(), reopened.curves()[-1]) == (lines, lines[-1])
