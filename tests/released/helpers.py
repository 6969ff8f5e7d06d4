import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from qarena.cli.main import qarena as commands

SAMPLES = Path(__file__).parent / "samples"
PROGRAMS = Path(__file__).parent / "programs"
QARENA = [sys.executable, "-c", "from qarena.cli.main import qarena; qarena()"]
QUIET = {"tournament_share": 0, "evaluation_games": 0}
HERE = {"in_process": True, "threads": 1}
POSITIONS = {
    "tictactoe": ["start", "X........", "....X....", "X...O....", "XX.OO....", "XXXOO...."],
    "2048": ["2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,0", "2,2,4,8/0,4,16,32/0,0,2,64/0,0,0,2"],
    "connect4": ["start", "4453", "112233"],
    "sokoban": ["1", "2", "3"],
}


def stored_answers():
    return json.loads((SAMPLES / "answers.json").read_text("utf-8"))


def answers(agent, game):
    return [agent.query(position).to_json() for position in POSITIONS[game]]


def first_move_visits(agent):
    """Every episode of classic tic-tac-toe adds exactly one visit to a first move."""
    return sum(option.visits for option in agent.query("start").actions)


def command(*arguments, status=0):
    done = CliRunner().invoke(commands, [str(argument) for argument in arguments], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def command_json(*arguments, status=0):
    return json.loads(command(*arguments, "--json", status=status))


def command_lines(*arguments):
    return [json.loads(line) for line in command(*arguments, "--json").splitlines()]


def assert_unlearned(found, stored, where):
    """Search now answers where the stored best move was never tried, or where no move but that one was."""
    visits = {move["action"]: move["visits"] for move in stored["actions"]}
    assert {move["action"]: move["visits"] for move in found["actions"]} == visits, where
    assert visits[stored["best"]] in (0, sum(visits.values())), where


def assert_holds(found, stored, where="the answer"):
    """Everything that was stored is there, with its value. A later release may add fields."""
    if isinstance(found, dict) and found.get("known") is False:
        assert_unlearned(found, stored, where)
    elif isinstance(stored, dict):
        for name, value in stored.items():
            assert name in found, f"{where} lacks {name}"
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for index, value in enumerate(stored):
            assert_holds(found[index], value, f"{where}[{index}]")
    elif isinstance(stored, float):
        # Another processor may add up a position's 32-bit weights in another order.
        assert found == pytest.approx(stored, rel=1e-5, abs=1e-6), where
    else:
        assert found == stored, where
