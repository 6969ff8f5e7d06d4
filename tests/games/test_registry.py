from dataclasses import replace
from pathlib import Path

import pytest

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.games import registry
from qarena.games.registry import definition, make
from qarena.games.rules import Rules
from qarena.learning.settings import plan_task
from tests.games.helpers import EXAMPLES, NIM, edited, edited_game

SOURCE = (EXAMPLES / "nim.py").read_text()


@pytest.mark.parametrize(
    ("typed", "name"), [("Tic-Tac-Toe", "tictactoe"), ("connect_four", "connect4"), ("Connect 4", "connect4")]
)
def test_usual_spellings_are_accepted(typed, name):
    assert registry.resolve(typed) == name


def test_a_relative_file_is_resolved_for_any_folder(monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    assert registry.resolve("nim.py:Nim") == NIM


def test_a_module_and_an_entry_point_are_games(tmp_path, monkeypatch):
    (tmp_path / "heap_games.py").write_text(SOURCE)
    (info := tmp_path / "heap_games-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: heap_games\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[qarena.games]\nnim = heap_games:Nim\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert registry.resolve("Nim") == "heap_games:Nim"
    assert make("nim") == make("heap_games:Nim")
    assert type(make("nim")).__module__ == "heap_games"


def test_a_game_travels_as_its_text():
    assert definition("/not/on/this/node.py:Nim", SOURCE.replace("0x7531", "0x21")).make({}).start(seeded(0)) == 0x21


@pytest.mark.parametrize("text", ["many", "1,3,5,x"])
def test_a_games_parser_may_leave_the_refusing_to_python(text):
    with pytest.raises(InputError, match="not a position of nim: write it like 1,3,5,7"):
        Rules(make(NIM)).parse(text)


def test_a_game_of_chance_may_have_a_fixed_start():
    rules = Rules(make(NIM))
    rules.facts = replace(rules.facts, chance=True)
    assert rules.parse("start") == 0x7531


def test_an_edited_file_is_read_again(tmp_path):
    starts = [edited_game(NIM, tmp_path, ("0x7531", start)).start(seeded(0)) for start in ("0x22", "0x33")]
    assert starts == [0x22, 0x33]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_game_file_loads_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "nim.py").write_text(f"# {encoding} café\n{SOURCE}", encoding, newline="\r\n")
    assert make(f"{tmp_path}/nim.py:Nim").facts().name == "nim"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("conect4", "did you mean 'connect4'"),
        (f"{EXAMPLES}/nim.py", "like .*nim.py:Nim$"),
        (f"{EXAMPLES}/nim.py:nim", "its games are Nim"),
        (f"{EXAMPLES}/nim.py:Facts", "put @game"),
        ("missing.py:Nim", "cannot read"),
        ("~no-such-user/nim.py:Nim", "cannot read"),
        ("no_such_module:Nim", "No module named"),
        (":", "cannot load"),
    ],
    ids=lambda value: Path(value).name,
)
def test_a_wrong_reference_says_how_to_mend_it(typed, message):
    with pytest.raises(InputError, match=message):
        make(typed)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def key(", "def hash(", "lacks the methods key"),
        ("Nim(NamedTuple)", "Nim", "must be a typing.NamedTuple"),
        ("misere: bool = False", "misere: bool", "a default"),
        ('"nim"', '"My Nim"', "lower-case letters"),
        ('"nim"', '"connect4"', "built-in game"),
        ("players=2", "players=3", "add the method current_player"),
        ("actions=16", "actions=16, symmetries=0", "from 1 up"),
        ('Facts("nim", players=2, actions=16)', "{}", "must be a Facts"),
    ],
)
def test_a_class_that_is_no_game_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        plan_task(edited(NIM, tmp_path, (old, new)))
