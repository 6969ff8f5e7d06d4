"""Exact counts, recorded settings, warm starts, metrics, logs and raised budgets, in whole runs inside this process."""

import json
import shutil
import struct
import threading
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

import qarena
from qarena.cli.main import qarena as command_line
from qarena.learning.exact.algorithm import ExactLearner
from qarena.learning.task import Task
from qarena.runs.jobs import plan_job
from qarena.runs.provenance import changes_between, with_history
from qarena.runs.run_settings import flat_settings
from qarena.store.disk.runs import RunFolder
from tests.api.test_run import resume, runs, table, train  # noqa: F401
from tests.live_runs import NIM, first_move_visits, opened, task_when
from tests.redis_servers import RedisServer


def lines(run, kind):
    return [line for line in run.metrics() if line["kind"] == kind]


def invoke(*words):
    return CliRunner().invoke(command_line, list(map(str, words)), catch_exceptions=False)


@contextmanager
def training(folder, **flags):
    thread = threading.Thread(target=train, kwargs={"name": folder.name, **flags})
    thread.start()
    run = opened(folder)
    try:
        task_when(run, lambda task: task.episodes)
        yield run
    finally:
        run.stop()
        thread.join()


def test_evaluations_and_checkpoints_fall_on_exact_counts_over_workers_and_resumes():
    counts = {"evaluate_every_episodes": 700, "checkpoint_every_episodes": "1k", "keep_checkpoints": 9}
    run = train(episodes=2500, workers=3, set=counts | {"evaluation_games": 2})
    resume(run, episodes=1000)
    assert [line["episodes"] for line in lines(run, "evaluation")] == [700, 1400, 2100, 2500, 2800, 3500]
    assert [first_move_visits(run, number) for number in range(1, 6)] == [1000, 2000, 2500, 3000, 3500]
    assert run.settings["checkpoint_every"] is None


def test_milestones_leave_a_run_repeatable():
    settings = {"evaluate_every_episodes": 6100, "evaluation_games": 2, "workers": 2, "episodes": 20_000}
    assert table(train(seed=1, set=settings)) == table(train(seed=1, set=settings))


def test_a_period_without_a_unit_is_in_seconds_and_says_so(caplog):
    assert train(episodes=1, set={"evaluate_every": "200"}).settings["games"]["tictactoe"]["evaluate_every"] == 200
    assert "every 200 seconds. For episodes, set evaluate_every_episodes=200" in caplog.text
    with pytest.raises(qarena.InputError, match="goes in evaluate_every_episodes"):
        train(set={"evaluate_every": "50k"})


def test_a_run_records_its_settings_and_versions():
    first, second = (train(episodes=10, seed=4, set={"learning_rate": rate}).settings for rate in (0.5, 0.25))
    game = first["games"]["tictactoe"]
    assert (first["seed"], game["learning_rate"], game["preset"], game["episodes"]) == (4, 0.5, "classic", 10)
    assert first["versions"].keys() >= {"qarena", "python", "numba"}
    assert json.loads(json.dumps(first)) == first
    assert changes_between(flat_settings(first), flat_settings(second)).keys() == {"tictactoe.learning_rate"}


def test_the_history_notes_an_edited_game_and_nothing_when_the_code_is_the_same():
    planned, source = plan_job([f"{NIM}:Nim"], {}), NIM.read_text("utf-8")
    job = planned.job
    for episodes, text in enumerate([source, source, source + "# A remark.\n"]):
        job = with_history(job, {"nim": Task(planned.specs["nim"], text)}, {"nim": episodes}, {})
    assert [(entry.episodes["nim"], list(entry.changed)) for entry in job.history] == [(0, []), (2, ["nim.game_hash"])]


def test_a_warm_start_copies_the_table_and_the_recipe_and_counts_from_zero():
    source = train(name="source", episodes=100, set={"epsilon": 0.7})
    resume(source, episodes=50)
    run = qarena.train(from_run="source@1", episodes=30, in_process=True, set={"learning_rate": 0.25})
    assert run.status().tasks["tictactoe"].episodes == 30
    assert (first_move_visits(run, 1), first_move_visits(run)) == (100, 130)
    game, origin = run.settings["games"]["tictactoe"], run.settings["started_from"]["tictactoe"]
    assert (game["preset"], game["epsilon"], game["learning_rate"]) == ("classic", 0.7, 0.25)
    assert (origin["run"], origin["checkpoint"], origin["episodes"]) == ("source", 1, 100)
    assert first_move_visits(train(from_run="source", episodes=1)) == 151
    shutil.rmtree(f"{run.folder}/checkpoints")
    with pytest.raises(qarena.InputError, match="lacks the tictactoe table"):
        resume(run, episodes=1)


def test_a_table_that_does_not_fit_is_refused_with_the_reason(runs):  # noqa: F811
    train(name="source", episodes=10)
    for game, reference, flags, reason in [
        ("connect4", "source", {}, "has no connect4 table, only tictactoe"),
        (
            "tictactoe",
            "source",
            {"set": {"running_mean": False}},
            "running_mean=True, and this run has running_mean=False",
        ),
        ("tictactoe", "source", {"set": {"initial": 0.125}}, "this run has initial=0.125"),
        ("tictactoe", "source", {"set": {"algorithm": "sarsa"}}, "algorithm=exact, and this run has algorithm=sarsa"),
        ("tictactoe", "source@7", {}, "no checkpoint 7"),
        ("tictactoe", "sauce", {}, "did you mean 'source'"),
    ]:
        with pytest.raises(qarena.InputError, match=reason):
            qarena.train(game, from_run=reference, in_process=True, **flags)
    assert [path.name for path in runs.iterdir()] == ["source"]


