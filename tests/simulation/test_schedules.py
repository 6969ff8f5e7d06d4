"""The product keeps its promises under every schedule, and a schedule can be replayed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation.faults import FAULTS
from tests.simulation.runner import failure_report, trace_lines
from tests.simulation.world import World

QUICK, ALL, BATCH = 50, 10_000, 500


def play(server, seeds):
    """Returns the kinds of fault that struck."""
    reports, struck = [], set()
    for seed in seeds:
        world = World(seed, server).play()
        reports += [failure_report(world)] if world.complaint else []
        struck.update(world.struck)
    assert not reports, "\n".join(reports)
    return struck


def test_the_first_schedules_bring_every_fault_and_break_no_promise(server):
    struck, later = play(server, range(QUICK)), iter(range(QUICK, 2 * QUICK))
    while struck != set(FAULTS) and (seed := next(later, None)):
        struck |= play(server, [seed])
    assert struck == set(FAULTS)


@pytest.mark.soak
@pytest.mark.parametrize("first", range(0, ALL, BATCH))
def test_no_schedule_breaks_a_promise(server, first):
    play(server, range(first, first + BATCH))


def test_the_command_in_a_report_replays_every_event_in_another_process(server):
    World(1, server).play()  # An earlier schedule must leave nothing behind.
    world = World(25, server).play()
    _, *arguments = failure_report(world).partition("Replay it with: ")[2].split()
    replay = subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert len(set(world.struck)) > 1
    assert replay.stdout.splitlines()[1:-1] == trace_lines(world)
