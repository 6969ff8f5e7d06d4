"""A user's own player: `file.py:function`."""

import json
import sys

import psutil
import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.main import qarena as command
from qarena.runs.player_loader import LoadedPlayers
from tests.stored_runs import StoredRun

PLAYERS = """\
def lowest(position, moves):
    print("thinking")
    return int(moves[0])

def any_move(position, moves, rng):
    return rng.choice(moves)

def by_rules(position, game):
    return str(sum(game.grid(game.parse(position)), []).index(""))

def share(position):
    return 1 / position.count("O")

def faulty(position, moves):
    share(position)

def illegal(position, moves):
    return "e4"

def leaves(position, moves):
    raise SystemExit(0)

def hangs(position, moves):
    while position.count(".") < 5: pass
    return moves[0]

def greedy(position, moves, depth):
    return moves[0]
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.py").write_text(PLAYERS)
    return tmp_path / "mine.py"


def hold(*players, **flags):
    return qarena.tournament("tictactoe", *players, **{"games": 20, "in_process": True} | flags)


def test_a_function_plays_the_moves_that_it_returns(file, tmp_path):
    hold(f"{file}:lowest", f"{file}:by_rules", games=2, opening=0, save=tmp_path / "games.jsonl")
    games = map(json.loads, (tmp_path / "games.jsonl").read_text().splitlines()[1:])
    assert [game["moves"] for game in games] == [list("0123456")] * 2


def test_its_random_numbers_follow_the_seed(file):
    results = [hold(f"{file}:any_move", "random", seed=seed).pairs for seed in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


def test_what_it_prints_stays_out_of_the_json(file):
    done = CliRunner().invoke(
        command, ["tournament", "ttt", f"{file}:lowest", "random", "--games=2", "--no-save", "--json"]
    )
    assert json.loads(done.stdout)["games"] == 2
    assert "thinking" in done.stderr


def test_an_evaluation_plays_it_and_counts_the_different_games(file, tmp_path):
    StoredRun(tmp_path).train(50_000).checkpoint()
    run, lowest = qarena.open_run("demo", runs=tmp_path), f"{file}:lowest"
    against = run.evaluate(games=200, against=[lowest, "demo@1"]).details["against"]
    assert (against[lowest]["losses"], against["demo@1"]["draws"]) == (0, 200)
    assert against[lowest]["distinct"] < against["demo@1"]["distinct"]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (":faulty", r"(?s)failed in the position '\.{9}': .*mine.py, line 12: ZeroDivisionError.*1 / position.count"),
        (":illegal", r"returned 'e4' in the position '\.{9}': .* one of 0, 1, 2"),
        (":leaves", "line 21: SystemExit"),
        (":greedy", r"takes \(position, moves, depth\): make that \(position, moves\)"),
        (":missing", "has no function missing: it has lowest, any_move"),
        (":lowest:depth=2", "name the player's function and nothing more"),
        ("", "like .*mine.py:greedy"),
    ],
)
def test_a_mistake_is_reported_by_the_users_line(file, function, words):
    with pytest.raises(qarena.InputError, match=words):
        hold(f"{file}{function}", "random", opening=0)


def test_a_file_that_does_not_load_is_reported_by_its_line(file):
    file.write_text("x = 1\ndef play(position, moves)\n")
    with pytest.raises(qarena.InputError, match=r"cannot load the player: .*mine.py, line 2: SyntaxError"):
        hold(f"{file}:play", "random")


def test_a_packed_player_needs_no_file(file, tmp_path, monkeypatch):
    packed = LoadedPlayers("tictactoe", [f"{file}:faulty"]).pack()
    file.unlink()
    for name in [name for name in sys.modules if name.startswith("qarena_game")]:
        monkeypatch.delitem(sys.modules, name)
    rules, (player,) = packed.unpack(tmp_path)
    with pytest.raises(qarena.InputError, match=r"(?s)line 12: ZeroDivisionError.*1 / position.count"):
        player.chooser(rules.parse("start"), None)


def test_a_player_that_hangs_is_named_and_stopped(file, monkeypatch):
    monkeypatch.setenv("QARENA_STALL_LIMIT", "1s")
    before = set(psutil.Process().children())
    words = r"(?s)the player .*:hangs, in the position '[XO.]{9}', made no move for 1 s.*line 24:\s+while position"
    with pytest.raises(qarena.QarenaError, match=words):
        hold(f"{file}:hangs", "heuristic")
    assert set(psutil.Process().children()) <= before


def test_a_player_that_crashes_is_named(file):
    file.write_text("import os, signal\ndef play(position, moves): os.kill(os.getpid(), signal.SIGSEGV)\n")
    with pytest.raises(qarena.QarenaError, match=r"the player .*mine.py:play crashed \(SIGSEGV\)"):
        hold(f"{file}:play", "random")


def test_progress_reaches_the_caller(file):
    told = []
    hold(f"{file}:any_move", "random", progress=lambda *counts: told.append(counts))
    total = told[0][1]
    assert (told[0], told[-1]) == ((0, total), (total, total))