def test_resume_changes_safe_settings_for_good_and_records_them():
    run = train(episodes=100, set={"epsilon": 0.5, "epsilon_decay": 1})
    resume(run, episodes=100, set=["tictactoe.epsilon=0.25", "epsilon=0.9", "keep_checkpoints=7"])
    resume(run, episodes=100)
    assert [line["epsilon"] for line in lines(run, "progress")] == [0.5, 0.25, 0.25]
    _, change = run.settings["history"]
    assert change["episodes"] == {"tictactoe": 100}
    assert change["changed"] == {
        "tictactoe.epsilon": {"old": 0.5, "new": 0.25},
        "keep_checkpoints": {"old": 3, "new": 7},
    }
    assert "tictactoe.epsilon is changed from 0.5 to 0.25" in [entry["message"] for entry in run.logs()]


def test_resume_refuses_an_unsafe_setting_and_changes_nothing():
    run = train(episodes=10)
    before = run.settings
    for setting, reason in {
        "running_mean=false": "table is stored",
        "discount=0.5": "values mean",
        "algorithm=ntuple": "cannot change within a run",
        "seed=5": "cannot change within a run",
        "episodes=5": "as --episodes",
        "epsilonn=1": "did you mean 'epsilon'",
        "epsilon=2": "less than or equal to 1",
        "2048.epsilon=1": "has no 2048",
    }.items():
        with pytest.raises(qarena.InputError, match=reason):
            resume(run, episodes=1, set=["keep_checkpoints=9", setting])
    assert run.settings == before


def scalars(folder):
    """Reads TFRecord files: each record is its length, a checksum, an event and another checksum."""
    from tensorboardX.proto.event_pb2 import Event

    for data in (file.read_bytes() for file in sorted(folder.iterdir())):
        while data:
            [size] = struct.unpack_from("<Q", data)
            event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
            yield from ((value.tag, event.step, value.simple_value) for value in event.summary.value)


def test_metrics_explain_learning_and_go_to_tensorboard_with_the_earlier_ones(runs):  # noqa: F811
    pytest.importorskip("tensorboardX")
    run = train(episodes=20_000, set={"evaluate_every_episodes": 10_000, "evaluation_games": 2})
    resume(run, episodes=1, set={"tensorboard": True})
    progress = lines(run, "progress")
    assert sum(line["new_rows"] for line in progress) == run.status().tasks["tictactoe"].rows
    assert all(line["learning_rate"] > 0 < line["epsilon"] for line in progress)
    assert progress[0]["td_error"] > 0
    assert not any("." in name for name in run.status().tasks["tictactoe"].counts)
    written = list(scalars(runs / run.name / "tensorboard"))
    for kind, name in [("progress", "td_error"), ("evaluation", "score")]:
        expected = [(line["episodes"], pytest.approx(line[name])) for line in lines(run, kind)]
        assert [(step, value) for tag, step, value in written if tag == f"tictactoe/{kind}/{name}"] == expected


def test_the_log_has_a_workers_error_with_its_traceback_also_through_redis_alone(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(ExactLearner, "train", lambda *_: 1 / 0)
    with RedisServer() as server:
        with pytest.raises(qarena.QarenaError):
            train(name="demo", episodes=10, redis=server.url)
        afar = ["--redis", server.url, "--runs", tmp_path_factory.mktemp("elsewhere")]
        entries = json.loads(invoke("logs", "demo", "--json", *afar).stdout)
        assert entries == qarena.open_run("demo").logs() == RunFolder.at(qarena.open_run("demo").folder).log()
    assert [entry["level"] for entry in entries if entry["level"] != "info"] == ["warning", "warning", "error"]
    assert "1 / 0" in invoke("logs", "demo").stdout
    assert (entries[0]["kind"], entries[-1]["kind"]) == ("start", "end")


def test_a_live_run_is_extended_without_a_new_worker_and_its_log_is_followed(runs):  # noqa: F811
    with RedisServer() as server, training(runs / "demo", time="1h", redis=server.url) as run:
        assert "tictactoe to 4,200 s" in invoke("extend", "demo", "--time", "10m").stdout
        assert run.extend(time=0.1).tasks["tictactoe"].budget.seconds == pytest.approx(4200.1, abs=0.002)
        for more, reason in [({}, "by how much"), ({"episodes": 5}, "give --time"), ({"time": -1}, "not a duration")]:
            with pytest.raises(qarena.InputError, match=reason):
                run.extend(**more)
        run.stop(wait=False)
        followed = [json.loads(line) for line in invoke("logs", "demo", "--follow", "--json").stdout.splitlines()]
    assert followed == run.logs()
    assert [entry["kind"] for entry in followed if entry["kind"] in ("budget", "worker", "end")] == [
        *("worker", "budget", "budget", "worker", "end")
    ]
    with pytest.raises(qarena.InputError, match="is stopped: `qarena resume`"):
        run.extend(time=5)


def test_a_task_that_has_finished_trains_on_if_its_run_is_extended(runs):  # noqa: F811
    budgets = {"tictactoe.episodes": 100, "2048.time": "1h", "2048.max_rows": 1000}
    with (
        RedisServer() as server,
        training(runs / "demo", game=["tictactoe", "2048"], set=budgets, redis=server.url) as run,
    ):
        task_when(run, lambda task: task.state == "finished")
        run.extend(episodes=11)
        task_when(run, lambda task: task.state == "finished" and task.episodes > 100)
    assert first_move_visits(run) == 111
