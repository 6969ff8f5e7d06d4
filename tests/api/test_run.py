"""Whole runs inside this process: the same coordinator, workers and store as on Ray."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import qarena
from qarena.actors.placement import Demand, plan_machine
from qarena.cli.summary import print_summary
from qarena.cluster import machine
from qarena.learning.exact.algorithm import ExactLearner
from qarena.learning.task import Task
from qarena.runs.job import TaskSettings
from qarena.runs.jobs import plan_job
from qarena.store.disk.runs import RunFolder
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord
from tests.live_runs import COUNTING, first_move_visits, opened, playing, task_when
from tests.redis_servers import RedisServer, free_port, redis_server  # noqa: F401


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("QARENA_RUNS", str(tmp_path))
    return tmp_path


def train(game="tictactoe", set=(), **flags):
    return qarena.train(game, in_process=True, set=COUNTING | dict(set), **flags)


def resume(run, **flags):
    return qarena.resume(run.name, in_process=True, **flags).status()


@contextmanager
def live(runs, name, **flags):
    """A run that has committed episodes, on a Redis of its own. `run.training` is the future of its `train`."""
    with RedisServer() as server, ThreadPoolExecutor() as pool:
        training = pool.submit(train, name=name, runs=runs, time="1h", redis=server.url, **flags)
        run = opened(runs / name)
        run.training, run.redis = training, server.url
        try:
            task_when(run, lambda task: task.episodes)
            yield run
        finally:
            RunRecord(connect(server.url), name).request_stop()
            training.exception()


def table(run):
    folder = RunFolder.at(run.folder)
    with folder.checkpoints(folder.manifest.tasks[0]).latest() as checkpoint:
        return list(checkpoint.pieces())


def test_an_episode_budget_is_exact_over_workers_and_resumes():
    run = train(episodes=30_001, workers=3)
    assert run.status().tasks["tictactoe"].episodes == first_move_visits(run) == 30_001
    status = resume(run, episodes=7)
    assert status.state == "finished"
    assert status.tasks["tictactoe"].episodes == first_move_visits(run) == 30_008
    assert first_move_visits(run, checkpoint=1) == 30_001


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("tictactoe", {"episodes": 12_000, "workers": 2}),
        ("2048", {"preset": "default", "tuples": "0123 4567", "episodes": 2100}),
    ],
)
def test_one_seed_gives_one_table(game, settings):
    first, again, other = (train(game, settings, threads=1, seed=seed) for seed in (1, 1, 2))
    assert table(first) == table(again) != table(other)


def test_a_resumed_run_does_not_play_its_first_games_again():
    run = train(episodes=1000, set={"epsilon": 1, "epsilon_decay": 1})
    before = [action.visits for action in run.agent().query("start").actions]
    resume(run, episodes=1000)
    assert [action.visits for action in run.agent().query("start").actions] != [2 * visits for visits in before]


def test_a_time_budget_is_used_in_full_and_leaves_metrics_and_few_checkpoints(runs):
    settings = {"checkpoint_every": "0.1s", "keep_checkpoints": 2, "evaluation_games": 10}
    run = train(time="0.5s", set=settings)
    for _ in range(2):
        status = resume(run, time="0.2s")
    task = status.tasks["tictactoe"]
    assert task.seconds >= task.budget.seconds >= 0.9
    assert task.play_seconds > 0 < task.sync_seconds
    assert task.evaluation.episodes == task.episodes
    assert RunFolder.at(run.folder).checkpoints("tictactoe").numbers() == [task.checkpoint - 1, task.checkpoint]
    lines = [json.loads(line) for line in (runs / run.name / "metrics.jsonl").read_text().splitlines()]
    assert {line["kind"]: line["episodes"] for line in lines} == dict.fromkeys(
        ["progress", "checkpoint", "evaluation"], task.episodes
    )


def test_a_settled_task_ends_early_unless_it_has_an_episode_budget():
    settles = {"preset": "default", "patience": 2000}
    early = train(time="1h", set=settles).status()
    assert (early.state, early.tasks["tictactoe"].settled) == ("finished", True)
    counted = train(episodes=400_000, set=settles).status().tasks["tictactoe"]
    assert (counted.episodes, counted.settled) == (400_000, True)


def test_ctrl_c_saves_the_run_and_resume_finishes_its_budget():
    def interrupt(status):
        if status.tasks["tictactoe"].episodes and not interrupted:
            interrupted.append(os.kill(os.getpid(), signal.SIGINT))

    interrupted, handler = [], signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        train(name="demo", episodes=10**12, progress=interrupt)
    assert signal.getsignal(signal.SIGINT) is handler
    run = qarena.open_run("demo")
    status = run.status()
    assert status.state == "stopped"
    assert first_move_visits(run) == status.tasks["tictactoe"].episodes > 0

    def complain(status):
        if status.tasks["tictactoe"].state == "running":
            raise LookupError("from the callback")

    with pytest.raises(LookupError):
        resume(run, progress=complain)
    assert run.status().state == "stopped"
    assert run.status().tasks["tictactoe"].budget.episodes == 10**12


def test_ratings_and_the_champion_survive_resumes_and_retention():
    run = train(episodes=100_000, seed=1, threads=1, set={"tournament_share": 1, "keep_checkpoints": 1})
    first = run.status().tasks["tictactoe"]
    assert first.champion == 1
    for _ in range(3):  # one more episode makes no better player
        last = resume(run, episodes=1).tasks["tictactoe"]
    assert {rating.name for rating in last.ratings} == {
        "random",
        "heuristic",
        *(f"checkpoint {n}" for n in range(1, 5)),
    }
    assert (last.checkpoint, last.champion) == (4, 1)
    assert first_move_visits(run, "best") == 100_000
    assert RunFolder.at(run.folder).checkpoints("tictactoe").numbers() == [1, 4]


def test_learners_hear_of_each_checkpoint_so_that_a_pool_can_follow(monkeypatch):
    def train_and_note(learner, episodes, seconds, progress):
        heard.add(progress.checkpoints)
        return real(learner, episodes, seconds, progress)

    def stop_at_three(_):
        if len(heard) >= 3:
            raise StopIteration

    real, heard = ExactLearner.train, set()
    monkeypatch.setattr(ExactLearner, "train", train_and_note)
    with pytest.raises(StopIteration):
        train(name="demo", time="5m", set={"checkpoint_every": "0.1s"}, progress=stop_at_three)
    assert 0 == min(heard) < max(heard) <= qarena.open_run("demo").status().tasks["tictactoe"].checkpoint


def test_a_finished_run_is_resumed_only_with_a_new_budget(caplog):
    run = train(episodes=10)
    assert resume(run).tasks["tictactoe"].episodes == 10
    assert "give --time or --episodes" in caplog.text


def test_a_table_that_cannot_learn_or_grow_says_so(capsys):
    status = train("2048", {"max_rows": 5000}, episodes=300).status()
    assert status.tasks["2048"].unseen_share > 0.9
    assert sorted("max_rows" in warning for warning in status.warnings) == [False, True]
    assert any("--preset default" in warning for warning in status.warnings)
    print_summary(status)
    assert f"2048: {status.tasks['2048'].shortfall}" in status.warnings
    assert status.tasks["2048"].shortfall in capsys.readouterr().out
    assert train(episodes=50_000).status().warnings == []


def test_a_worker_that_fails_at_every_start_fails_the_run_with_its_error(monkeypatch):
    monkeypatch.setattr(ExactLearner, "train", lambda *_: 1 / 0)
    with pytest.raises(qarena.QarenaError, match="3 times in a row: ZeroDivisionError"):
        train(name="demo", episodes=10)
    assert qarena.open_run("demo").status().state == "failed"


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:99] + bytes([data[99] ^ 4]) + data[100:]]
)
def test_resume_passes_over_a_damaged_checkpoint_with_a_warning(runs, damage):
    run = train(episodes=100)
    resume(run, episodes=100)
    newest = runs / run.name / "checkpoints/tictactoe/000002.qck"
    newest.write_bytes(damage(newest.read_bytes()))
    status = resume(run, episodes=5)
    assert status.tasks["tictactoe"].episodes == first_move_visits(run) == 105
    damaged, restored = status.warnings
    assert "000002.qck is damaged" in damaged
    assert "restored from checkpoint 1" in restored


def test_resume_refuses_a_checkpoint_of_a_newer_format(runs):
    from qarena.store.disk.checkpoints import CHECKPOINT

    run = train(episodes=100)
    file, header = runs / run.name / "checkpoints/tictactoe/000001.qck", CHECKPOINT.header(99)
    file.write_bytes(header + file.read_bytes()[len(header) :])
    with pytest.raises(qarena.InputError, match=r"000001.qck has format 99"):
        resume(run, episodes=5)
    assert run.status().state == "finished"


def test_a_run_is_never_overwritten_and_unnamed_ones_are_numbered(runs):
    assert [train(episodes=1).name for _ in range(2)] == ["tictactoe-1", "tictactoe-2"]
    (runs / "notes").mkdir()
    (runs / "notes/mine.txt").write_text("keep")
    for name, message in [("tictactoe-1", "already exists"), ("notes", "other files"), ("../up", "cannot name a run")]:
        with pytest.raises(qarena.InputError, match=message):
            train(name=name, episodes=5)
    assert first_move_visits(qarena.open_run("tictactoe-1")) == 1
    assert (runs / "notes/mine.txt").read_text() == "keep"


def test_what_cannot_start_is_refused_and_leaves_nothing(runs, monkeypatch):
    with RedisServer("--maxmemory-policy", "allkeys-lru") as evicting, RedisServer() as sound:
        for flags, message in [
            ({"redis": f"redis://127.0.0.1:{free_port()}"}, "cannot reach Redis"),
            ({"redis": evicting.url}, "maxmemory-policy"),
            ({"ray": "auto"}, "needs --redis"),
            ({"ray": f"127.0.0.1:{free_port()}", "redis": sound.url}, "no Ray answers"),
            ({"ray": "head", "redis": sound.url}, "HOST:PORT"),
            ({"in_process": True, "detach": True}, "leave out --detach"),
        ]:
            with pytest.raises(qarena.InputError, match=message):
                qarena.train("tictactoe", **flags)
    monkeypatch.setattr("qarena.runs.memory_needs.total_memory", lambda: 4 * 10**9)
    with pytest.raises(qarena.InputError, match=r"has 3.5 GB for it; 2048 takes .* fewer --workers"):
        qarena.train("2048", workers=4)
    assert list(runs.iterdir()) == []


def test_a_shared_redis_keeps_runs_apart_until_their_keys_are_removed(runs, tmp_path_factory):
    with RedisServer() as server:
        first, second = (train(name=name, episodes=count, redis=server.url) for name, count in [("a", 10), ("a.b", 20)])
        elsewhere = tmp_path_factory.mktemp("elsewhere")
        with pytest.raises(qarena.InputError, match="already has another run named a"):
            train(name="a", runs=elsewhere, redis=server.url)
        assert list(elsewhere.iterdir()) == []
        assert first.remove_keys() > 0
        with pytest.raises(qarena.InputError, match="unknown run"):
            qarena.open_run("a", runs=elsewhere, redis=server.url)
        assert first_move_visits(qarena.open_run("a.b", runs=elsewhere, redis=server.url)) == 20
        assert (first_move_visits(first), first_move_visits(second)) == (10, 20)


def test_a_live_run_is_watched_scaled_and_stopped_but_not_resumed(runs):
    with live(runs, "demo") as run:
        seen = run.status().tasks["tictactoe"].episodes
        assert first_move_visits(run) >= seen
        run.scale(2, "Tic-Tac-Toe")
        playing(run, 2)
        for refused in (
            lambda: resume(run, time=1),
            run.remove_keys,
            lambda: run.scale(-1),
            lambda: run.scale(1, "2048"),
        ):
            with pytest.raises(qarena.InputError):
                refused()
        status = run.stop()
        assert (status.state, first_move_visits(run)) == ("stopped", status.tasks["tictactoe"].episodes)
        with pytest.raises(qarena.InputError, match="is stopped"):
            run.scale(1)


def test_runs_can_live_behind_a_url():
    run = train(episodes=10, runs="memory://test-run/runs")
    assert qarena.resume(run.folder, episodes=5, in_process=True).status().tasks["tictactoe"].episodes == 15


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, qarena; qarena.InputError; print(sorted({'ray', 'redis', 'numba'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
    assert all(hasattr(qarena, name) for name in qarena.__all__)


@pytest.mark.parametrize("shared_redis", [False, True])
def test_a_table_that_diverges_fails_its_run_and_leaves_the_last_good_checkpoint(redis_server, shared_redis):  # noqa: F811
    where = {"redis": redis_server.url} if shared_redis else {}
    recipe = {"preset": "default", "tuples": "0123 4567", "keep_checkpoints": 1}
    run = train("2048", recipe, episodes=50, threads=1, **where)
    board = "0,0,0,0/0,0,0,0/4,2,0,0/0,0,0,0"
    good, answer = table(run), run.agent().query(board).value
    wild = {"learning_rate": 10, "coherence": "off", "checkpoint_every_episodes": 1000}
    with pytest.raises(qarena.QarenaError, match=r"2048: the table has diverged.*learning_rate.*from checkpoint 1"):
        resume(run, episodes=5000, set=wild, **where)
    assert (run.status().state, table(run), run.agent().query(board).value) == ("failed", good, answer)
    assert resume(run, episodes=5, set={"learning_rate": 0.1}, **where).tasks["2048"].episodes == 55


def test_the_default_job_fits_a_busy_machine_of_8_gb_and_scale_checks_memory_as_train_does(runs, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8 * 2**30, available=2**28))
    planned = plan_job([], {})
    demands = {name: Demand.of(Task(spec), TaskSettings(), None, None) for name, spec in planned.specs.items()}
    memory = machine.checked_memory(demands, plan_machine(demands, 8), in_process=False)
    with live(runs, name="demo") as run:
        status = run.status().model_copy(update={"memory": memory})
        monkeypatch.setattr("qarena.api.run.read_status", lambda _: status)
        with pytest.raises(qarena.InputError, match=r"tictactoe takes .* with 500 worker"):
            run.scale(500)
        monkeypatch.undo()
        assert run.status().memory.per_worker.keys() == {"tictactoe"}
