"""What commit a480fe9 stored opens whole, gives the answers that it gave then, and trains on."""

import json
import re
import shutil
from pathlib import Path

import msgpack
import pytest

import qarena
from tests.released.helpers import (
    HERE,
    POSITIONS,
    answers,
    assert_holds,
    command,
    command_json,
    command_lines,
    first_move_visits,
    stored_answers,
)

STORED = stored_answers()
RUNS, KILLED = STORED["runs"], STORED["killed"]
COUNTERS = ("episodes", "moves", "counts")


def counters(status):
    return {name: status[name] for name in COUNTERS}


def task_status(run, game):
    return run.status().to_json()["tasks"][game]


def amend(path, section, changes):
    fields = json.loads(path.read_text())
    holder = fields
    for name in section:
        holder = holder[name]
    assert changes.keys() <= holder.keys()
    holder.update(changes)
    path.write_text(json.dumps(fields))


@pytest.fixture
def url(redis_server):
    """The address of a Redis that holds the keys of the killed runs."""
    with redis_server.client() as client:
        for key, value in msgpack.unpackb(Path("redis.msgpack").read_bytes()).items():
            if isinstance(value, dict):
                client.hset(key, mapping=value)
            elif isinstance(value, list):
                client.rpush(key, *value)
            else:
                client.set(key, value)
        assert all(client.llen(f"qarena:{{{name}/{run['redis']['game']}}}:log") for name, run in KILLED.items())
    return redis_server.url


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole(name):
    stored, run = RUNS[name], qarena.open_run(name)
    game = stored["game"]
    assert run.status().state == "finished"
    assert_holds(task_status(run, game), stored["status"])
    assert_holds(run.metrics(), stored["metrics"])
    assert_holds(answers(run.agent(), game), stored["queries"])
    assert_holds(answers(run.agent(checkpoint=1), game), stored["first"])
    assert_holds(answers(run.agent(checkpoint="best"), game), stored["best"])
    assert_holds(command_lines("query", name, game, *POSITIONS[game]), stored["queries"])


@pytest.mark.parametrize("name", ["exact", "tiles", "discs"])
def test_an_export_plays_as_it_did(name):
    game, queries = RUNS[name]["game"], RUNS[name]["queries"]
    command("export", name, game, "-o", "again.qarena")
    for file in (f"{name}.qarena", "again.qarena"):
        assert_holds(answers(qarena.load_agent(file), game), queries)


def test_solutions_are_read_back():
    assert_holds(command_lines("solve", "--resume", "boxes"), STORED["solutions"])


def test_saved_games_replay():
    games = [json.loads(line) for line in Path("games.jsonl").read_text().splitlines()[1:]]
    assert len(games) >= 4
    for number, game in enumerate(games, 1):
        shown = command("play", "tictactoe", "--replay", "games.jsonl", "--number", number, "--delay", 0)
        assert re.findall(r"plays (\d)", shown) == game["moves"]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_from_its_folder(name):
    stored = RUNS[name]
    game, before = stored["game"], stored["status"]
    # Rating the new checkpoint would only cost time. The test after this one does that.
    amend(Path("runs", name, "run.json"), ["job", "settings"], {"tournament_share": 0})
    amend(Path("runs", name, "run.json"), ["job", "tasks", game], {"evaluation_games": 0})
    run = qarena.resume(name, episodes=5, **HERE)
    after = task_status(run, game)
    assert (after["state"], after["episodes"]) == ("finished", before["episodes"] + 5)
    assert after["checkpoint"] == before["checkpoint"] + 1
    assert all(after[field] >= before[field] for field in ("moves", "rows", "seconds"))
    assert_holds(run.metrics()[: len(stored["metrics"])], stored["metrics"])
    assert_holds(answers(run.agent(checkpoint=before["checkpoint"]), game), stored["queries"])
    if game == "tictactoe":
        assert first_move_visits(run.agent()) == after["episodes"]
    if game == "sokoban":
        assert_holds(command_lines("solve", "--resume", name), STORED["solutions"])


def test_ratings_go_on():
    before = RUNS["exact"]["status"]
    after = task_status(qarena.resume("exact", episodes=5, **HERE), "tictactoe")
    assert {rating["checkpoint"] for rating in before["ratings"]} == {None, 1, 2}
    assert {rating["checkpoint"] for rating in after["ratings"]} == {None, 1, 2, 3}
    assert after["champion"] in (before["champion"], 3)


