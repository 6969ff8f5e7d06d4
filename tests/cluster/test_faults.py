"""Faults done to real processes. In each case the first moves' visits must still add up to the episodes."""

import time

import pytest

import qarena
from tests.live_runs import advancing, ended, first_move_visits, gone, kill, playing, task_when, until, warned

pytestmark = pytest.mark.slow


def stop_and_count(run):
    status = run.stop()
    assert (status.state, status.error) == ("stopped", None)
    assert first_move_visits(run) == status.tasks["tictactoe"].episodes > 0
    return status


def test_killed_workers_are_replaced_and_an_episode_budget_still_ends_exactly(launch, shared_ray, redis_server):
    run = launch(workers=2)
    task = advancing(run)
    before = stop_and_count(run).tasks["tictactoe"].episodes
    more = int(task.episodes / task.play_seconds * 6) + 1
    qarena.resume(run.folder, episodes=more, workers=1, ray=shared_ray.address, redis=redis_server.url, detach=True)
    killed = []
    for _ in range(2):
        task = task_when(
            run, lambda task: [worker.pid not in killed and worker.state for worker in task.workers] == ["playing"]
        )
        killed.append(task.workers[0].pid)
        kill(killed[-1])
    status = ended(run)
    assert status.state == "finished"
    assert status.tasks["tictactoe"].episodes == first_move_visits(run) == before + more
    assert len(status.warnings) == 2


def test_a_killed_coordinator_returns_with_its_counters_and_ratings(launch):
    run = launch(set={"checkpoint_every": "1s", "tournament_share": 1})
    before = task_when(run, lambda task: task.ratings)
    first = run.status().coordinator.pid
    kill(first)
    warned(run, "started again")
    status = run.status()
    assert status.coordinator.pid != first
    after = status.tasks["tictactoe"]
    assert after.episodes >= before.episodes
    assert {rating.name for rating in after.ratings} >= {rating.name for rating in before.ratings}
    assert after.budget == before.budget
    until(lambda: gone(before.workers[0].pid))
    advancing(run)
    stop_and_count(run)


def test_a_frozen_redis_is_waited_for_and_a_wiped_one_is_restored(launch, redis_server):
    run = launch(workers=2, set={"checkpoint_every": "1s"})
    workers = playing(run, 2).workers
    with redis_server.frozen():
        time.sleep(6)  # longer than a reply is waited for, so commands are sent twice
    assert [worker.pid for worker in advancing(run).workers] == [worker.pid for worker in workers]
    assert run.status().warnings == []

    saved = task_when(run, lambda task: task.checkpoint)
    redis_server.restart()
    warned(run, "restored from checkpoint")
    task_when(run, lambda task: task.generation != saved.generation)
    advancing(run)
    until(lambda: all(gone(worker.pid) for worker in workers))
    stop_and_count(run)
