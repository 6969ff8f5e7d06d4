"""Resuming with code that has moved, changed or is a stranger's, and commands that a scheduler repeats."""

import pytest

import qarena
from qarena.cluster.creating import create_run
from qarena.cluster.resuming import changed_run
from qarena.games import trust
from qarena.runs.jobs import plan_job
from qarena.store.disk.runs import Runs
from tests.api.test_run import resume, runs, train  # noqa: F401
from tests.cluster.test_sweeps import PICKY
from tests.live_runs import NIM, first_move_visits


def test_a_moved_game_is_named_anew_and_changed_or_unnamed_code_is_refused(tmp_path_factory, monkeypatch):
    folder, source = tmp_path_factory.mktemp("games"), NIM.read_text("utf-8")
    (folder / "nim.py").write_text(source)
    quiet = {"evaluation_games": 0, "tournament_share": 0}
    run = qarena.train(f"{folder}/nim.py:Nim", episodes=5, in_process=True, set=quiet)
    moved = (folder / "nim.py").rename(folder / "moved.py")
    with pytest.raises(qarena.InputError, match=r"no file .* any more"):
        resume(run, episodes=1)
    with pytest.raises(qarena.InputError, match="did not train tictactoe"):
        resume(run, episodes=1, game="tictactoe")
    resume(run, episodes=1, game=f"{moved}:Nim")
    assert resume(run, episodes=1).tasks["nim"].episodes == 7
    assert run.settings["history"][-1]["changed"]["nim.game"] == {"old": f"{folder}/nim.py:Nim", "new": f"{moved}:Nim"}

    moved.write_text(source + f"\nopen({str(folder / 'ran')!r}, 'w').close()\n")
    monkeypatch.setenv("QARENA_STATE", str(folder / "another user"))
    monkeypatch.setattr(trust, "_named_here", set())
    for attempt in (lambda: resume(run, episodes=1), lambda: qarena.train(from_run=run.name, in_process=True)):
        with pytest.raises(qarena.InputError, match="never named"):
            attempt()
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("name", ["demo", None])
def test_a_repeated_request_goes_on_with_its_run_to_the_same_budget(runs, monkeypatch, name):  # noqa: F811
    def interrupt(_):
        raise LookupError

    monkeypatch.setenv("QARENA_REQUEST_ID", "job-1")
    with pytest.raises(LookupError):
        train(name=name, episodes=300_000, progress=interrupt)
    run = train(name=name, episodes=300_000)
    assert (first_move_visits(run), len(list(runs.iterdir()))) == (300_000, 1)
    monkeypatch.setenv("QARENA_REQUEST_ID", "job-2")
    assert [resume(run, episodes=5).tasks["tictactoe"].episodes for _ in range(2)] == [300_005, 300_005]


def test_a_moved_algorithm_is_named_anew_and_no_other(runs, tmp_path_factory):  # noqa: F811
    folder = tmp_path_factory.mktemp("algorithms")
    (folder / "picky.py").write_text(PICKY)
    run = create_run(planned := plan_job(["tictactoe"], {"algorithm": f"{folder}/picky.py:Picky"}), Runs(), "a", None)
    moved = (folder / "picky.py").rename(folder / "moved.py")
    changed = changed_run(run, planned.job, {"algorithm": f"{moved}:Picky", "rate": 0.5}, ())
    assert changed.changed["tictactoe.algorithm"]["new"] == changed.tasks["tictactoe"].spec.recipe.algorithm
    assert changed.changed["tictactoe.algorithm"]["new"] == f"{moved}:Picky"
    with pytest.raises(qarena.InputError, match="must stay Picky"):
        changed_run(run, planned.job, {"algorithm": "sarsa"}, ())
