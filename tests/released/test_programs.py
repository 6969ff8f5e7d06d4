"""Programs, games, jobs and command lines that were written against commit a480fe9 keep working."""

import csv
import json
import runpy
import subprocess
from pathlib import Path

import httpx
import pytest

import qarena
import qarena.games.kit
from tests.released.helpers import (
    HERE,
    POSITIONS,
    QARENA,
    QUIET,
    answers,
    assert_holds,
    command,
    command_json,
    first_move_visits,
    stored_answers,
)

RUNS = stored_answers()["runs"]
PLACE = ["--in-process", "--threads", 1]


def flags(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def test_the_public_names_are_there():
    names = "Agent InputError QarenaError Run RunStatus Solution Tournament"
    for name in f"{names} load_agent open_run resume solve tournament train".split():
        assert name in qarena.__all__ and getattr(qarena, name)
    names = "Facts InputError Random count_ones game inline lowest_one mix read_marks signed square_images"
    for name in names.split():
        assert name in qarena.games.kit.__all__ and getattr(qarena.games.kit, name)


def test_the_kit_gives_what_it_gave():
    """Stored keys depend on these."""
    kit = qarena.games.kit
    assert (kit.mix(1), kit.signed(2**63), kit.count_ones(11), kit.lowest_one(12)) == (
        -7995527694508729151,
        -(2**63),
        3,
        2,
    )
    assert kit.square_images(2) == (
        (1, 3, 0, 2),
        (3, 2, 1, 0),
        (2, 0, 3, 1),
        (0, 2, 1, 3),
        (2, 3, 0, 1),
        (3, 1, 2, 0),
        (1, 0, 3, 2),
    )
    facts = kit.Facts("name", 2, 3, 4, True, 2, (3, 3), ((0, 1),), ((1, 0),), {"bonus": 1.0})
    assert (facts.version, facts.chance, facts.symmetries, facts.cells) == (4, True, 2, (3, 3))
    assert (facts.tuples, facts.cell_images, facts.rewards) == (((0, 1),), ((1, 0),), {"bonus": 1.0})


@pytest.mark.parametrize("program", ["train_and_ask", "rate_players", "solve_levels", "environments"])
def test_a_program_runs(program):
    runpy.run_path(f"{program}.py", run_name="__main__")


@pytest.mark.parametrize("game", ["piles.py:Piles", "race.py:Race", "race.py:Wager"])
def test_a_game_keeps_every_law(game):
    report = command_json("check-game", game, "--positions", 100, "--seed", 1)
    assert report["passed"]
    assert {"game", "positions", "games", "laws"} <= report.keys()


@pytest.mark.parametrize(
    ("flaw", "law"),
    [(1, "estimates"), (2, "estimates"), (3, "estimates"), (4, "symmetries"), (5, "chance")],
    ids=["known_value", "heuristic_value", "move_heuristic", "apply_symmetry", "sample_outcome"],
)
def test_a_flaw_in_an_optional_method_is_not_passed_over(flaw, law):
    report = command_json("check-game", "piles.py:Piles", "--positions", 100, f"--set=game.flaw={flaw}", status=1)
    assert law in [found["law"] for found in report["laws"] if found["verdict"] == "broken"]


def test_a_game_with_every_optional_method_is_learned_and_shipped():
    settings = QUIET | {"game.size": 4, "symmetry": True, "epsilon": 1}
    run = qarena.train("piles.py:Piles", name="turned", episodes=300, seed=1, set=settings, **HERE)
    options = run.agent().query("2,2").actions
    assert [option.after for option in options] == ["2,2 a1", "2,2 a2", "2,2 b1", "2,2 b2"]
    assert options[0].visits == options[2].visits > 0
    assert [option.q for option in options] == pytest.approx([-1, -1, -1, -1], abs=0.2)
    command("export", "turned", "piles", "-o", "piles.qarena")
    assert qarena.load_agent("piles.qarena", game="piles.py:Piles").act("2,2 b1") == "a1"

    settings |= {"symmetry": False, "rows": "actions", "rewards.bonus": 2}
    run = qarena.train("piles.py:Piles", name="taught", episodes=300, seed=1, set=settings, **HERE)
    assert run.agent().query("1,1").value == pytest.approx(-3, abs=0.5)


def test_the_default_methods_can_be_called_from_python():
    class Calm:
        def uniform(self):
            return 0.9

    assert runpy.run_path("piles.py")["Piles"]().metrics((1, 0), 0, Calm()) == (2.0, False)
    race = runpy.run_path("race.py")["Race"]()
    assert (race.start(Calm()), race.key(3), race.play(5, 2), race.name_action(5, 2)) == (0, 3, (7, 1.0), "2!")


def test_every_name_after_set_steers_learning():
    settings = {"tuples": "01 45", "learning_rate": 0.5, "td_lambda": 0.3, "restarts": 2, "restarts_after": 0}
    changes = {"learning_rate": 0.1, "td_lambda": 0.9, "restarts": 0, "2048.restarts_after": 1000, "tanh": "true"}

    def learned(name, change):
        command("train", 2048, "--name", name, "--episodes", 5, "--seed", 1, *PLACE, *flags(settings | QUIET | change))
        return answers(qarena.open_run(name).agent(), "2048")

    plain = learned("plain", {})
    assert learned("again", {}) == plain
    assert [name for name, value in changes.items() if learned(name, {name: value}) == plain] == []


def test_a_job_file_trains():
    status = command_json(
        "train", "job.toml", "--set", "connect4.td_lambda=0.2", "--set", "learning_rate_floor=0.05", *PLACE
    )
    assert (status["run"], status["state"]) == ("nightly", "finished")
    episodes = {game: task["episodes"] for game, task in status["tasks"].items()}
    assert episodes == {"tictactoe": 30, "2048": 30, "connect4": 30}
    assert first_move_visits(qarena.open_run("nightly").agent("tictactoe")) == 30


def test_commands_that_read_a_run():
    assert_holds(command_json("status", "exact")["tasks"]["tictactoe"], RUNS["exact"]["status"])
    assert all(name in command("status") for name in RUNS)
    assert command_json("stop", "exact", "--no-wait")["state"] == "finished"
    assert command_json("eval", "exact@1", "tictactoe", "--games", 4, "--depth", 1, "--seed", 1)["games"] == 4
    assert {"mean_score", "intervals", "mean_max_tile", "reached"} <= set(
        command_json("eval", "tiles", 2048, "--games", 4)
    )
    result = command_json("tournament", "tictactoe", "exact", "random", "--games", 4, "--no-save", "--in-process")
    assert {"a", "b", "wins", "draws", "losses", "distinct", "gap", "places"} <= result["pairs"][0].keys()
    assert "#@$ .#" in command("levels", "levels.xsb", "--level", 1, "--skip-invalid")
    command("report", *RUNS, "--output", "report.html")
    assert "tiles" in Path("report.html").read_text("utf-8")
    command("export", "exact", "tictactoe", "--output", "table.csv")
    rows = list(csv.DictReader(Path("table.csv").read_text().splitlines()))
    assert len(rows) == RUNS["exact"]["status"]["rows"]
    assert {"key", "position", "action", "lookahead_q", "value", "visits"} <= rows[0].keys()


@pytest.fixture
def client():
    line = [*QARENA, "serve", "--host", "127.0.0.1", "--port", "0", "--runs", "runs", "--token", "s3cret" * 4, "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, headers = json.loads(server.stdout.readline())["url"], {"Authorization": f"Bearer {'s3cret' * 4}"}
            with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.kill()


def test_the_http_routes(client):
    stored, query = RUNS["exact"], "/api/runs/exact/tictactoe/query"
    positions = POSITIONS["tictactoe"]
    assert client.get("/healthz").json()["status"] == "ok"
    assert set(RUNS) <= {status["run"] for status in client.get("/api/runs").json()}
    assert_holds(client.get("/api/runs/exact").json()["tasks"]["tictactoe"], stored["status"])
    assert_holds(client.get("/api/runs/exact/metrics").json(), stored["metrics"])
    assert_holds(client.get(query).json(), stored["queries"][0])
    assert_holds(client.get(query, params={"position": positions[3], "depth": 1}).json(), stored["queries"][3])
    assert_holds(client.post(query, json={"positions": positions, "depth": 1}).json(), stored["queries"])
    assert_holds(client.post("/api/runs/exact@1/tictactoe/query", json=positions).json(), stored["first"])
    assert_holds(client.post("/api/runs/exact@best/tictactoe/query", json=positions).json(), stored["best"])
    assert client.post("/api/runs/exact/stop").json()["state"] == "finished"
    assert 'qarena_episodes_total{game="tictactoe",run="exact"} 120' in client.get("/metrics").text
    assert "/api/runs" in client.get("/openapi.json").json()["paths"]
    assert client.get("/runs/exact/tictactoe", params={"position": "X..O....."}).status_code == 200

    refusals = [
        (400, client.get(query, params={"position": "XX......."})),
        (401, client.get(query, headers={"Authorization": "Bearer wrong"})),
        (404, client.get("/api/runs/missing")),
        (409, client.post("/api/runs/exact/scale", json={"workers": 2, "game": "tictactoe"})),
        (422, client.post("/api/runs/exact/scale", json={})),
    ]
    for status, reply in refusals:
        assert reply.status_code == status and reply.json()["detail"]