def test_every_stored_setting_still_steers_learning():
    """A setting that was dropped on reading, in favour of a default, would leave the values as they are."""
    changes = {"step": 0.1, "step_decay": 0.5, "step_interval": 3, "step_floor": 0.5, "trace": 0.9}
    changes |= {"retries": 0, "retries_after": 1000}
    amend(Path("runs/tiles/run.json"), ["job", "settings"], {"tournament_share": 0})
    amend(Path("runs/tiles/run.json"), ["job", "tasks", "2048"], {"evaluation_games": 0})

    def learned(name, change):
        folder = shutil.copytree("runs/tiles", Path("runs", name))
        amend(folder / "tasks/2048.json", ["recipe"], change)
        return answers(qarena.resume(name, episodes=5, **HERE).agent(), "2048")

    plain = learned("plain", {})
    assert learned("again", {}) == plain
    assert [name for name, value in changes.items() if learned(name, {name: value}) == plain] == []


def test_a_stored_squash_is_obeyed():
    amend(Path("runs/discs/tasks/connect4.json"), ["recipe"], {"squash": False})
    with pytest.raises(AssertionError):
        assert_holds(answers(qarena.open_run("discs").agent(), "connect4"), RUNS["discs"]["queries"])


@pytest.mark.parametrize("name", KILLED)
def test_a_killed_run_without_its_redis_resumes_from_its_checkpoint(name):
    stored, run = KILLED[name]["checkpoint"], qarena.open_run(name)
    game = stored["game"]
    assert run.status().state == "lost"
    assert_holds(task_status(run, game), counters(stored["status"]))
    assert_holds(answers(run.agent(), game), stored["queries"])
    run = qarena.resume(name, episodes=5, **HERE)
    assert task_status(run, game)["episodes"] == stored["status"]["episodes"] + 5
    if game == "tictactoe":
        assert first_move_visits(run.agent()) == stored["status"]["episodes"] + 5


@pytest.mark.parametrize("runs", ["runs", "elsewhere"])
@pytest.mark.parametrize("name", KILLED)
def test_keys_in_redis_are_read_with_or_without_the_folder(name, runs, url):
    stored, run = KILLED[name]["redis"], qarena.open_run(name, runs=runs, redis=url)
    game = stored["game"]
    assert run.status().state == "lost"
    assert_holds(task_status(run, game), counters(stored["status"]))
    assert_holds(answers(run.agent(), game), stored["queries"])
    found = command_lines("query", name, game, *POSITIONS[game], "--runs", runs, "--redis", url)
    assert_holds(found, stored["queries"])


@pytest.mark.parametrize("name", KILLED)
def test_a_killed_run_resumes_from_the_log_in_redis(name, url):
    game, before = KILLED[name]["redis"]["game"], KILLED[name]["redis"]["status"]
    assert before["episodes"] > KILLED[name]["checkpoint"]["status"]["episodes"]
    status = command_json("resume", name, "--episodes", 5, "--redis", url, "--in-process", "--threads", 1)
    after = status["tasks"][game]
    assert (status["state"], after["episodes"], after["checkpoint"]) == ("finished", before["episodes"] + 5, 2)
    assert after["moves"] > before["moves"]
    assert not [warning for warning in status["warnings"] if "restored" in warning]
    run = qarena.open_run(name, redis=url)
    assert run.remove_keys() > 0
    if game == "tictactoe":
        assert first_move_visits(run.agent()) == after["episodes"]


@pytest.mark.parametrize("name", KILLED)
def test_the_log_in_redis_folds_into_a_checkpoint_with_the_same_values(name, url):
    stored = KILLED[name]["redis"]
    game = stored["game"]
    # With its budget just used up, the run plays nothing more, and only saves what Redis holds.
    path = Path("runs", name, "status.json")
    status = json.loads(path.read_text()) | {"state": "failed", "owner": None, "coordinator": None}
    status["tasks"][game] = stored["status"] | {"budget": {"seconds": None, "episodes": stored["status"]["episodes"]}}
    path.write_text(json.dumps(status))
    run = qarena.resume(name, redis=url, **HERE)
    assert_holds(task_status(run, game), counters(stored["status"]))
    assert_holds(answers(run.agent(checkpoint=2), game), stored["queries"])
