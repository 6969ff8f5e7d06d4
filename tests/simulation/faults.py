"""The faults. Each is a function of the world and of the process that set it off, and returns when it is over."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from qarena.core.errors import QarenaError
from qarena.runs.run_status import stored_status
from qarena.store.disk.runs import RunFolder
from tests.simulation.network import MISHAPS
from tests.simulation.oracle import require

_TRIGGER_SECONDS = 2
_FULL_DISK, _FULL_REDIS, _NO_ANSWER = "the disk has no room", "is full", "does not answer"
_NO_FOLDER = "has been moved or deleted"


def inject(world, faults):
    scheduler, threads = world.scheduler, []
    for fault in faults:
        scheduler.sleep(fault.delay)
        if world.user.done:
            break
        threads.append(_set_off(world, fault))
        while not (fault.overlaps or threads[-1].dead):
            scheduler.sleep(0.1)
    while not all(thread.dead for thread in threads):
        scheduler.sleep(0.1)


def _set_off(world, fault):
    scheduler, threads, sprung = world.scheduler, [], world.event()

    def strike(sender):
        if world.user.done:
            return
        scheduler.log("FAULT", fault.kind, sender and sender.name)
        world.struck.append(fault.kind)
        FAULTS[fault.kind](world, sender)

    def spring(sender):
        # Half of the faults come just before the command, and half while it is on its way or has just been run.
        delay = world.random.choice([0, world.random.uniform(0, 3 * world.schedule.latency)])
        threads.append(scheduler.spawn(lambda: strike(sender), scheduler.outside, delay))
        sprung.set()
        return world.random.choice(MISHAPS) if fault.kind == "flaky_network" else None

    if fault.trigger:
        world.network.tripwires[fault.trigger] = lambda: spring(scheduler.process)
        sprung.wait(_TRIGGER_SECONDS)
        world.network.tripwires.clear()
    if not threads:
        spring(None)
    return threads[0]


def _victim(world, sender, kind):
    living = [process for process in world.scheduler.processes if process.name.startswith(kind) and not process.dead]
    return sender if sender in living else world.random.choice(living) if living else None


def _hold(world, targets, attribute, *lengths):
    """Sets the time until which each target is frozen or the like, and waits for it."""
    seconds = world.random.choice(lengths) * world.random.uniform(0.8, 1.2)
    world.scheduler.log("lasts", seconds)
    for target in filter(None, targets):
        setattr(target, attribute, max(getattr(target, attribute), world.scheduler.now + seconds))
    world.scheduler.sleep(seconds)


def kill_worker(world, sender):
    if victim := _victim(world, sender, "worker"):
        victim.dead = True


def kill_coordinator(world, sender):
    if victim := _victim(world, sender, "coordinator"):
        victim.dead = True


def freeze_worker(world, sender):
    _hold(world, [_victim(world, sender, "worker")], "frozen_until", 0.3, 2, 12)


def freeze_coordinator(world, sender):
    _hold(world, [_victim(world, sender, "coordinator")], "frozen_until", 0.3, 2, 12)


def cut_off_worker(world, sender):
    _hold(world, [_victim(world, sender, "worker")], "cut_off_until", 1, 12)


def freeze_session(world, _):
    """The run looks lost, and is resumed elsewhere just before its old processes go on."""
    world.user.session.abandoned = True
    _hold(world, world.scheduler.processes, "frozen_until", 26)


def power_cut(world, _):
    """It may also take Redis with it, and damage the newest checkpoint."""
    world.user.session.abandoned = True
    for process in world.scheduler.processes:
        process.dead = True
    sound = world.oracle.sound_checkpoints()
    if len(sound) > 1 and world.struck.count("power_cut") == 1 and stored_status(world.folder).active:
        path = Path(world.checkpoints.folder.path, f"{sound[-1]:06d}.qck")
        path.write_bytes(path.read_bytes()[: world.random.randrange(path.stat().st_size)])
        world.oracle.note_damage(sound[-1])
    if world.random.random() < 0.5:
        restart_redis(world, None)


def sleep_machine(world, _):
    _hold(world, world.scheduler.processes, "frozen_until", 5, 45)


def step_clock(world, _):
    step = world.random.choice([-3600, -10, -0.5, 10, 3600])
    world.scheduler.log("by", step)
    world.runtime.clock_offset += step


def flaky_network(world, _):
    _hold(world, [world.network], "flaky_until", 0.01, 1, 4)


def freeze_redis(world, _):
    _hold(world, [world.network], "frozen_until", 0.5, 3, 8)


def slow_store(world, _):
    _hold(world, [world.network], "slow_until", *world.slow_seconds)


def long_outage(world, _):
    world.user.expected_errors.append(_NO_ANSWER)
    _hold(world, [world.network], "down_until", 125)


def fail_over(world, _):
    """The replica that takes over lacks the last writes. A long lag is the same as a restart from an old dump."""
    world.server.replicate()
    replica = world.replica = object()
    world.scheduler.sleep(world.random.choice([0.05, 0.3, 3]) * world.random.random())
    if world.replica is replica:  # A later failover may have taken the replica for itself.
        world.scheduler.log("promotes the replica")
        world.server.promote_replica()
        world.oracle.note_loss()
        _hold(world, [world.network], "down_until", 0, 1)


def restart_redis(world, _):
    world.server.call("FLUSHDB")
    world.oracle.note_loss()
    _hold(world, [world.network], "down_until", 0, 1)


def lose_segment(world, _):
    if keys := sorted(world.server.call("KEYS", f"{world.table.prefix}*")):
        world.scheduler.log("deletes", key := world.random.choice(keys))
        world.server.call("DEL", key)
        world.oracle.note_loss()


def fill_redis(world, _):
    world.user.expected_errors.append(_FULL_REDIS)
    world.server.set_full(True)
    world.scheduler.sleep(world.random.choice([0.1, 3]))
    world.server.set_full(False)


def fill_disk(world, _):
    world.user.expected_errors.append(_FULL_DISK)
    _hold(world, [world.disk], "full_until", 0.5, 4)


def copy_folder(world, _):
    copy = RunFolder.at(shutil.copytree(str(world.folder), _free_place(world)))
    require(copy.is_copy() and not world.folder.is_copy(), "a copy is not told from its original")


def move_folder(world, _):
    """Another run then takes the folder's place."""
    place = _take_folder_away(world)
    shutil.copytree(str(world.folder), place, ignore=shutil.ignore_patterns("*.partial"))
    (place / "run.json").write_text(json.dumps(world.folder.read("run") | {"id": "another run"}))
    world.oracle.note_foreign(place)


