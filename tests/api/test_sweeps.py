"""Sweeps inside this process. Those on Ray are in tests/cluster."""

import json
import os
import shutil
import signal
import time
from pathlib import Path
from statistics import fmean

import pytest

import qarena
from qarena.cluster.foreground import StopSignals
from qarena.learning.exact.algorithm import ExactLearner
from qarena.runs.sweep_plan import parse_grid, plan_sweep
from qarena.runs.sweep_register import register_sweep
from qarena.runs.sweep_results import _band
from qarena.store.disk.runs import Runs
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord, runs_on
from tests.api.test_experiments import invoke
from tests.api.test_run import runs, table  # noqa: F401
from tests.cluster.test_sweeps import PICKY
from tests.live_runs import COUNTING, first_move_visits
from tests.redis_servers import redis_server  # noqa: F401

QUICK = {"preset": "classic", "evaluation_games": 10, "evaluate_every_episodes": 100}


def sweep(set=(), **flags):
    flags = {"vary": {"epsilon": [0.1, 0.9]}, "seeds": 1, "episodes": 100} | flags
    return qarena.sweep("tictactoe", in_process=True, set=QUICK | dict(set), **flags)


def states(results):
    return list(results.states.values())


def test_a_sweep_is_a_grid_of_ordinary_runs_with_means_over_its_seeds():
    flags = [f"--set={key}={value}" for key, value in QUICK.items()]
    words = ["--vary", "epsilon=0.10,0.9", "--seeds", 2, "--episodes", 200, "--name", "s", "--in-process", "--json"]
    printed = json.loads(invoke("sweep", "tictactoe", *words, *flags).stdout)
    assert [(group["settings"], group["runs"]) for group in printed["groups"]] == [
        ({"epsilon": 0.1}, ["s-1", "s-2"]),
        ({"epsilon": 0.9}, ["s-3", "s-4"]),
    ]
    for group in printed["groups"]:
        members = [qarena.open_run(name) for name in group["runs"]]
        assert [run.settings["seed"] for run in members] == [1, 2]
        assert {run.settings["games"]["tictactoe"]["epsilon"] for run in members} == {group["settings"]["epsilon"]}
        assert group["mean"] == fmean(run.status().tasks["tictactoe"].evaluation.score for run in members)
        assert [point["x"] for point in group["curve"]] == [100, 200]
        assert group["curve"][-1] == {"x": 200} | {key: group[key] for key in ("mean", "low", "high")}
    assert any(group["low"] < group["mean"] < group["high"] for group in printed["groups"])
    assert printed == qarena.open_sweep("s").to_json() == json.loads(invoke("status", "s", "--json").stdout)
    alone = qarena.train(
        "tictactoe", episodes=200, seed=2, in_process=True, set=QUICK | {"epsilon": 0.9, "tournament_share": 0}
    )
    assert table(alone) == table(qarena.open_run("s-4"))
    with pytest.raises(qarena.InputError, match="s is a sweep"):
        qarena.resume("s")


