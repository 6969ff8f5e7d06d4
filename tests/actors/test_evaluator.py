"""Scheduled evaluations, in whole runs inside this process."""

import json
import math
import time

import pytest

import qarena
from qarena.actors import evaluator
from qarena.play.progress import STRENGTH
from tests.api.test_run import runs  # noqa: F401


def train(name, episodes=1000, **settings):
    settings = {"tournament_share": 0} | settings
    return qarena.train("tictactoe", name=name, episodes=episodes, seed=1, in_process=True, set=settings)


def latest(run):
    return run.status().tasks["tictactoe"].evaluation


def test_the_curve_and_the_rating_rise_with_training_and_over_a_resume(monkeypatch):
    resume = evaluator.Evaluator._resume
    # Workers that did not wait for it would have changed the table by then.
    monkeypatch.setattr(evaluator.Evaluator, "_resume", lambda *given: time.sleep(1) or resume(*given))
    run = train("demo", 50, evaluate_every_episodes=1000, evaluation_games=100)
    first = latest(run)
    qarena.resume("demo", episodes=2950, in_process=True)
    last, lines = latest(run), [line for line in run.metrics() if line["kind"] == "evaluation"]
    assert [line["episodes"] for line in lines] == [50, 1000, 2000, 3000]
    assert (last.measure, first.rating) == (STRENGTH, None)
    assert first.score + 2 < last.score
    assert last.rating > 100
    assert first.playouts["even"] == pytest.approx(2**first.score, rel=0.1)
    assert last.interval[0] < last.score < last.interval[1]


def test_opponents_are_any_players_and_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("def lowest(position, moves):\n    return moves[0]\n")
    train("rival", evaluation_games=0)
    run = train("demo", evaluate_against=["mcts:5", "mine.py:lowest", "rival@1"], evaluation_games=4)
    names = ["mcts:5", f"{tmp_path}/mine.py:lowest", f"{tmp_path}/rival@1"]
    [line] = [line for line in run.metrics() if line["kind"] == "evaluation"]
    assert (list(line["result"]["against"]), line["measure"]) == (names, f"score against {names[-1]}")
    qarena.resume("demo", episodes=1, in_process=True, set={"evaluate_against": "perfect"})
    assert latest(run).measure == "score against perfect"


def test_a_stored_opponent_runs_no_code_that_the_user_has_not_named(tmp_path):
    train("demo", 1, evaluation_games=0)
    manifest = json.loads((path := tmp_path / "demo/run.json").read_text())
    manifest["job"]["tasks"]["tictactoe"]["evaluate_against"] = [f"{tmp_path}/theirs.py:play"]
    path.write_text(json.dumps(manifest))
    with pytest.raises(qarena.InputError, match="never named"):
        qarena.resume("demo", episodes=1, in_process=True)


@pytest.mark.parametrize(
    ("game", "opponent", "words"),
    [
        ("tictactoe", "randum", "did you mean 'random'"),
        ("tictactoe", "human", "a human"),
        ("2048", "random", "one player"),
    ],
)
def test_an_opponent_that_cannot_play_is_refused_before_the_run_starts(game, opponent, words, tmp_path):
    with pytest.raises(qarena.InputError, match=words):
        qarena.train(game, in_process=True, set={"evaluate_against": opponent})
    assert not list(tmp_path.glob("*/run.json"))


def test_a_run_ends_without_an_evaluation_that_would_take_too_long(monkeypatch):
    monkeypatch.setattr(evaluator, "_GRACE_SECONDS", -math.inf)
    status = train("demo").status()
    assert (status.state, status.tasks["tictactoe"].evaluation) == ("finished", None)
    assert "an evaluation was given up" in status.warnings[0]
