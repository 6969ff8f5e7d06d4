"""Exact counts and raised budgets, under the simulator's faults."""

import pytest

from qarena.actors.milestones import Milestones
from tests.simulation.conftest import server  # noqa: F401
from tests.simulation.runner import failure_report
from tests.simulation.world import World

EVERY = 170
SECONDS_A_MILESTONE = 3
"""With the slowest network, a round and a checkpoint add this much to a run."""


def test_the_limit_is_the_next_milestone_of_either_kind_within_the_budget():
    limits = [0]
    while limits[-1] < 13:
        limits.append(Milestones(4, 6).limit_after(limits[-1], budget=13))
    assert limits == [0, 4, 6, 8, 12, 13]
    assert Milestones(None, None).limit_after(5, None) is None


def with_milestones(world):
    [(name, task)] = world.job.tasks.items()
    tasks = {name: task.model_copy(update={"checkpoint_every_episodes": EVERY})}
    world.job = world.job.model_copy(update={"tasks": tasks})
    world.ending_seconds += SECONDS_A_MILESTONE * (task.episodes or 0) / EVERY
    return world


def play(world):
    """Returns the episodes of every checkpoint that was written."""
    written, check = set(), world.oracle.check_table

    def note(visits, stats, what):
        written.update([stats.episodes] if what.startswith("checkpoint") else [])
        check(visits, stats, what)

    world.oracle.check_table = note
    assert not world.play().complaint, failure_report(world)
    return written


@pytest.mark.parametrize(
    "seeds",
    [
        [*range(8), 25],
        pytest.param(range(10, 50), marks=pytest.mark.slow),
        pytest.param(range(50, 1000), marks=pytest.mark.soak),
    ],
    ids=["quick", "more", "many"],
)
def test_no_fault_makes_a_run_pass_a_milestone_or_break_a_promise(server, seeds):  # noqa: F811
    for seed in seeds:
        written = play(with_milestones(World(seed, server)))
        assert written >= set(range(EVERY, max(written) + 1, EVERY)), seed


def test_waiting_at_milestones_does_not_use_up_a_time_budget(server):  # noqa: F811
    world = with_milestones(World(1, server, workers=2, in_process=False, episodes=None, seconds=6, faults=()))
    sync = world.disk._sync
    world.disk._sync = lambda descriptor: (world.scheduler.sleep(1), sync(descriptor))
    assert max(play(world)) > 2 * EVERY


@pytest.mark.parametrize("in_process", [False, True])
def test_a_raised_episode_budget_is_exact_too(server, in_process):  # noqa: F811
    world = World(2, server, workers=3, in_process=in_process, episodes=1500, seconds=None, faults=())
    [(name, task)] = world.job.tasks.items()
    world.job = world.job.model_copy(update={"tasks": {name: task.model_copy(update={"episodes": 1000})}})
    disturb = world._disturb

    def extend():
        world.scheduler.sleep(2)
        world.user.record.request_budget(name, None, 1500)
        disturb()

    world._disturb = extend
    assert max(play(world)) == 1500