def test_the_same_call_resumes_an_interrupted_sweep_and_trains_nothing_twice(monkeypatch):
    def train_and_interrupt(learner, episodes, seconds, progress):
        """The second run plays too slowly to finish."""
        if qarena.open_sweep("tictactoe-sweep-1").states["tictactoe-sweep-1-2"] != "waiting":
            if isinstance(signal.getsignal(signal.SIGINT), StopSignals) and not sent:
                sent.append(os.kill(os.getpid(), signal.SIGINT))
            time.sleep(0.05)
        return real(learner, min(episodes, 1), seconds, progress)

    real, sent = ExactLearner.train, []
    grid = {
        "vary": {"episodes": [1, 3000, 2]},
        "episodes": None,
        "set": {"evaluation_games": 0, "evaluate_every_episodes": 3000},
    }
    monkeypatch.setattr(ExactLearner, "train", train_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(**grid)
    assert states(qarena.open_sweep("tictactoe-sweep-1")) == ["finished", "stopped", "waiting"]
    monkeypatch.setattr(ExactLearner, "train", real)
    results = sweep(**grid)
    members = [qarena.open_run(name) for name in results.states]
    assert (results.name, results.active) == ("tictactoe-sweep-1", False)
    assert [(run.status().resumes, first_move_visits(run)) for run in members] == [(0, 1), (1, 3000), (0, 2)]


def test_a_failed_run_does_not_end_a_sweep_and_is_tried_again_with_more_seeds(monkeypatch):
    real, broken = ExactLearner.train, [0]

    def fail_at_first(*arguments):
        return 1 / 0 if qarena.open_sweep("s").states["s-2"] == "waiting" and broken else real(*arguments)

    monkeypatch.setattr(ExactLearner, "train", fail_at_first)
    results = sweep(name="s")
    assert states(results) == ["failed", "finished"]
    assert "ZeroDivisionError" in results.errors["s-1"]
    assert (results.groups[0].mean, results.groups[1].low) == (None, None)
    broken.clear()
    results = sweep(name="s", seeds=2)
    assert [list(group.scores) for group in results.groups] == [["s-1", "s-3"], ["s-2", "s-4"]]
    assert results.errors == {}
    for flags, reason in [({"episodes": 7}, "episodes=100 where this one has 7"), ({"seed": 9}, "none of these runs")]:
        with pytest.raises(qarena.InputError, match=reason):
            sweep(name="s", **flags)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ({"vary": ["epsilon=0.1,7"]}, "less than or equal to 1"),
        ({"vary": ["epsilom=0.1,0.2"]}, "did you mean 'epsilon'"),
        ({"vary": ["epsilon=0.1,0.10"]}, "twice"),
        ({"vary": ["epsilon=0.1", "epsilon=0.2"]}, "twice"),
        ({"vary": ["epsilon=0.1,"]}, "is not KEY=V1,V2"),
        ({"vary": ["seed=1,2"]}, "use --seeds"),
        ({"vary": {"epsilon": 0.1}}, "must be a list"),
        ({"vary": {"epsilon": []}}, "has no values"),
        ({"measure": "episode_lenght"}, "did you mean 'episode_length'"),
        ({"seeds": 0}, "from 1 up"),
        ({"seeds": 10**6}, "the most is 2,000"),
        ({"name": "../up"}, "cannot name"),
        ({"name": "s" * 80}, "cannot name"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(runs, flags, reason):  # noqa: F811
    with pytest.raises(qarena.InputError, match=reason):
        sweep(**flags)
    assert list(runs.iterdir()) == []


def test_commas_inside_a_list_belong_to_the_value():
    assert parse_grid(["tuples=[[0,1],[2]], [[3]]", "preset = a,b"]) == {
        "tuples": [[[0, 1], [2]], [[3]]],
        "preset": ["a", "b"],
    }


def test_curves_that_do_not_line_up_are_interpolated_where_all_of_them_reach():
    curves = [[{"seconds": x, "score": slope * x} for x in xs] for slope, xs in [(1, [1, 3, 9]), (3, [2, 5])]]
    assert [(point.x, point.mean) for point in _band(curves, "seconds")] == [(2, 4), (3, 6), (5, 10)]


def test_a_stored_sweep_opens_and_a_newer_one_is_refused(runs):  # noqa: F811
    shutil.copytree(Path(__file__).parent / "samples/sweep-1", runs, dirs_exist_ok=True)
    [group] = qarena.open_sweep("s").groups
    assert (group.label, group.runs, len(group.curve)) == ("epsilon=0.5", ["s-1"], 2)
    assert qarena.open_run("s-1").settings["history"][0]["episodes"] == {"tictactoe": 0}
    assert qarena.open_run("s-1").logs()[-1]["message"] == "run s-1 is finished"
    (runs / "s/sweep.json").write_text('{"format": 99}')
    with pytest.raises(qarena.InputError, match="format 99"):
        qarena.open_sweep("s")


def test_a_run_that_departs_from_the_plan_leaves_its_group_and_the_member_is_trained_again(runs):  # noqa: F811
    planned = sweep(name="s", seeds=3)
    shutil.rmtree(runs / "s-1")
    qarena.train(
        "tictactoe", name="s-1", episodes=100, seed=1, threads=1, in_process=True, set=QUICK | {"epsilon": 0.5}
    )
    qarena.resume("s-2", episodes=1, in_process=True)
    qarena.resume("s-4", episodes=1, in_process=True, set={"learning_rate": 0.5})
    results = qarena.open_sweep("s")
    assert [list(group.scores) for group in results.groups] == [["s-3"], ["s-5", "s-6"]]
    assert "epsilon=0.1 where this one has 0.5" in results.errors["s-1"]
    assert "episodes=100 where this one has 101" in results.errors["s-2"]
    again = sweep(name="s", seeds=3)
    assert [group.runs for group in again.groups] == [["s-7", "s-8", "s-3"], ["s-9", "s-5", "s-6"]]
    assert [group.mean for group in again.groups] == [group.mean for group in planned.groups]
    assert qarena.open_run("s-1").status().resumes == 0


def test_a_sweep_goes_on_after_a_comment_and_not_after_an_edit(tmp_path_factory):
    def register(text):
        file.write_text(text)
        planned = plan_sweep("tictactoe", {"algorithm": f"{file}:Picky", "name": "s"}, {}, 1, None)
        return register_sweep(planned, Runs(), None)[1][0]

    file = tmp_path_factory.mktemp("code") / "picky.py"
    run = register(PICKY)
    assert (register(PICKY + "# A remark.\n").member, run.edit_since()) == (run.member, None)
    with pytest.raises(qarena.InputError, match="other code"):
        register(PICKY.replace("step.row, 0.1", "step.row, 0.2"))
    assert "has been edited" in run.edit_since()


def test_a_sweep_keeps_the_checkpoint_that_it_starts_from():
    qarena.train("tictactoe", name="base", episodes=7, in_process=True, set=COUNTING | {"keep_checkpoints": 1})
    sweep(name="s", from_run="base", vary={}, episodes=1)
    qarena.resume("base", episodes=50, in_process=True)
    results = sweep(name="s", from_run="base", vary={}, episodes=1, seeds=2)
    assert [first_move_visits(qarena.open_run(name)) for name in results.groups[0].scores] == [8, 8]
    assert first_move_visits(qarena.open_run(*sweep(from_run="base", vary={}, episodes=1).states)) == 58


@pytest.mark.parametrize("left", [["run.json"], ["run.json", "tasks"], []])
def test_a_member_that_was_killed_while_being_made_is_made_again(runs, left):  # noqa: F811
    before = sweep(name="s", vary={})
    for path in (runs / "s-1").iterdir():
        if path.name not in left:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert sweep(name="s", vary={}).groups[0].scores == before.groups[0].scores != {}


def test_sweeps_of_one_name_share_a_redis(redis_server):  # noqa: F811
    record = RunRecord(connect(redis_server.url), "tictactoe-sweep-1-1")
    record.claim("somebody else's", "session")
    assert states(sweep(vary={}, redis=redis_server.url)) == ["finished"]
    assert runs_on(record.server) == [record.run]


def test_a_sweep_whose_folder_is_deleted_stops_and_does_not_make_it_again(runs):  # noqa: F811
    with pytest.raises(qarena.QarenaError, match="moved or deleted"):
        sweep(name="s", progress=lambda progress: progress.member and shutil.rmtree(runs / "s"))
    assert [path.name for path in runs.iterdir()] == ["s-1"]


def test_a_sweep_is_measured_by_any_metric():
    results = sweep(name="s", measure="episode_length", episodes=200)
    for group in results.groups:
        [task] = qarena.open_run(group.runs[0]).status().tasks.values()
        assert group.mean == task.moves / task.episodes
        assert group.curve[-1].x == 200 and all(5 <= point.mean <= 9 for point in group.curve)
    assert (results.measure, qarena.open_sweep("s")) == ("episode_length", results)
    assert [group.mean for group in qarena.open_sweep("s", measure="moves").groups] == [
        pytest.approx(200 * group.mean) for group in results.groups
    ]
