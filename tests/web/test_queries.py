import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jsonschema
import pytest

import qarena
from qarena.search.limits import Limits
from qarena.store.disk.runs import Runs
from qarena.web import limits, open_tables, search_budget
from qarena.web.run_catalog import game_named
from tests.learning.helpers import SMALL_CONNECT4, make_task, trained_agent
from tests.live_runs import until
from tests.web.conftest import add_levels

QUERY = "/api/runs/solved/tictactoe/query"


def values(answer):
    return {move["action"]: move["q"] for move in answer["actions"]}


def first_move_visits(client, run):
    return sum(move["visits"] for move in client.get(f"/api/runs/{run}/tictactoe/query").json()["actions"])


@pytest.fixture
def no_delay(monkeypatch):
    monkeypatch.setattr(limits, "RECHECK_SECONDS", 0)


def test_a_finished_run_gives_the_known_values(client):
    answer = client.get(QUERY, params={"position": "X..O....."}).json()
    assert values(answer) == {"1": 1, "2": 1, "4": 1, "5": 0, "6": 0, "7": 0, "8": 0}
    ended = client.get(QUERY, params={"position": "XXXOO...."}).json()
    assert (ended["terminal"], ended["result"], ended["actions"], "value" in ended) == (True, "first", [], False)
    assert (answer["known"], answer["unit"]) == (True, "chance to win, from -1 to 1")


@pytest.mark.parametrize("depth", [1, 3])
def test_every_way_of_asking_agrees_with_python(client, runs, depth, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 600)  # The limit is in elapsed time, and the machine may be busy.
    positions = ["X..O.....", "start", "xxxoo....", '[["X", null, null], [null, "O", null], [null, null, null]]']
    agent = qarena.open_run("novice", runs=runs).agent()
    expected = [agent.query(position, depth).to_json() for position in positions]
    for path in ("/api/runs/novice/tictactoe/query", "/api/runs/novice@1/Tic-Tac-Toe/query"):
        assert [client.get(path, params={"position": one, "depth": depth}).json() for one in positions] == expected
        assert client.post(path, json={"positions": positions, "depth": depth}).json() == expected
        assert client.post(path, json=positions * 30, params={"depth": depth}).json() == expected * 30


def test_a_search_by_time_says_how_far_it_got(client):
    asked = {"time": "10s", "depth": 2}
    answer = client.get(QUERY, params={"position": "XX.O.....", **asked}).json()
    assert (answer["depth"], answer["variation"][0], answer["best"]) == (2, "2", "2")
    for batch in ({"json": {"positions": ["XX.OO...."], "time": 10}}, {"json": ["XX.OO...."], "params": {"time": 10}}):
        [answer] = client.post(QUERY, **batch).json()
        assert (answer["proved"], answer["variation"]) == (True, ["2"])


def test_a_level_moves_as_it_does_in_python(client, runs):
    assert client.get(QUERY, params={"level": "easy"}).status_code == 400
    add_levels(runs, "solved")
    agent = qarena.open_run("solved", runs=runs).agent()
    expected = [agent.act("start", level="easy", seed=seed) for seed in range(8)]
    assert [client.get(QUERY, params={"level": "easy", "seed": seed}).json()["move"] for seed in range(8)] == expected
    assert len(set(expected)) > 1
    batch = client.post(QUERY, json={"positions": ["XXXOO....", "start"], "level": "easy", "seed": 3}).json()
    assert [answer.get("move") for answer in batch] == [None, expected[3]]


def test_a_game_of_a_library_is_named_as_for_training():
    assert game_named("gym:Taxi-v4", "demo", ["gym-taxi-v4"]) == "gym-taxi-v4"


def test_replies_fit_the_openapi_document(client):
    document = client.get("/openapi.json").json()
    asked = {
        "/api/runs": "/api/runs",
        "/api/runs/{run}": "/api/runs/solved",
        "/api/runs/{run}/{game}/query": QUERY,
    }
    for pattern, path in asked.items():
        schema = document["paths"][pattern]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(client.get(path).raise_for_status().json(), schema | {"components": document["components"]})


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        (f"{QUERY}?position=XX.......", 400, "cannot arise"),
        (f"{QUERY}?position=XX.......&depth=2", 400, "cannot arise"),
        (f"{QUERY}?depth=0", 422, "depth"),
        (f"{QUERY}?depth=deep", 422, "depth"),
        (f"{QUERY}?depth={limits.DEPTH + 1}", 422, str(limits.DEPTH)),
        (f"{QUERY}?time=soon", 422, "write it like 50ms"),
        (f"{QUERY}?time=11s", 400, "limit of 10 s"),
        (f"{QUERY}?level=easy", 400, "qarena calibrate"),
        (f"{QUERY}?level=easy&depth=2", 400, "without a depth"),
        (f"{QUERY}?level=1", 422, "level = '1': it should be 'easy', 'medium' or 'hard'"),
        (f"{QUERY}?seed=-1", 422, "seed = '-1': it should be greater than or equal to 0"),
        ("/api/runs/solvd/tictactoe/query", 404, "did you mean 'solved'"),
        ("/api/runs/solved/connect4/query", 404, "it has tictactoe"),
        ("/api/runs/solved@7/tictactoe/query", 400, "no checkpoint 7"),
        ("/api/runs/solved@last/tictactoe/query", 400, "names no checkpoint"),
    ],
)
def test_a_bad_query_is_told_why(client, path, status, words):
    reply = client.get(path)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"positions": ["start"', 422, "not JSON"),
        (b"\xff\xfe\x00", 400, "body"),
        ("", 422, "missing"),
        ('{"positions": [4453]}', 422, "positions = 4453"),
        ('{"positions": ["start"], "deep": 2}', 422, "deep"),
        ('{"positions": ["start", "start"], "time": 6}', 400, "send fewer positions"),
        ('{"positions": ["start"], "time": true}', 422, "not a time"),
        ('["\\ud800"]', 400, "not a tic-tac-toe position"),
        ('["start", "XX......."]', 400, "XX......."),
        pytest.param("[" + '"start",' * limits.BATCH + '"start"]', 422, f"at most {limits.BATCH}", id="too many"),
    ],
)
def test_a_bad_batch_is_told_why(client, body, status, words):
    reply = client.post(QUERY, content=body)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text


