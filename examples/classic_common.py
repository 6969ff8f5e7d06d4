"""What the four classic experiments share: a run that trains in stages, a stopwatch, and the chart."""

import argparse
import json
import logging
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import qarena

try:
    from matplotlib.figure import Figure
except ImportError:
    raise SystemExit("The charts need matplotlib: pip install 'qarena[charts]'") from None

COLOURS = {"classic": "tab:blue", "default": "tab:orange", "random": "tab:gray"}

cpu_seconds = Counter()


def options(description, chart, **counts):
    """Reads the command line: `-o` for the chart, and a flag for each of `counts`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=Path(chart), help="the chart")
    for name, (default, meaning) in counts.items():
        many = "+" if isinstance(default, list) else None
        parser.add_argument(f"--{name}", type=_positive, nargs=many, default=default, metavar="N", help=meaning)
    arguments = parser.parse_args()
    if not arguments.output.parent.is_dir():
        parser.error(f"there is no folder {arguments.output.parent}")
    logging.getLogger("qarena").setLevel(logging.ERROR)  # each stage would repeat the warning about unseen positions
    return arguments


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


@contextmanager
def timed(name):
    began = time.process_time()
    yield
    cpu_seconds[name] += time.process_time() - began


def stages(game, preset, totals, seed, **flags):
    """Yields one run each time that it has trained for the next of `totals` episodes in all.

    It goes through the same worker and store as any run, in this process, where one seed gives one result.
    """
    quiet = {"tournament_share": 0, "evaluation_games": 0, "keep_checkpoints": 1}
    with TemporaryDirectory() as runs:
        done = 0
        for total in sorted(set(totals)):
            stage = {"episodes": total - done, "runs": runs, "in_process": True, "workers": 1, "threads": 1}
            if done:
                yield qarena.resume(preset, **stage)
            else:
                yield qarena.train(game, name=preset, preset=preset, seed=seed, set=quiet, **stage, **flags)
            done = total


def panels(*titles):
    figure = Figure(figsize=(1 + 4.2 * len(titles), 3.8), layout="constrained")
    row = figure.subplots(1, len(titles), squeeze=False)[0]
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, loc="left", fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def finish(figure, output, results):
    """Saves the chart, and prints the figures behind it as JSON."""
    figure.savefig(output, dpi=100)
    seconds = {name: round(total, 1) for name, total in cpu_seconds.items()}
    print(json.dumps({**results, "cpu_seconds": seconds, "chart": str(output)}))
