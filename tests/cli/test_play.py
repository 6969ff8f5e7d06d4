"""`play` and `tournament` as commands: through a pipe, and in a terminal."""

import json
import os
import pty
import re
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from qarena import train
from qarena.cli.main import qarena
from qarena.core.errors import InputError, QarenaError
from tests.games.helpers import OTHELLO
from tests.live_runs import COUNTING, QARENA

SAMPLE = Path(__file__).parents[1] / "play" / "samples" / "games-1.jsonl"
COINS = f"{Path(__file__).parents[2]}/examples/coins.py:Coins"
ROOM = "#####|#+$ #|#   #|#####"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QARENA_RUNS", raising=False)


def run(*arguments, typed=""):
    result = CliRunner().invoke(qarena, list(map(str, arguments)), typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def play(*arguments, typed=""):
    return run("play", *arguments, typed=typed).stdout


def test_two_people_play_and_a_mistyped_move_asks_again():
    said = play("tictactoe", "human", "human", typed=b"0\r\n0\n[bold]9\n\xff\x1b\n\n3\n1\n4\n2\n")
    assert said.count("is not a legal move") == 4
    assert "'[bold]9' is not a legal move: choose from 1, 2, 3, 4, 5, 6, 7, 8." in said
    assert "\x1b" not in said
    assert said.endswith("human (first) wins.\n")


@pytest.mark.parametrize("typed", ["", "4\n", "4\nQuit\n0\n"])
def test_quitting_or_the_end_of_input_exits_cleanly(typed):
    assert play("tictactoe", typed=typed).endswith("The game is left unfinished.\n")


def test_undo_takes_back_the_reply_too():
    said = play("tictactoe", "perfect", typed="undo\n0\nundo\n4\n")
    assert "no move to take back" in said
    assert "is not a legal move" not in said
    assert re.findall(r"perfect \(second\) plays (\d)", said) in (["4", corner] for corner in "0268")


def test_a_hint_shows_the_values_of_the_moves():
    said = play("tictactoe", "perfect", "--position", "X..O.....", typed="hint\n")
    values = dict(re.findall(r"   (\d) +([+-]\d\.\d\d)", said))
    assert values == {cell: "+1.00" if cell in "124" else "+0.00" for cell in "1245678"}
    assert "Unit: chance to win, from -1 to 1." in said


def test_a_hint_says_when_the_table_has_not_learned_the_position():
    train("tictactoe", name="novice", episodes=1, seed=1, in_process=True, set=COUNTING)
    said = play("tictactoe", "novice", "--position", "XOXOXO...", typed="hint\n")
    assert "The table has not learned this position" in said


@pytest.mark.parametrize(
    ("game", "players", "position", "typed", "verdict"),
    [
        ("tictactoe", 2, "XX.OO.X..", "5", "human (second) wins.\n"),
        ("tictactoe", 2, "XX.OOOX..", "", "human (second) wins.\n"),
        (OTHELLO, 2, "OX..../....../....../....../....../....../O", "c1", "human (second) wins. Scores"),
        (COINS, 3, "4/1,90,90", "left", "human (second) and human (third) share the win."),
    ],
)
def test_a_game_from_a_position_has_its_true_result(game, players, position, typed, verdict):
    assert verdict in play(game, *["human"] * players, "--position", position, typed=f"{typed}\n")


def test_agents_play_each_other():
    said = play("tictactoe", "perfect", "perfect")
    assert (said.count(" plays "), said.splitlines()[-1]) == (9, "The game is drawn.")


def test_undo_in_2048_brings_back_the_board_the_score_and_the_luck():
    start = ["2048", "--seed", 5, "--position", "2,2,0,0/0,0,0,0/0,0,0,0/0,0,0,0"]
    straight, undone = play(*start, typed="left\n"), play(*start, typed="u\ndown\nundo\nr\nundo\nl\n")
    assert "'u' is not a legal move" in undone
    assert "score 4, 1 move" in straight
    assert straight.splitlines()[-12:] == undone.splitlines()[-12:]


def test_sokoban_takes_words_and_whole_walks_and_ignores_a_step_at_a_wall():
    assert play("sokoban", "--position", ROOM, typed="up\ndown\nrruL\n").endswith("Solved: 5 moves, 1 push.\n")


@pytest.mark.parametrize("typed", ["3rR", "2(2r)", "r 2r R"])
def test_sokoban_takes_a_solution_with_run_lengths(typed):
    played = play("sokoban", "--position", "########|#@   $.#|########", typed=f"2(r\n9999999r\n{typed}\n")
    assert played.count("is not a legal move") == 2
    assert played.endswith("Solved: 4 moves, 1 push.\n")


def test_an_agent_that_goes_in_circles_is_stopped():
    """Either box could reach the open goal, so no dead end is plain to see, but none can reach the other goal."""
    room = "#########|#       #|#  $ $  #|#   .   #|#       #|#@      #|#.#######|###"
    assert re.search(
        r"Given up: [\d,]+ moves, \d{1,3} pushes", play("sokoban", "heuristic", "--position", room, "--seed", 1)
    )


def test_a_tournament_prints_tables_and_saves_games_that_replay():
    result = run("tournament", "tic-tac-toe", "random", "perfect", "--games", 20, "--in-process")
    assert re.search(r"1 +perfect +\d+ +\d+ to \d+\s+2 +random +0 ", result.stdout)
    (saved,) = Path("runs/_tournaments").iterdir()
    assert saved.name in result.stderr
    game = json.loads(saved.read_text().splitlines()[2])
    assert re.findall(r"plays (\d)", play("tictactoe", "--replay", saved, "--number", 2)) == game["moves"]


def test_a_person_in_a_tournament_leaves_standard_output_to_the_json():
    line = "tournament", "tictactoe", "human", "perfect", "--json", "--no-save"
    result = run(*line, typed="\n".join("012345678" * 12))
    (pair,) = json.loads(result.stdout)["pairs"]
    assert (pair["wins"], pair["draws"] + pair["losses"]) == (0, 2)
    assert not Path("runs").exists()
    with pytest.raises(QarenaError, match="abandoned"):
        run(*line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_stored_sample_replays(encoding):
    Path("games.jsonl").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert play("2048", "--replay", "games.jsonl").endswith("Game over: score 784, 95 moves.\n")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version":1', '"version":2', "newer qarena"),
        ('"game":"2048"', '"game":"nim"', "games are of 'nim'"),
        ('"options":{}', '"options":{"size":5}', "damaged"),
        ('"moves":["', '"moves":["sideways","', "move 1, 'sideways', is not legal"),
        ('"moves":[', '"moves":', "game 1 of games.jsonl is damaged"),
        ("qarena games", "other", "not a file of games"),
    ],
)
def test_a_damaged_file_of_games_is_refused(old, new, words):
    Path("games.jsonl").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        play("2048", "--replay", "games.jsonl")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["2048", "human", "random"], "is for 1 player"),
        (["tictactoe", "--hints", "random"], "no values to show"),
        (["tictactoe", "--delay", "nan"], "--delay takes"),
        (["2048", "--replay", SAMPLE, "--number", 2], "no game 2"),
    ],
)
def test_a_mistake_is_refused_with_its_mend(arguments, words):
    with pytest.raises(InputError, match=words):
        play(*arguments)


def test_in_a_terminal_arrow_keys_move_and_the_terminal_is_restored():
    screen, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    environment = {name: value for name, value in os.environ.items() if name != "TTY_COMPATIBLE"} | {"TERM": "xterm"}
    line = [*QARENA, "play", "sokoban", "--position", ROOM]
    with subprocess.Popen(line, stdin=terminal, stdout=terminal, env=environment) as process:
        os.close(terminal)
        drawn, keys = b"", b"\x1b[Cu\x1b[B\x1bOCd\x1b[A\x1b[Dq"  # a wrong push, undo, then the solution
        with suppress(OSError):  # how a terminal says that the other side has closed
            while piece := os.read(screen, 4096):
                drawn += piece
                if keys and b"q quit" in drawn:
                    keys = keys[os.write(screen, keys) :]
    assert termios.tcgetattr(screen) == before
    os.close(screen)
    assert process.returncode == 0
    assert b"Solved: 5 moves, 1 push." in drawn
