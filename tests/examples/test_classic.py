"""The four classic experiments, run as their commands, on small numbers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.slow


@pytest.fixture
def experiment(tmp_path):
    def run(game, flags):
        line = [sys.executable, EXAMPLES / f"classic_{game}.py", *flags.split()]
        results = json.loads(subprocess.check_output(line, cwd=tmp_path))
        assert (tmp_path / results["chart"]).read_bytes().startswith(b"\x89PNG")
        return results

    return run


def test_tictactoe_learns_to_win_and_only_the_default_never_to_lose(experiment):
    results = experiment("tictactoe", "--episodes 100 20000 --games 200")
    early, late = results["classic"]["won_against_random"]
    assert late > max(early, 0.9)
    assert results["default"]["lost_to_perfect"][-1] == 0 < results["classic"]["lost_to_perfect"][-1]


def test_connect_four_by_whole_boards_learns_to_beat_one_opponent(experiment):
    results = experiment("connect4", "--batches 1 --repeats 1")
    names = "random", "classic", "default"
    random, classic, default = (results[name][0]["wins"][0] / results[name][0]["games"][0] for name in names)
    assert random < 0.03 < 0.3 < classic
    assert default > 0.8


def test_2048_by_whole_boards_stays_at_random_play(experiment):
    results = experiment("2048", "--episodes 200 --games 300")
    assert results["classic"][0]["value"] == pytest.approx(results["random"]["value"], rel=0.15)
    assert results["classic"][0]["unseen_share"] > 0.95
    assert results["default"][0]["value"] > 3 * results["random"]["value"]


def test_sokoban_learns_a_short_solution_of_the_starter_level(experiment):
    results = experiment("sokoban", "--episodes 1 2000")
    assert 10 <= len(results["classic"][-1]["solution"]) <= 14
    assert sum(map(str.isupper, results["default"]["solution"])) == 6
