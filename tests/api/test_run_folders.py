"""A copy is a run of its own, a moved run stays itself, and a run writes only into its own folder."""

import json
import shutil

import pytest

import qarena
from qarena.store.disk.homes import Home
from qarena.store.disk.runs import RunFolder
from tests.api.test_run import live, resume, runs, train  # noqa: F401
from tests.live_runs import first_move_visits
from tests.redis_servers import redis_server  # noqa: F401

# ruff: noqa: F811


def run_id(folder):
    return RunFolder.at(folder).manifest.id


def forget_home(folder):
    """Makes it a run of a release that recorded none."""
    fields = json.loads((folder / "run.json").read_text())
    del fields["home"]
    (folder / "run.json").write_text(json.dumps(fields))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("place", ["b", "elsewhere/a"])
@pytest.mark.parametrize("recorded_home", [True, False])
@pytest.mark.parametrize("original_moves", [True, False])
def test_a_copy_shares_a_redis_with_its_original_and_nothing_else(
    runs, redis_server, place, recorded_home, original_moves
):
    url, original, copy = redis_server.url, runs / "a", runs / place
    train(name="a", episodes=10, redis=url)
    if not recorded_home:
        forget_home(original)
    shutil.copytree(original, copy)
    if original_moves:
        original = original.rename(runs / "renamed")
    qarena.resume(copy, episodes=100, redis=url, in_process=True)
    assert first_move_visits(qarena.open_run(original, redis=url)) == 10
    qarena.resume(original, episodes=1, redis=url, in_process=True)
    assert [first_move_visits(qarena.open_run(one, redis=url)) for one in (original, copy)] == [11, 110]
    assert run_id(original) != run_id(copy)


def test_a_renamed_run_stays_itself(runs, redis_server):
    train(name="a", episodes=10, redis=redis_server.url)
    before, generation = run_id(runs / "a"), qarena.open_run("a").status().tasks["tictactoe"].generation
    (runs / "a").rename(runs / "b")
    status = resume(qarena.open_run("b"), episodes=1, redis=redis_server.url)
    assert (run_id(runs / "b"), status.tasks["tictactoe"].generation) == (before, generation)


def test_a_copy_of_a_live_run_neither_steers_nor_reads_it(runs):
    with live(runs, "a") as run:
        shutil.copytree(runs / "a", runs / "b", ignore=shutil.ignore_patterns("*.partial"))
        copy = qarena.open_run("b", redis=run.redis)
        assert (copy.stop().state, copy.remove_keys()) == ("lost", 0)
        with pytest.raises(qarena.InputError, match="is lost"):
            copy.scale(0)
        saved = copy.status().tasks["tictactoe"].episodes
        assert resume(copy, episodes=7, redis=run.redis).tasks["tictactoe"].episodes == saved + 7
        assert run.status().state == "running"


def test_a_run_whose_folder_is_moved_fails_and_leaves_a_new_run_of_its_name_alone(runs):
    with live(runs, "a", set={"checkpoint_every": "0.2s", "keep_checkpoints": 1}) as run:
        (runs / "a").rename(runs / "moved")
        train(name="a", episodes=10)
        written = contents(runs / "a")
        assert "has been moved or deleted" in str(run.training.exception())
        assert contents(runs / "a") == written
        moved = qarena.open_run("moved")
        assert moved.status().state == "failed"
        played = moved.status().tasks["tictactoe"].episodes
        resume(moved, episodes=1, redis=run.redis)
        assert first_move_visits(moved) == played + 1


def test_a_deleted_folder_does_not_come_back(runs):
    def delete(status):
        if status.tasks["tictactoe"].episodes and (runs / "a").exists():
            shutil.rmtree((runs / "a").rename(runs / "gone"))

    with pytest.raises(qarena.QarenaError, match=r"moved or deleted: .* there$"):
        train(name="a", time="1h", progress=delete)
    assert list(runs.iterdir()) == []


@pytest.mark.parametrize(
    ("now", "moved"),
    [
        ({"location": "/b"}, True),
        ({"location": "/mnt/a", "host": "mounts it", "device": 2}, True),
        ({"location": "/disk/a", "device": 2, "inode": 8}, True),
        ({"inode": 8}, True),
        ({"location": "/b", "inode": 8}, False),
        ({"host": "has the same path", "inode": 8}, False),
        ({"location": "/b", "host": "other", "device": 2, "inode": 8}, False),
    ],
)
def test_a_move_is_told_from_a_copy_whose_original_is_out_of_sight(now, moved):
    home = Home(location="/a", host="here", device=1, inode=7)
    assert home.could_have_moved_to(home.model_copy(update=now)) == moved


def test_a_resume_elsewhere_keeps_what_only_the_last_redis_holds(runs):
    with live(runs, "a") as run:
        (runs / "a").rename(runs / "b")
        run.training.exception()
        played = qarena.open_run("b").status().tasks["tictactoe"].episodes
        resume(qarena.open_run("b"), episodes=1)
    assert first_move_visits(qarena.open_run("b")) == played + 1 > 1
