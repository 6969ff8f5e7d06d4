"""The invariants of turns and payoffs, and the warnings of a game that is wrong about whose turn it is."""

import json

import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena
from qarena.games.checker.random_games import INVARIANTS, check
from qarena.games.checker.turn_warnings import turn_warnings
from qarena.games.registry import make
from qarena.games.sample_games import sample_games
from tests.games.helpers import EXAMPLES, NIM, OTHELLO, edited, edited_game
from tests.games.turn_games import DICE, TRIO

PIG, KALAH = f"{EXAMPLES}/pig.py:Pig", f"{EXAMPLES}/kalah.py:Kalah"
HEX = f"{EXAMPLES.parent}/benchmarks/hex.py:Hex"
IN_PYTHON = {name: invariant for name, invariant in INVARIANTS.items() if name != "compiling"}
NO_SEATS = ("def current_player", "def turn"), ("def payoff", "def paid")


def violations(report):
    return {one.invariant: one.violation.message for one in report.verdicts if one.violation}


@pytest.mark.parametrize("name", [TRIO, DICE, PIG, KALAH, HEX], ids=lambda name: name[-5:])
def test_sound_games_pass(name):
    assert violations(check(make(name), 200, chosen=INVARIANTS if name in (TRIO, DICE) else IN_PYTHON)) == {}


@pytest.mark.parametrize(
    ("old", "new", "invariant", "message"),
    [
        ("        return state[1]\n", "        return state[1] + 1\n", "turns", "is 3, not from 0 to 2"),
        ("        return state[1]\n", "        return state[1] / 1\n", "turns", "is 0.0"),
        ("self.players else 0.0", "self.players else None", "turns", "each player a finite number"),
        ("8 * state[0] + state[1]", "state[0]", "keys", "the same key"),
        (
            "    def cell(self, state, n",
            "    def result(self, _):\n        return 'first'\n\n    def cell(self, state, n",
            "endings",
            "payoffs give",
        ),
    ],
)
def test_a_broken_invariant_is_named(tmp_path, old, new, invariant, message):
    found = violations(check(edited_game(TRIO, tmp_path, (old, new)), 200, chosen={invariant: INVARIANTS[invariant]}))
    assert message in found[invariant]


def test_a_symmetry_may_not_swap_the_seats(tmp_path):
    swap = "    def apply_symmetry(self, state, n):\n        return state[0], (state[1] + n) % 3\n\n    def show("
    game = edited_game(TRIO, tmp_path, ("actions=3,", "actions=3, symmetries=3,"), ("    def show(", swap))
    assert "must not swap seats" in violations(check(game, 50, chosen=IN_PYTHON))["symmetries"]


@pytest.mark.parametrize(("name", "part"), [(PIG, "item 3"), (KALAH, "item 14"), (DICE, "item 2")])
def test_a_turn_kept_without_current_player_is_noticed(tmp_path, name, part):
    [warning] = turn_warnings(edited_game(name, tmp_path, *NO_SEATS))
    assert warning.startswith(f"{part} of the state looks like a turn")


DOUBLES = """
from qarena.games.kit import Facts, game

@game(compiled=False)
class Doubles:
    '''Players alternate. A state is the steps that are left, and how many dice the mover has.'''
    def facts(self): return Facts("doubles", players=2, actions=2, chance=True)
    def start(self, random): return 90, 2
    def legal(self, state): return [] if state[0] <= 0 else [1, 2]
    def play(self, state, steps): return (state[0] - steps * state[1], {in_the_air}), int(state[0] <= steps * state[1])
    def outcomes(self, after): return 2
    def outcome(self, after, number): return (after[0], (2, 4)[number]), (1 - {odds}, {odds})[number]
    def parse(self, text): return tuple(map(int, text.split(",")))
    def show(self, state): return "%d,%d" % state
"""


@pytest.mark.parametrize("odds", [1 / 6, 1 / 2])
@pytest.mark.parametrize("in_the_air", ["0", "state[1]"])
def test_a_count_of_dice_is_not_taken_for_a_turn(tmp_path, in_the_air, odds):
    (file := tmp_path / "doubles.py").write_text(DOUBLES.format(in_the_air=in_the_air, odds=odds))
    game = make(f"{file}:Doubles")
    assert sample_games(game) and turn_warnings(game) == []


def test_colours_without_a_cell_for_the_turn_are_noticed(tmp_path):
    [warning] = turn_warnings(edited_game(HEX, tmp_path, (" + (2,)", "")))
    assert "add a cell for the turn" in warning


@pytest.mark.parametrize("name", ["tictactoe", "connect4", NIM, OTHELLO, HEX, PIG], ids=lambda name: name[-7:])
def test_sound_games_get_no_warning(name):
    assert turn_warnings(make(name)) == []


def test_the_command_prints_the_chosen_tuples_and_any_warning(tmp_path):
    report = json.loads(CliRunner().invoke(qarena, ["check-game", TRIO, "--json"]).stdout)
    assert (report["passed"], report["tuples"], report["warnings"]) == (True, [[0, 1]], [])
    assert "chosen from its cells and shape:\n  0,1\n" in CliRunner().invoke(qarena, ["check-game", TRIO]).stdout
    result = CliRunner().invoke(qarena, ["check-game", edited(DICE, tmp_path, *NO_SEATS)])
    assert (result.exit_code, result.output.count("add current_player")) == (0, 1)
