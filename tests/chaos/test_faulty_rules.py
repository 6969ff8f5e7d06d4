"""A user's rules, or player, that hang, crash or raise in one rare position."""

import json
import os
import re
import signal

import httpx
import pytest

import qarena
from tests.live_runs import NIM, command, spawn
from tests.stored_runs import StoredRun

pytestmark = pytest.mark.slow

# The processor decides which of two signals a wild address raises.
FAULTS = {"hang": "made no move for 3 s", "crash": r"crashed \(SIG(SEGV|BUS)\)", "raise": "ValueError: no such heap"}
FIELD = f"""
    fault: int = {[*FAULTS, None]}.index(__import__("os").environ.get("FAULT"))

    def facts("""
PLAY = """
        while state == 0x6420 and self.fault == 0:
            action ^= 1
        if state == 0x6420 and self.fault == 1:
            return state, np.ones(2)[action << 44]
        if state == 0x6420 and self.fault == 2:
            raise ValueError("no such heap")
        heap, taken = divmod(action, 16)
        after ="""
CELLS = """
    def cell(self, state: int, number: int) -> int:
        return sticks(state, number)
"""
NO_GAMES = ["--set=tournament_share=0", "--set=evaluation_games=0"]


@pytest.fixture
def game(tmp_path):
    source = NIM.read_text().replace("\n    def facts(", FIELD)
    (tmp_path / "faulty.py").write_text(
        source.replace("\n        heap, taken = divmod(action, 16)\n        after =", PLAY)
    )
    return f"{tmp_path}/faulty.py:Nim"


def with_fault(fault):
    return os.environ | {"FAULT": fault, "QARENA_STALL_LIMIT": "3s"}


def assert_explained(fault, *arguments, **options):
    done = command(*arguments, env=with_fault(fault), **options)
    assert done.returncode == 1, done.stderr
    assert re.search(f"(?s)rules of nim.*{FAULTS[fault]}.*position 0,2,4,6", done.stderr), done.stderr


@pytest.mark.parametrize("place", [[], ["--in-process"]], ids=["ray", "in-process"])
@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_a_run_ends_with_a_checkpoint_and_the_position(game, tmp_path, fault, place):
    assert_explained(fault, "train", game, "--time=1h", "--workers=1", "--name=run", "--runs", tmp_path, *place)
    status = qarena.open_run(tmp_path / "run").status()
    assert status.state == "failed"
    assert status.tasks["nim"].checkpoint or (place and fault == "crash")  # There the table ends with the process.


def test_query_and_play_end_with_the_cause(game, tmp_path):
    run = StoredRun(tmp_path, game).train(1).checkpoint().folder
    assert_explained("crash", "query", run, "nim", "0,2,4,6")
    assert_explained("hang", "play", game, "human", "random", "--position=0,2,4,6", input="b1\n")


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_a_server_answers_with_the_cause_and_goes_on(game, tmp_path, fault):
    StoredRun(tmp_path, game).train(1).checkpoint()
    with spawn("serve", "--port", 0, "--runs", tmp_path, "--json", env=with_fault(fault)) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=f"{url}/api/runs/demo/nim", timeout=600, trust_env=False) as client:
                refusal = client.get("query", params={"position": "0,2,4,6"})
                answers = client.post("query", json={"positions": ["0,0,0,1", "0,0,1,0"]}).json()
        finally:
            server.send_signal(signal.SIGINT)
    assert refusal.status_code == 503
    assert re.search(f"the rules of nim {FAULTS[fault]}", refusal.json()["detail"])
    assert [answer["best"] for answer in answers] == ["d1", "c1"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_tournament_ends_with_the_position(game, fault):
    assert_explained(fault, "tournament", game, "random", "heuristic", "--games=200000", "--no-save", "--in-process")


@pytest.mark.parametrize(
    ("player", "place"), [("heuristic", "--workers=2"), ("mcts:50", "--in-process"), ("search:3", "--in-process")]
)
def test_a_hang_is_noticed_on_ray_and_inside_a_players_search(game, player, place):
    assert_explained("hang", "tournament", game, "random", player, "--games=200000", "--no-save", place)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [("while True: pass", 1, "made no move for 3 s"), ("return moves[99]", 2, "IndexError")],
    ids=["hang", "raise"],
)
def test_a_users_player_that_fails_on_ray_is_reported_by_its_line(tmp_path, line, code, words):
    (tmp_path / "mine.py").write_text(f"def play(position, moves):\n    {line}\n")
    arguments = ["tournament", "tictactoe", "random", f"{tmp_path}/mine.py:play", "--no-save", "--workers=2"]
    done = command(*arguments, env=os.environ | {"QARENA_STALL_LIMIT": "3s"})
    assert done.returncode == code, done.stderr
    assert all(part in done.stderr for part in (words, "mine.py, line 2", line)), done.stderr


def test_a_hang_on_the_thread_of_an_ntuple_learner_does_not_keep_the_process(game, tmp_path):
    path = tmp_path / "faulty.py"
    source = path.read_text().replace("actions=16)", "actions=16, cells=(8,) * 4, tuples=((0, 1, 2, 3),))")
    path.write_text(source + CELLS)
    assert_explained("hang", "train", game, "--time=1h", "--in-process", "--runs", tmp_path, *NO_GAMES)


def test_a_hang_in_an_evaluation_ends_the_run_and_the_eval_command(game, tmp_path):
    flags = ["--episodes=1", "--in-process", "--seed=1", "--set=tournament_share=0", "--set=evaluation_games=500000"]
    assert_explained("hang", "train", game, "--name=run", "--runs", tmp_path, *flags)
    task = qarena.open_run(tmp_path / "run").status().tasks["nim"]
    assert (task.episodes, task.checkpoint) == (1, 1)
    assert_explained("hang", "eval", tmp_path / "run", "nim", "--games=500000")