def delete_folder(world, _):
    """It goes into the trash, from where the user resumes it."""
    world.oracle.note_foreign(_take_folder_away(world))


def _take_folder_away(world):
    world.user.expected_errors.append(_NO_FOLDER)
    place = Path(str(world.folder))
    world.folder = RunFolder.at(place.rename(_free_place(world)))
    require(not world.folder.is_copy(), "a moved run is taken for a copy")
    return place


def _free_place(world):
    return Path(str(world.folder)).with_name(f"folder-{len(world.struck)}")


def scale(world, _):
    world.user.scale(workers := world.random.randint(0, 4))
    if not workers:
        world.scheduler.sleep(world.random.uniform(0, 4))
        world.user.scale(world.random.randint(1, 4))


def stop(world, _):
    world.user.stopped = True
    with suppress(QarenaError):
        world.user.record.request_stop()


_OF_PROCESSES = (kill_worker, kill_coordinator, freeze_worker, freeze_coordinator, cut_off_worker, freeze_session)
_OF_CLOCKS = (sleep_machine, step_clock)
_OF_REDIS = (flaky_network, slow_store, freeze_redis, long_outage, fail_over, restart_redis, lose_segment, fill_redis)
_OF_FOLDERS = (fill_disk, copy_folder, move_folder, delete_folder)
_OF_ANY_RUN = (*_OF_CLOCKS, *_OF_REDIS, *_OF_FOLDERS, power_cut, scale, stop)
THREAD_FAULTS = [fault.__name__ for fault in _OF_ANY_RUN]
"""These can strike a run with `--in-process` too."""
FAULTS = {fault.__name__: fault for fault in (*_OF_PROCESSES, *_OF_ANY_RUN)}
