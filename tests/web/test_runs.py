import re
import shutil

import pytest
from prometheus_client.parser import text_string_to_metric_families

import qarena
from qarena.web import limits
from tests.web.conftest import add_sweep


def test_statuses_are_those_of_the_command_line(client, runs):
    expected = [qarena.open_run(name, runs=runs).status().to_json() for name in ("novice", "solved")]
    assert client.get("/api/runs").json() == expected
    assert client.get("/api/runs/solved").json() == expected[1]
    assert client.get("/api/runs/solved/metrics").json() == qarena.open_run("solved", runs=runs).metrics()


def test_metrics_are_read_in_parts(client, runs):
    path, log = "/api/runs/solved/metrics", runs / "solved/metrics.jsonl"
    (runs / "solved/metrics-000001.jsonl").write_text('{"kind": "a"}\n{"cut sho\n{"kind": "b"}\n{"kind": ')
    everything, lines, cursor = client.get(path).json(), [], "0-0"
    while (reply := client.get(path, params={"after": cursor, "limit": 2})).json():
        assert len(reply.json()) <= 2
        lines, cursor = lines + reply.json(), reply.headers["next-cursor"]
    assert (lines, lines[-2:]) == (everything, [{"kind": "a"}, {"kind": "b"}])
    with log.with_name("metrics-000001.jsonl").open("a") as file:
        file.write('"c"}\n')
    assert client.get(path, params={"after": cursor}).json() == [{"kind": "c"}]

    evaluations = [line for line in everything if line["kind"] == "evaluation"]
    assert client.get(f"{path}?kind=evaluation&task=tictactoe").json() == evaluations != []
    assert client.get(f"{path}?kind=evaluation&thinned=true").json() == evaluations
    assert client.get(f"{path}?task=connect4").json() == []
    assert {client.get(f"{path}?{bad}").status_code for bad in ("after=x", "limit=0", "thinned=1&limit=1")} == {422}


def test_a_wrong_address_is_explained(site):
    assert "there is nothing at /run" in site.get("/run", headers={"Accept": "text/html"}).text
    assert "unknown sweep" in site.get("/sweeps/solved").json()["detail"]
    assert site.post("/compare/match?game=tictactoe&run=solved").status_code == 400
    assert site.post("/compare/match?game=tictactoe&run=solved&run=discs").status_code == 404


def test_a_match_is_limited_in_time(site, monkeypatch):
    monkeypatch.setattr(limits, "MATCH_SECONDS", -1)
    assert "with the command" in site.post("/compare/match?game=tictactoe&run=solved&run=novice").json()["detail"]


@pytest.mark.slow
def test_runs_with_different_levels_play_them_all_in_either_order(serve, tmp_path):
    levels = {"short": "#####\n#@$.#\n#####", "long": "######\n#@$ .#\n######\n\n#######\n#@$  .#\n#######"}
    for name, boards in levels.items():
        (file := tmp_path / f"{name}.xsb").write_text(boards)
        qarena.train("sokoban", name=name, levels=file, episodes=20, in_process=True, runs=tmp_path / "runs")
    records = set()
    for order in ("run=short&run=long", "run=long&run=short"):
        client = serve(tmp_path / "runs")
        client.post(f"/compare/match?game=sokoban&{order}").raise_for_status()
        records |= set(re.findall(r"won (\d+), drew (\d+) and lost (\d+)", client.get(f"/compare?{order}").text))
    assert [sum(map(int, record)) for record in records] == [3]


def test_a_game_that_only_one_run_has_is_folded_away(site):
    page = site.get("/compare?run=discs&run=solved&run=novice").text
    assert re.findall(r'<(\w+) id="game-(\w+)', page) == [("section", "tictactoe"), ("details", "connect4")]
    assert "no game in common" in site.get("/compare?run=discs&run=solved").text


def test_a_damaged_run_hides_no_other(client, runs):
    for name in ("run.json", "status.json"):
        (runs / "novice" / name).write_text("{")
    assert [status["run"] for status in client.get("/api/runs").json()] == ["solved"]
    assert "damaged" in client.get("/api/runs/novice").json()["detail"]
    assert "damaged" in client.get("/").text


def test_a_paused_run_and_a_stopped_sweep_are_called_that(client, live, runs):
    add_sweep(runs)
    live.beat(requested_workers=0, moves=671_000, seconds=1)
    for path, state in [
        ("/", "paused"),
        ("/runs/demo/tictactoe", "paused"),
        ("/", "stopped"),
        ("/sweeps/tuning", "stopped"),
    ]:
        page = client.get(path).text
        assert (f'data-state="{state}"' in page, 'data-state="running"' in page, "671k" in page) == (True, False, False)


def test_a_folder_without_runs_is_served(serve, tmp_path):
    client = serve(tmp_path / "none")
    assert client.get("/api/runs").json() == []
    assert "no runs yet" in client.get("/").text


def test_scale_and_stop_reach_the_coordinator(client, live):
    assert client.post("/api/runs/demo/scale", json={"workers": 3}).json()["state"] == "running"
    assert (live.beat().workers, live.beat().stop) == ({"tictactoe": 3}, False)
    client.post("/api/runs/demo/scale", content='{"workers": 0, "game": "tic-tac-toe"}').raise_for_status()
    client.post("/api/runs/demo/stop").raise_for_status()
    assert (live.beat().workers, live.beat().stop) == ({"tictactoe": 0}, True)


def test_a_bad_scale_changes_nothing(client, live):
    bodies = [{"workers": -1}, {"workers": True}, {"workers": 10**6}, {}, {"workers": 1, "game": "chess"}]
    assert [client.post("/api/runs/demo/scale", json=body).status_code for body in bodies] == [422] * 4 + [404]
    assert client.get("/api/runs/demo/stop").status_code == 405
    assert (live.beat().workers, live.beat().stop) == ({}, False)


def test_a_finished_run_cannot_be_scaled_and_is_already_stopped(client):
    assert client.post("/api/runs/solved/scale", json={"workers": 2}).status_code == 409
    assert client.post("/api/runs/solved/stop").json()["state"] == "finished"


def test_names_cannot_leave_the_runs_folder(client, runs, monkeypatch):
    outside = shutil.copytree(runs / "solved", runs.parent / "outside")
    shutil.copy(outside / "run.json", runs.parent)
    monkeypatch.chdir(runs.parent)
    for name in ("outside", "%2E%2E", "..%2Foutside", "..%5Coutside", str(outside).replace("/", "%2F"), "~", "a%00"):
        for path in (f"/api/runs/{name}", f"/api/runs/{name}/tictactoe/query", f"/compare?run={name}"):
            assert client.get(path).status_code == 404, path
        assert client.post(f"/api/runs/{name}/stop").status_code == 404


def test_a_game_is_never_a_file_to_load(client, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("open('loaded', 'w').close()")
    monkeypatch.chdir(tmp_path)
    assert client.get("/api/runs/solved/mine.py:Game/query").status_code == 404
    assert not (tmp_path / "loaded").exists()


def test_prometheus_reads_runs_and_requests(client, live):
    for name in ("solved", "novice", "nobody"):
        client.get(f"/api/runs/{name}")
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["qarena_episodes_total", "solved", "tictactoe"] == 30_000
    assert samples["qarena_workers", "demo", "tictactoe"] == samples["qarena_run_state", "demo", "running"] == 1
    assert samples["qarena_http_request_seconds_count", "/api/runs/{run}", "200"] == 2
    assert samples["qarena_http_request_seconds_count", "/api/runs/{run}", "404"] == 1
