"""`query`, `eval` and `export`, on a finished run."""

import json
import os

import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena
from qarena.core.errors import InputError
from tests.stored_runs import StoredRun


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a command on the run `demo`, and returns what it printed."""
    runs = tmp_path_factory.mktemp("runs")
    StoredRun(runs).train(50_000).checkpoint()

    def run(command, *arguments, on="demo", input=None):
        words = [command, str(on), "tic-tac-toe", *map(str, arguments), "--runs", str(runs)]
        return CliRunner().invoke(qarena, words, input=input, catch_exceptions=False).stdout

    run.folder = runs / "demo"
    return run


def positions(printed):
    return [json.loads(line)["position"] for line in printed.splitlines()]


def test_a_query_prints_a_line_of_json_for_each_position(run):
    open_position, ended = map(json.loads, run("query", "X..O.....", "XXXOO....", "--json").splitlines())
    moves = open_position.pop("actions")
    learned = {"known": True, "unit": "chance to win, from -1 to 1"}
    assert open_position == {"position": "X..O.....", "terminal": False, "value": 1, "best": "1", **learned}
    assert {move["action"]: move["q"] for move in moves} == {"1": 1, "2": 1, "4": 1, "5": 0, "6": 0, "7": 0, "8": 0}
    assert moves[0].pop("visits") > 0
    assert moves[0] == {"action": "1", "q": 1, "reward": 0, "after": "XX.O.....", "behind": 0, "probability": 1}
    assert ended == {"position": "XXXOO....", "terminal": True, "result": "first", "actions": [], **learned}


def test_a_timed_query_gives_the_line_that_it_has_proved(run):
    answer = json.loads(run("query", "XO..X....", "--time", "10m", "--json"))
    assert (answer["value"], answer["best"], answer["proved"], answer["depth"]) == (-1, "8", True, 4)
    assert f"Principal variation: {' '.join(answer['variation'])}" in run("query", "XO..X....", "--time", "10m")
    with pytest.raises(InputError, match="like 50ms"):
        run("query", "--time", "soon")


def test_a_query_draws_each_value_in_its_cell(run):
    drawn = run("query", "X--O-----", "--X-O----", "XXXOO....")
    assert "│  X  │+1.00│+1.00│" in drawn
    assert "│+0.00│+0.00│  X  │" in drawn
    assert "The first player has won." in drawn


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_positions_come_from_a_file_or_a_pipe_however_saved(run, tmp_path, encoding):
    data = "position\r\nX..O..... \r\n\r\n# the centre\r\n....X....".encode(encoding)
    (tmp_path / "file").write_bytes(data)
    assert positions(run("query", "start", "--file", tmp_path / "file", "--json")) == [
        "start",
        "X..O.....",
        "....X....",
    ]
    assert positions(run("query", "--file", "-", "--json", input=data)) == ["X..O.....", "....X...."]


def test_a_file_may_be_one_drawn_board(run):
    assert json.loads(run("query", "--file", "-", "--json", input="X..\nO..\n...\n"))["value"] == 1


def test_eval_is_repeatable_and_a_perfect_table_never_loses(run):
    printed = run("eval", "--games", "100", "--seed", "3", "--json")
    against = json.loads(printed)["against"]
    assert printed == run("eval", "--games", "100", "--seed", "3", "--json") != run("eval", "--games", "100", "--json")
    assert (against["random"]["losses"], against["heuristic"]["losses"]) == (0, 0)
    assert f"{against['random']['wins']} wins" in run("eval", "--games", "100", "--seed", "3")


def test_eval_finds_the_mcts_that_a_table_is_level_with(run):
    playouts = json.loads(run("eval", "--games", "200", "--json"))["playouts"]
    assert 30 < playouts["low"] <= playouts["even"] <= (playouts["high"] or playouts["even"])
    assert f"mcts:{playouts['even' if playouts['high'] else 'low']}" in run("eval", "--games", "200")
    assert "playouts" not in json.loads(run("eval", "--games", "2", "--against", "random", "--json"))


def test_an_exported_file_is_queried_as_its_run_is(run, tmp_path):
    bot = tmp_path / "bot.qarena"
    assert json.loads(run("export", "-o", bot, "--json"))["bytes"] == bot.stat().st_size
    assert run("query", "X..O.....", "--json", on=bot) == run("query", "X..O.....", "--json")
    assert run("eval", "--games", "10", on=bot).splitlines()[1:] == run("eval", "--games", "10").splitlines()[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "XX......."], "cannot arise"),
        (["query", "--file", "-"], "line 3: 'X..' is not"),
        (["query", "--file", "missing"], "cannot read missing"),
        (["query", "--file", os.devnull], "there is no position in"),
        (["query", "--dept", "3"], "did you mean '--depth'"),
        (["query", "--depth", "0"], "from 1 to 64"),
        (["eval", "--games", "1e12"], "1,000,000 at most"),
        (["export", "-o", "-"], "name the file"),
    ],
)
def test_bad_input_is_named(run, arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments, input="start\n\nX..\n")


def test_answers_are_printed_before_the_rest_of_a_long_file_is_parsed(run, tmp_path, capsys):
    run("export", "-o", tmp_path / "bot.qarena")
    (tmp_path / "file").write_text("X..O.....\n" * 300 + "nonsense\n")
    for table in (run.folder, tmp_path / "bot.qarena"):
        with pytest.raises(InputError, match="line 301"):
            qarena(
                ["query", str(table), "tictactoe", "--file", str(tmp_path / "file"), "--json"], standalone_mode=False
            )
        assert positions(capsys.readouterr().out) == ["X..O....."] * 300
