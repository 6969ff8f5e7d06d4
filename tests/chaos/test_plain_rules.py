"""Rules in plain Python, in processes of their own."""

import os

import pytest

import qarena
from tests.live_runs import command, command_json

pytestmark = pytest.mark.slow

WORDS = """
import os
from qarena.games.kit import Facts, game

ALL = frozenset("one two three four five six seven".split())

@game(compiled=False)
class Words:
    def facts(self): return Facts("words", players=2, actions=7)
    def start(self, random):
        self.episodes = getattr(self, "episodes", 0) + 1
        return ALL
    def legal(self, left): return left
    def show(self, left): return ",".join(sorted(left)) or "none"
    def parse(self, text): return frozenset(text.split(",")) & ALL
    def play(self, left, word): return left - {word}, float(len(left) == 1)
    def sample_outcome(self, after, random):
        while self.episodes > 2000 and os.environ.get("FAULT") == "hang":
            pass
        if self.episodes > 2000 and os.environ.get("FAULT") == "raise":
            raise KeyError("a rare mistake")
        return after
"""
NO_GAMES = ["--set=tournament_share=0", "--set=evaluation_games=0"]


@pytest.fixture
def training(tmp_path):
    (tmp_path / "words.py").write_text(WORDS)
    return ["train", f"{tmp_path}/words.py:Words", "--name=run", "--runs", tmp_path, *NO_GAMES]


def test_workers_and_readers_agree_on_the_keys_of_sets_of_strings(training, tmp_path):
    command_json(*training, "--episodes=20k", "--workers=2")
    run = qarena.open_run(tmp_path / "run")
    assert run.status().tasks["words"].rows == 2**7 - 1
    assert sum(move.visits for move in run.agent().query("start").actions) == 20_000


@pytest.mark.parametrize(
    ("fault", "message"), [("hang", "made no move for 3 s"), ("raise", 'raise KeyError("a rare mistake")')]
)
def test_faulty_rules_end_the_run_with_the_cause(training, fault, message):
    done = command(*training, "--time=1h", "--workers=1", env=os.environ | {"FAULT": fault, "QARENA_STALL_LIMIT": "3s"})
    assert done.returncode == 1, done.stderr
    assert message in done.stderr
