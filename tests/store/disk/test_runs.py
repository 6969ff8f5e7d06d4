from pathlib import Path

import pytest

from qarena.core.errors import InputError
from qarena.store.disk.runs import RunFolder, Runs, split_reference
from qarena.store.errors import Damaged, NewerFormat
from qarena.store.location import locate, note_redis
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord
from tests.redis_servers import RedisServer


@pytest.fixture(params=["disk", "url"])
def runs(request, tmp_path):
    return Runs(tmp_path / "runs" if request.param == "disk" else f"memory://{tmp_path.name}/runs")


def test_a_run_keeps_its_job_tasks_documents_and_metrics(runs):
    assert runs.names() == []
    folder = runs.folder("démo-1.2")
    folder.create({"seed": 3}, {"2048": "{}", "../x": "[]"})
    folder.write("status", {"state": "running"})
    folder.set_champion("2048", 4)
    folder.append_metrics([{"episodes": 1}])
    folder.append_metrics([{"episodes": 2}, {"episodes": 3}])
    for found in (runs.find("démo-1.2"), runs.find(str(folder)), RunFolder.at(f"{folder}/")):
        assert (found.manifest.job, found.manifest.tasks) == ({"seed": 3}, ("2048", "../x"))
        assert (found.task_spec("../x"), found.read("status"), found.read("other")) == (
            "[]",
            {"state": "running"},
            None,
        )
        assert (found.champion("2048"), found.champion("../x")) == (4, None)
        assert [record["episodes"] for record in found.metrics()] == [1, 2, 3]
    assert runs.names() == ["démo-1.2"]
    assert (folder.root / "tasks").children() == ["%2E.%2Fx.json", "2048.json"]


def test_an_existing_run_is_never_overwritten(runs):
    runs.folder("demo").create("first", {"game": "1"})
    with pytest.raises(InputError, match="already exists"):
        runs.folder("demo").create("second", {"game": "2"})
    assert (runs.find("demo").manifest.job, runs.find("demo").task_spec("game")) == ("first", "1")


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../x", "a/b", "a\\b", "/etc", "-x", "a@1", "a b", "a\n", "a\0", "x" * 81]
)
def test_a_name_cannot_leave_the_runs_folder(runs, name):
    with pytest.raises(InputError, match="cannot name a run"):
        runs.folder(name)


def test_an_unknown_run_gets_a_suggestion(runs):
    with pytest.raises(InputError, match="nor any other"):
        runs.find("demo")
    runs.folder("demo").create({}, {})
    with pytest.raises(InputError, match="did you mean 'demo'"):
        runs.find("dmeo")
    with pytest.raises(InputError, match="no run at"):
        runs.find("some/where")


def test_the_runs_folder_comes_from_the_argument_then_the_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QARENA_RUNS", raising=False)
    assert str(Runs().root) == str(tmp_path / "runs")
    monkeypatch.setenv("QARENA_RUNS", "elsewhere")
    assert (str(Runs().root), str(Runs("given").root)) == (str(tmp_path / "elsewhere"), str(tmp_path / "given"))


def test_a_runs_folder_that_cannot_be_used_is_bad_input(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        Runs(tmp_path / "file").folder("demo").create({}, {})
    with pytest.raises(InputError, match="cannot open"):
        Runs("nonsense://bucket")
    with pytest.raises(InputError, match="password"):
        Runs("memory://me:s3cret@host/runs")


def test_a_torn_line_of_metrics_costs_only_itself(tmp_path):
    folder = Runs(tmp_path).folder("demo")
    folder.create({}, {})
    Path(str(folder), "metrics.jsonl").write_text('{"episodes": 1}\n{"epis')
    folder.append_metrics([{"episodes": 3}])
    assert folder.metrics() == [{"episodes": 1}, {"episodes": 3}]


@pytest.mark.parametrize(("text", "error"), [("{", Damaged), ("[]", Damaged), ('{"format": 3}', NewerFormat)])
def test_a_damaged_or_newer_run_is_refused(tmp_path, text, error):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(error):
        _ = RunFolder.at(tmp_path).manifest


def test_references_name_a_run_and_a_checkpoint():
    assert split_reference("demo") == ("demo", None)
    assert split_reference("runs/demo@12") == ("runs/demo", 12)
    assert split_reference("demo@best") == ("demo", "best")
    assert split_reference("/home/me@work/demo") == ("/home/me@work/demo", None)
    with pytest.raises(InputError, match="RUN@best"):
        split_reference("demo@-1")


def test_a_run_is_located_in_its_redis_only_while_that_holds_this_run(tmp_path, caplog, monkeypatch):
    folder = Runs(tmp_path).folder("demo")
    folder.create({}, {"game": "{}"})
    with RedisServer("--requirepass", "s3cret") as redis:
        url = redis.url.replace("//", "//:s3cret@")
        note_redis(folder, url)
        assert "s3cret" not in Path(str(folder), "redis.json").read_text()
        assert locate("demo", tmp_path, url).record is None

        RunRecord(connect(url), "demo").claim(folder.manifest.id, "session").describe({}, {"game": "{}"})
        assert locate("demo", tmp_path).record is None and "password" in caplog.text
        elsewhere = locate("demo", tmp_path / "elsewhere", url)
        assert (elsewhere.folder, elsewhere.tasks(), elsewhere.task_spec("game")) == (None, ("game",), "{}")
        monkeypatch.setenv("QARENA_REDIS_PASSWORD", "s3cret")
        assert locate("demo", tmp_path).record.read().alive

        Runs(tmp_path / "namesake").folder("demo").create({}, {})
        assert locate("demo", tmp_path / "namesake", url).record is None
    assert locate("demo", tmp_path).record is None and "cannot reach Redis" in caplog.text
