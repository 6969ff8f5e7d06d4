"""The checker, on sound games and on games with one fault each."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena
from qarena.core.errors import InputError
from qarena.games.checker.random_games import INVARIANTS, check
from qarena.games.registry import make
from qarena.learning.settings import plan_task
from qarena.puzzles.sokoban.catalog import STARTER
from tests.games.helpers import NIM, OTHELLO, edited, edited_game
from tests.games.test_playthrough import DICE

IN_PYTHON = {name: invariant for name, invariant in INVARIANTS.items() if name != "compiling"}
TTT, C4, T48 = "tictactoe:TicTacToe", "connect4:ConnectFour", "twenty48:Twenty48"


def violations(report):
    return {one.invariant: one.violation for one in report.verdicts if one.violation}


@pytest.mark.parametrize("name", ["tictactoe", "connect4", "2048", NIM, OTHELLO], ids=lambda name: name[-12:])
def test_sound_games_pass(name):
    report = check(make(name), 200, chosen=INVARIANTS if name in (NIM, OTHELLO) else IN_PYTHON)
    assert (violations(report), report.passed, report.positions) == ({}, True, 200)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tictactoe", "connect4", "2048", "sokoban", "steps"])
def test_built_in_games_keep_every_invariant(name):
    game = make("sokoban", {"steps": True}, [STARTER]) if name == "steps" else make(name)
    assert violations(check(game, 1000)) == {}


@pytest.mark.parametrize(
    ("game", "old", "new", "invariant", "message"),
    [
        (NIM, "actions=16", "actions=9", "legal moves", "16 actions, but Facts.actions allows only 9"),
        (NIM, "actions[count] = 16 * heap + taken", "actions[count] = 1", "legal moves", "an action twice"),
        (NIM, "return count\n", "return count and count - 1 + 2 * (count < 3)\n", "legal moves", "not written"),
        (NIM, "return after, 0.0", "return after", "legal moves", "afterstate and a finite reward"),
        (NIM, "return after, 0.0", "return (after, 0), 0.0", "legal moves", "is a tuple"),
        (NIM, "return START", "return [1, 3, 5, 7][4]", "legal moves", "IndexError"),
        (T48, "signed(after), 0), float", "after | 1 << 63, 0), float", "legal moves", "signed 64-bit"),
        (NIM, "return after, 0.0", "return after, np.random.rand()", "repeatability", "asked again"),
        (T48, "[0]), random.bits()", "[0]), np.random.randint(2**31)", "repeatability", "one seed"),
        (T48, "0.1 if four else 0.9", "0.1 if four else 0.8", "chance", "add up to 0.9"),
        (T48, "_FOUR_IN_65536 = 6554", "_FOUR_IN_65536 = 40000", "chance", "of 2000 samples"),
        (T48, "chance=True", "chance=False", "chance", "set Facts.chance"),
        (NIM, "return state == 0", "return state < 2", "endings", "over is True"),
        (OTHELLO, "cells = 1 << PASS", "cells = 0", "endings", "needs a move to pass"),
        (TTT, "1.0 if has_line(mine)", "-1.0 if has_line(mine)", "endings", "the rewards say"),
        (TTT, 'return "draw"', 'return "tie"', "endings", "'tie'"),
        (C4, "1.0 if has_four(mine | disc)", "100.0 if has_four(mine | disc)", "endings", "from -1 to 1"),
        (
            NIM,
            "after = state - (taken << 4 * heap)",
            "after = 0x11 ^ state if state < 99 else 1",
            "endings",
            "not ended",
        ),
        (TTT, "state[0] << 9 | state[1]", "state[0]", "keys", "the same key"),
        (OTHELLO, "key = 3 * key", "key = 40 * key", "keys", "fold it with mix()"),
        (NIM, "in enumerate(sizes))\n\n", "in enumerate(sizes[:3]))\n\n", "notation", "another position"),
        (NIM, "{HEAPS[heap]}{taken}", "{taken}", "notation", "the same name"),
        (NIM, '",".join', '"\\n".join', "notation", "one line"),
        (
            NIM,
            "        sizes = [",
            "        if ',' not in text:\n            return 1\n        sizes = [",
            "notation",
            "accepts",
        ),
        (C4, "position + str(action + 1)", "position + '1'", "notation", "append_move gives"),
        (TTT, "*square_images(3)]", "*square_images(3)[:6], (1, 0, *range(2, 9))]", "symmetries", "symmetry 7"),
        (
            C4,
            "(_mirrored(state[0]), _mirrored(state[1])) if",
            "(state[0] ^ state[1], state[1]) if",
            "symmetries",
            "match",
        ),
        (OTHELLO, "cells=(3,) * 36", "cells=(2,) * 36", "cells", "allows 0 to 1"),
        (
            OTHELLO,
            "cell_images=square_images(6)",
            "cell_images=(tuple(np.roll(range(36), 1)),)",
            "cells",
            "no symmetry",
        ),
        (C4, "return True, 1.0", "return True, -1.0", "estimates", "known_value says"),
        (C4, "return True, 0.0", "return False, 0.0", "estimates", "ends the game"),
        (C4, "np.tanh(0.15 * threats + 0.05 * centre)", "float(centre)", "estimates", "within (-1, 1)"),
        (T48, "-1.0 if largest_tile(after) > max(1 << corner, 32) else 0.0", "corner + 2.0", "estimates", "advice"),
    ],
    ids=lambda value: "" if "/" in value else value[:20],
)
def test_a_broken_invariant_is_named(tmp_path, game, old, new, invariant, message):
    needed = {name: INVARIANTS[name] for name in ("legal moves", invariant)}
    found = violations(check(edited_game(game, tmp_path, (old, new)), 600 if "pass" in message else 120, chosen=needed))
    assert list(found) == [invariant]
    assert message in found[invariant].message


def test_a_game_that_changes_its_state_in_place_is_found(tmp_path):
    mutable = [
        ("return 0, 0", "return np.zeros(2, np.int64)"),
        ("return (state[1], mine),", "state[:] = state[1], mine\n        return state,"),
    ]
    report = check(edited_game(TTT, tmp_path, *mutable), 10)
    assert "work on a copy" in violations(report)["legal moves"].message
    assert {one.verdict for one in report.verdicts[1:]} == {"unchecked"}


def test_the_command_prints_moves_that_lead_to_the_violation(tmp_path):
    broken = edited(NIM, tmp_path, ("    return count\n", "    return count if state != 0x10 else count + 20\n"))
    result = CliRunner().invoke(qarena, ["check-game", broken, "--json", "--set", "game.misere=true"])
    violation = json.loads(result.stdout)["laws"][0]["breach"]
    heaps = dict(zip("abcd", (1, 3, 5, 7), strict=True))
    for heap, taken in violation["moves"]:
        heaps[heap] -= int(taken)
    assert (result.exit_code, violation["position"], list(heaps.values())) == (1, "0,1,0,0", [0, 1, 0, 0])
    assert f"moves:    {' '.join(violation['moves'])}\n" in CliRunner().invoke(qarena, ["check-game", broken]).stdout


@pytest.mark.parametrize(
    ("old", "new", "reason", "line"),
    [
        ("@inline\n", "", "put @inline above sticks", "for taken in range(1, sticks(state, heap) + 1):"),
        ("heap & 15", "heap & {15: 15}.get(15).real.conjugate().bit_count() + 11", "Unknown attribute", "bit_count"),
        ("return state == 0", "return state == 0 and [] not in [HEAPS]", "Numba cannot compile", "not in [HEAPS]"),
        ("return state == 0", "return state == nought", "NameError: name 'nought'", "nought"),
        ("def over(self, state: int) -> bool:", "def over(self, state: int) -> bool", "SyntaxError", "def over"),
        ("players=2, ", "", "missing 1 required", "return Facts("),
    ],
    ids=["helper", "method", "types", "name", "syntax", "facts"],
)
def test_training_refuses_code_that_cannot_run_and_shows_the_authors_line(tmp_path, old, new, reason, line):
    broken = edited(NIM, tmp_path, (old, new))
    with pytest.raises(InputError) as refusal:
        plan_task(broken)
    said, quoted = str(refusal.value).splitlines()[:2]
    number = next(n for n, text in enumerate(Path(tmp_path / "game.py").read_text().splitlines(), 1) if line in text)
    assert f"game.py, line {number}: " in said
    assert reason in said
    assert line in quoted
    assert len(str(refusal.value)) < 500


def test_compiled_code_must_give_what_python_does(tmp_path):
    overflowing = edited_game(NIM, tmp_path, ("        return state\n", "        return (state << 56) % 1_000_003\n"))
    assert "in Python and" in violations(check(overflowing, 10))["compiling"].message


def test_an_unsigned_state_is_refused(tmp_path):
    unsigned = edited_game(NIM, tmp_path, ("return START", "return np.uint64(START)"))
    assert (
        "int64" in violations(check(unsigned, 10, chosen={"compiling": INVARIANTS["compiling"]}))["compiling"].message
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[0.25, 0.75]", "[0.25, 0.7]", "add up to 0.95"),
        ("key(self, state): return state", "key(self, state): return state[0]", "key"),
        ("symmetries=1", "symmetries=2", "symmetry 1"),
    ],
)
def test_a_game_that_would_train_to_wrong_values_is_refused(tmp_path, old, new, words):
    (tmp_path / "dice.py").write_text(DICE.replace(old, new))
    with pytest.raises(InputError, match=words):
        plan_task(f"{tmp_path}/dice.py:Dice")
