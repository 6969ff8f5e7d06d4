"""A table answers only for the rules that it was learned under, however they are written."""

import pytest

import qarena
from qarena.games.playthrough import Playthrough, record_playthrough
from qarena.games.registry import definition, make
from qarena.games.rules import Rules
from qarena.runs.table_reader import open_table
from tests.stored_runs import StoredRun

DICE = """
from qarena.games.kit import Facts, game

@game(compiled=False)
class Dice:
    def facts(self): return Facts("dice", players=2, actions=2, chance=True, symmetries=1, cells=(40,))
    def start(self, random): return 0, 0
    def over(self, state): return state[0] >= 20
    def legal(self, state): return [1, 2]
    def play(self, state, step): return (state[0] + step, 1 - state[1]), 0.3 * (state[0] + step >= 20)
    def current_player(self, state): return state[1]
    def outcomes(self, after): return 2
    def outcome(self, after, number): return (min(after[0] + number, 19), after[1]), [0.25, 0.75][number]
    def key(self, state): return state
    def cell(self, state, number): return state[0]
    def apply_symmetry(self, state, symmetry): return state[0], state[1] ^ symmetry
    def show(self, state): return "%d,%d" % state
    def parse(self, text): return tuple(map(int, text.split(",")))
"""
RARE_ERROR = "key(self, state): return state if state != (2, 0) else 1 / 0"


def rules_of(old="", new=""):
    assert old in DICE
    return Rules(definition("/nowhere/dice.py:Dice", DICE.replace(old, new, 1)).make({}))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("players=2", "players=3", "number of players"),
        ("[1, 2]", "[1] if state[0] == 17 else [1, 2]", "other legal moves"),
        ("state[0] >= 20", "state[0] >= 21", "another end"),
        ("return state[1]", "return state[1] if state[0] < 19 else 0", "turn passes"),
        ("[0.25, 0.75]", "[0.2500001, 0.7499999]", "other odds"),
        ("0.3 *", "0.301 *", "other rewards"),
        ("def key(self, state): return state", "def key(self, state): return state[::-1]", "other"),
        ("symmetries=1", "symmetries=2", "other symmetries"),
        ("number): return state[0]", "number): return state[0] // 2", "its cells"),
    ],
)
def test_a_change_is_told_with_its_cause(old, new, cause):
    assert cause in record_playthrough(rules_of()).change_in(rules_of(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("class Dice:", "class Dice:  # A race to twenty."),
        ("[1, 2]", "(2, 1)"),
        ("0.3 *", "(0.1 + 0.2) *"),
        ('"%d,%d"', '"%d, %d"'),
        ("number, 19), after[1]), [0.25, 0.75]", "1 - number, 19), after[1]), [0.75, 0.25]"),
    ],
)
def test_the_same_rules_in_other_words_are_accepted(old, new):
    assert record_playthrough(rules_of()).change_in(rules_of(old, new)) is None


def test_a_game_may_gain_cells_and_lose_a_rare_error():
    assert record_playthrough(rules_of(", cells=(40,)")).change_in(rules_of()) is None
    faulty = record_playthrough(rules_of("key(self, state): return state", RARE_ERROR))
    assert 1 < faulty.positions < 4000
    assert faulty.change_in(rules_of()) is None


def test_the_digests_never_change():
    digests = {
        "players": "fb95a7322f5da314",
        "moves": "5c23d9c5dd893927",
        "keys": "2f2f489c31a4e626",
        "turns": "3dc9b14e14c3b898",
        "chance": "602e3f0316674438",
        "rewards": "691404e31c69222b",
        "symmetries": "4f662df9f4703ade",
        "cells": "6631349d81282405",
    }
    assert Playthrough(positions=4000, digests=digests).change_in(rules_of()) is None


def test_a_librarys_game_that_plays_otherwise_is_told():
    pytest.importorskip("pyspiel")
    pytest.importorskip("gymnasium")
    for one, other in [
        ("openspiel:pig(winscore=10)", "openspiel:pig(winscore=11)"),
        ("gym:FrozenLake-v1", "gym:FrozenLake-v1(success_rate=0.4)"),
    ]:
        recorded = record_playthrough(Rules(make(one)))
        assert recorded.change_in(Rules(make(one))) is None
        assert recorded.change_in(Rules(make(other)))


def test_a_run_and_its_export_are_refused_until_the_rules_are_as_they_were(tmp_path):
    (file := tmp_path / "dice.py").write_text(DICE)
    StoredRun(tmp_path, f"{file}:Dice", settings={"algorithm": "exact"}).train(200).checkpoint()
    run, bot = qarena.open_run("demo", runs=tmp_path), tmp_path / "bot.qarena"
    with open_table(tmp_path / "demo") as table:
        table.export(bot)
    value = run.agent().query("18,0").value
    file.write_text(DICE.replace("0.3 *", "-0.3 *"))
    for use in (run.agent, lambda: open_table(tmp_path / "demo"), lambda: qarena.load_agent(bot, f"{file}:Dice")):
        with pytest.raises(qarena.InputError, match=r"have changed since .* it pays other rewards"):
            use()
    file.write_text(f"# A comment\n{DICE}")
    assert run.agent().query("18,0").value == qarena.load_agent(bot, f"{file}:Dice").query("18,0").value == value
    file.rename(moved := tmp_path / "moved.py")
    with pytest.raises(qarena.InputError, match=r"no file .*dice\.py' any more"):
        run.agent()
    assert run.agent(f"{moved}:Dice").query("18,0").value == value
