import json
from pathlib import Path

import pytest

import qarena
from qarena.core.errors import QarenaError
from qarena.play import ladder as ladder_module
from qarena.play.ladder import Ladder
from tests.play.conftest import trained

SAMPLE = Path(__file__).parent / "samples" / "ladder-1.json"


@pytest.fixture(scope="module")
def weak_and_strong(tictactoe):
    return trained(tictactoe, 0), trained(tictactoe, 50_000)


def climb(task, agents, state=None, first=1):
    """Enters `agents` as checkpoints, each through the stored state, keeping the last two and the champion."""
    for number in range(first, len(agents) + 1):
        ladder = Ladder(task, 7, state)
        kept = sorted({*range(max(1, number - 2), number), ladder.champion} - {None})
        ladder.enter(number, lambda at: agents[at - 1], kept)
        state = json.loads(json.dumps(ladder.state(), allow_nan=False))
    return state


def test_the_title_goes_to_a_better_checkpoint_and_not_to_a_worse_or_an_equal_one(tictactoe, weak_and_strong):
    weak, strong = weak_and_strong
    state = climb(tictactoe, [weak, strong, weak, strong])
    assert [(gate["against"], gate["verdict"]) for gate in state["gates"]] == [
        (1, "passed"),
        (2, "failed"),
        (2, "failed"),
    ]
    assert state["champion"] == 2
    rated = {row["checkpoint"] or row["name"]: row for row in state["ratings"]}
    assert min(rated[2]["rating"], rated[4]["rating"]) > max(rated[1]["rating"], rated[3]["rating"]) > 0
    assert rated["random"] == {"name": "random", "checkpoint": None, "rating": 0, "low": 0, "high": 0}
    assert {row["against"] for row in state["results"] if row["checkpoint"] == 4} == {"random", "heuristic", 2, 3}


def test_a_champion_whose_file_is_gone_loses_the_title(tictactoe, weak_and_strong):
    ladder = Ladder(tictactoe, 7, climb(tictactoe, weak_and_strong))
    ladder.enter(3, lambda _: weak_and_strong[0], [])
    assert ladder.champion == 3


def test_a_long_run_keeps_a_bounded_state_and_its_games_against_the_baselines(tictactoe, weak_and_strong, monkeypatch):
    monkeypatch.setattr(ladder_module, "MOST_RATED", 5)
    weak, strong = weak_and_strong
    state = climb(tictactoe, [weak, weak, strong, *[weak] * 6])
    numbers = {row["checkpoint"] for row in state["ratings"]} - {None}
    assert len(numbers) <= 6
    assert {3, 7, 8, 9} <= numbers
    assert sum(sum(row["trials"].values()) for row in state["results"] if row["against"] == "random") == 9 * 100


def test_the_stored_sample_goes_on(tictactoe, weak_and_strong):
    sample = json.loads(SAMPLE.read_text())
    state = climb(tictactoe, weak_and_strong, sample, first=2)
    assert (sample["champion"], state["champion"]) == (1, 2)
    assert state["results"][:2] == sample["results"]
    with pytest.raises(QarenaError, match="newer qarena"):
        Ladder(tictactoe, 7, sample | {"version": 2})


def test_a_run_keeps_its_champion_and_its_ratings_across_resumes(tmp_path):
    where = {"runs": tmp_path, "in_process": True}
    settings = {"keep_checkpoints": 1, "tournament_share": 1, "evaluation_games": 0}
    qarena.train("tictactoe", name="demo", episodes=1, seed=1, set=settings, **where)
    for episodes in (50_000, 1, 1):
        run = qarena.resume("demo", episodes=episodes, **where)
    task = run.status().tasks["tictactoe"]
    assert (task.champion, task.checkpoint) == (2, 4)
    assert {rating.checkpoint for rating in task.ratings} == {None, 1, 2, 3, 4}
    assert sorted(path.stem for path in tmp_path.glob("demo/checkpoints/*/*")) == ["000002", "000004"]
    best, second = (run.agent(checkpoint=which).query("start") for which in ("best", 2))
    assert best == second != run.agent().query("start")
