"""`levels` and `solve` as commands."""

import json
import signal
import sys

import pytest

import qarena
from qarena.cli.main import main
from qarena.puzzles.shortest_paths import learner as paths_learner
from qarena.puzzles.sokoban.catalog import STARTER
from qarena.puzzles.sokoban.files import read_levels
from qarena.puzzles.sokoban.generator import generate
from qarena.puzzles.sokoban.level import Level
from qarena.puzzles.sokoban.replay import solves
from qarena.puzzles.sokoban.sok import write_level
from qarena.puzzles.solver.strategies import SHORT_CUTS
from tests.live_runs import opened, spawn, until
from tests.puzzles.shortest_paths.test_algorithm import HOPELESS, UNSOLVABLE
from tests.puzzles.sokoban.reference import level


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QARENA_RUNS", raising=False)
    (tmp_path / "pack.sok").write_text("".join(map(write_level, [STARTER, UNSOLVABLE, level("#####|#@* #|#####")])))


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command line in this process, and returns its exit status, output and messages."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["qarena", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capsys.readouterr()

    return run


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_levels_converts_to_xsb_and_json(run, tmp_path):
    (tmp_path / "maps.js").write_text("const maps = [[[1,1,1,1,1],[1,4,3,2,1],[1,1,1,1,1]]];")
    assert run("levels maps.js")[:2] == (0, "; 1\n\n#####\n#@$.#\n#####\n\n")
    assert lines(run("levels maps.js --json")[1]) == [{"level": 1, "title": "1", "rows": ["#####", "#@$.#", "#####"]}]


def test_skipped_levels_are_listed(run, tmp_path):
    (tmp_path / "mixed.xsb").write_text("#####\n# $.#\n#####\n\n#####\n#@$.#\n#####\n")
    assert run("levels mixed.xsb")[:2] == (2, "")
    code, output, messages = run("levels mixed.xsb --skip-invalid --json")
    assert (code, [line["level"] for line in lines(output)]) == (0, [2])
    assert "level 1, line 1: there is no player" in messages


def test_solve_answers_every_level_and_query_agrees(run, tmp_path):
    code, output, _ = run("solve pack.sok --in-process --name demo -o solved.sok --json")
    starter, unsolvable, already = lines(output)
    assert code == 0 and solves(STARTER, starter["solution"]) and starter["pushes"] == 6
    assert starter["moves"] == len(starter["solution"])
    assert (unsolvable["solved"], unsolvable["reason"]) == (False, "unsolvable")
    assert (already["level"], already["solved"], already["solution"]) == (3, True, "")
    assert f"Solution\n{starter['solution']}\n" in (tmp_path / "solved.sok").read_text()
    assert [one.rows for one in read_levels("solved.sok").levels] == [
        one.rows for one in read_levels("pack.sok").levels
    ]

    position, followed = STARTER.position, ""
    for _ in range(starter["pushes"]):
        (answer,) = lines(run(f"query demo sokoban --json {position.replace(' ', '_')}")[1])
        followed += answer["best"]
        position = next(action["after"] for action in answer["actions"] if action["action"] == answer["best"])
    assert followed == starter["solution"]
    assert lines(run("solve --resume demo --json")[1]) == [starter, unsolvable, already]


def test_levels_can_be_chosen_and_are_answered_in_words(run):
    code, output, messages = run("solve pack.sok --level 2- --in-process")
    assert (code, output) == (0, "Level 2 (1): cannot be solved\nLevel 3 (1): solved already\n")
    assert "Solved 1 of 2" in messages


def test_time_runs_out_on_a_hard_level_and_the_run_resumes(run, tmp_path):
    (tmp_path / "hard.xsb").write_text(write_level(HOPELESS))
    code, output, messages = run("solve hard.xsb --time 0.3s --in-process --workers 1 --name hard --json")
    assert (code, lines(output)[0]["reason"]) == (0, "budget")
    before = qarena.open_run("hard").status().tasks["sokoban"].episodes
    assert "solve --resume hard" in messages
    assert run("solve --resume hard --time 0.3s --in-process --workers 1")[0] == 0
    assert qarena.open_run("hard").status().tasks["sokoban"].episodes > before


def test_improve_goes_on_until_a_solution_is_proved_shortest(run, monkeypatch):
    room = Level(1, "1", tuple(generate(0, 9, 4)))
    with monkeypatch.context() as patch:  # only styles that prove nothing, as on a level too large for A*
        patch.setattr(paths_learner, "SOLVING", paths_learner.SOLVING[1:2])
        patch.setattr(paths_learner, "REWORKING", SHORT_CUTS)
        patch.setattr(paths_learner, "SHORTENING", SHORT_CUTS)
        (first,) = qarena.solve([room], name="room", in_process=True, workers=1, seed=1)
    assert first.solved and not first.shortest
    (better,) = lines(run("solve --resume room --improve --in-process --workers 1 --json")[1])
    assert better["shortest"] and better["pushes"] <= first.pushes and solves(room, better["solution"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "give either a level file"),
        ("missing.xsb", "cannot read missing.xsb"),
        ("pack.sok --level 9", "run from 1 to 3"),
        ("pack.sok --time soon", "time"),
        ("pack.sok -o pack.sok", "would overwrite"),
        ("pack.sok -o .", "is a folder"),
        ("pack.sok -o pack.sok/solved.sok", "cannot write"),
        ("--resume nothing", "nothing"),
        ("--resume nothing --level 1", "--level is for a new run"),
    ],
)
def test_a_mistake_is_refused_before_a_run_starts(run, tmp_path, flags, cause):
    code, output, messages = run(f"solve {flags} --in-process")
    assert (code, output) == (2, "") and cause in messages
    assert not (tmp_path / "runs").exists()


def test_train_takes_a_level_file(run):
    code, output, _ = run("train sokoban --levels pack.sok --in-process --episodes 20 --json")
    task = json.loads(output)["tasks"]["sokoban"]
    assert (code, task["episodes"], task["evaluation"]["headline"]) == (0, 20, "solves 2 of 3 levels")


@pytest.mark.slow
def test_on_ray_an_interrupted_solve_prints_what_it_has(tmp_path):
    (tmp_path / "hard.xsb").write_text(write_level(HOPELESS) + write_level(STARTER))
    solving = spawn("solve", "hard.xsb", "--name", "hard", "--workers", "2", "--json")
    try:
        until(lambda: opened(tmp_path / "runs/hard").status().tasks["sokoban"].counts.get("solved"))
    finally:
        solving.send_signal(signal.SIGINT)
        output, messages = solving.communicate(timeout=120)
    assert solving.returncode == 130 and "solve --resume hard" in messages
    assert [answer["solved"] for answer in lines(output)] == [False, True]