def test_a_body_is_limited_whether_or_not_it_declares_its_length(client):
    body = b'["start"]'.ljust(limits.BODY_BYTES)
    assert client.post(QUERY, content=body).status_code == 200
    for content in (body + b" ", iter([body, b" "])):
        reply = client.post(QUERY, content=content)
        assert (reply.status_code, "1 MB" in reply.json()["detail"]) == (413, True)


def test_a_search_that_would_pass_its_budget_is_refused(client, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 0)
    reply = client.get(QUERY, params={"depth": 9})
    assert (reply.status_code, "ask for depth 1" in reply.json()["detail"]) == (400, True)


def test_a_search_whose_cost_was_underestimated_is_stopped(monkeypatch):
    agent = trained_agent(make_task("connect4", tuples=SMALL_CONNECT4), 1)
    # From depth 3 on, each search is far deeper than the shallower ones foretell.
    query = agent.query
    monkeypatch.setattr(agent, "query", lambda position, depth: query(position, depth if depth < 3 else 40))
    monkeypatch.setattr(search_budget, "_growth", lambda *_: 0)
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 0.2)
    with pytest.raises(qarena.InputError, match="would pass the limit"):
        search_budget.search(SimpleNamespace(task=agent.task, follow=lambda: agent), ["start"], Limits(3, None))


def test_a_pause_is_not_taken_for_the_cost_of_a_search(runs, monkeypatch):
    agent, clock = qarena.open_run("novice", runs=runs).agent(), itertools.count(step=100)
    monkeypatch.setattr(search_budget, "awake_time", lambda: next(clock))
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 600)
    [answer] = search_budget.search(SimpleNamespace(task=agent.task, follow=lambda: agent), ["start"], Limits(3, None))
    assert answer.to_json() == agent.query("start", 3).to_json()


def test_searches_wait_in_a_short_queue_and_hold_up_nothing_else(client, monkeypatch):
    release = threading.Event()

    def held_search(*arguments):
        release.wait()
        return search_budget.search(*arguments)

    monkeypatch.setattr(open_tables, "search", held_search)
    with ThreadPoolExecutor(limits.SEARCHES) as pool:
        try:
            waiting = [pool.submit(client.get, f"{QUERY}?depth=2") for _ in range(limits.SEARCHES)]
            until(lambda: f"qarena_searches {limits.SEARCHES}" in client.get("/metrics").text)
            assert client.get(f"{QUERY}?depth=2").status_code == 429
            assert client.post(QUERY, json=["start"]).status_code == 200
            assert [client.get(path).status_code for path in (QUERY, "/", "/healthz")] == [200] * 3
        finally:
            release.set()
        assert {reply.result().status_code for reply in waiting} == {200}


def test_a_live_run_is_followed_as_it_trains(client, live):
    for episodes in (100, 200):
        live.train(100)
        assert first_move_visits(client, "demo") == episodes
        deep = client.get("/api/runs/demo/tictactoe/query?depth=2").json()
        assert sum(move["visits"] for move in deep["actions"]) == episodes


def test_a_run_is_served_from_its_redis_without_its_folder(serve, live, redis_server, tmp_path):
    client = serve(tmp_path / "elsewhere", redis=redis_server.url)
    live.train(50)
    assert [status["run"] for status in client.get("/api/runs").json()] == ["demo"]
    assert first_move_visits(client, "demo") == 50
    assert client.get("/runs/demo/tictactoe").status_code == 200


def test_no_reply_outlives_the_table_that_it_came_from(no_delay, client, runs):
    before = first_move_visits(client, "novice")
    qarena.resume("novice", runs=runs, episodes=50, in_process=True)
    assert first_move_visits(client, "novice") > before
    shutil.rmtree(runs / "novice")
    assert client.get("/api/runs/novice/tictactoe/query").status_code == 404
    shutil.copytree(runs / "solved", runs / "novice")
    assert first_move_visits(client, "novice") == first_move_visits(client, "solved")


def test_tables_beyond_the_limits_of_memory_still_answer(serve, runs, monkeypatch):
    expected = {run: first_move_visits(serve(runs), run) for run in Runs(runs).names()}
    monkeypatch.setattr(limits, "OPEN_TABLES", 1)
    monkeypatch.setattr(limits, "HELD_ROWS", 0)
    client, asked = serve(runs), [*expected] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda run: first_move_visits(client, run), asked)) == [expected[run] for run in asked]
