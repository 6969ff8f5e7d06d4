"""`python -m tests.simulation SEED` replays a schedule and prints its events. `FIRST END` plays a range of seeds."""

import argparse
import logging
import sys

from tests.simulation.runner import failure_report, running_server, trace_lines
from tests.simulation.world import World


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int, nargs="?")
    arguments = parser.parse_args()
    logging.getLogger("qarena").addHandler(logging.NullHandler())
    seeds, failed = range(arguments.first, arguments.end or arguments.first + 1), 0
    with running_server() as server:
        for seed in seeds:
            world = World(seed, server).play()
            if arguments.end is None:
                print(world.schedule, *trace_lines(world), sep="\n")
            if world.complaint:
                failed += 1
                print(failure_report(world), flush=True)
    print(f"{failed} of {len(seeds)} schedules failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
