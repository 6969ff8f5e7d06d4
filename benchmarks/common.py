"""What the benchmarks share: running qarena as a user would, and writing results as JSON and a plot."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure

RESULTS = Path(__file__).parent / "results"
QARENA = str(Path(sys.executable).with_name("qarena"))


def qarena(*arguments: object) -> Any:
    """Runs a command with `--json`, and returns its object, or a list where it prints several."""
    done = subprocess.run([QARENA, *map(str, arguments), "--json"], stdout=subprocess.PIPE, text=True, check=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return lines[0] if len(lines) == 1 else lines


def trained(game: str, run: Path, *arguments: object) -> dict[str, Any]:
    """The figures of a run in the folder `run`, which is trained first unless it is there."""
    if not run.exists():
        qarena("train", game, "--runs", run.parent, "--name", run.name, *arguments)
    task = qarena("status", run)["tasks"][game]
    figures = {key: task[key] for key in ("seconds", "episodes", "moves", "rows", "sync_share")}
    return figures | {"moves_per_second": task["moves"] / task["seconds"]}


@contextmanager
def scratch_runs() -> Iterator[Path]:
    """A runs folder that is removed afterwards."""
    with TemporaryDirectory(prefix="qarena-benchmark-") as folder:
        yield Path(folder)


def report(name: str, results: Mapping[str, Any], panels: Mapping[str, Mapping[str, float]]) -> None:
    """Prints `results` and writes them to results/NAME.json; NAME.png gets a bar chart for each of `panels`."""
    RESULTS.mkdir(exist_ok=True)
    text = json.dumps({"benchmark": name, "machine": _machine(), **results}, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    figure = Figure(figsize=(8, sum(0.9 + 0.35 * len(bars) for bars in panels.values())), layout="constrained")
    for axes, (title, bars) in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels.items(), strict=True):
        labels = [f"{value:,.0f}" if value >= 1000 else f"{value:.3g}" for value in bars.values()]
        axes.bar_label(axes.barh(list(bars), list(bars.values())), labels, padding=3)
        axes.set_title(title, loc="left")
        axes.margins(x=0.15)
        axes.invert_yaxis()
    figure.savefig(RESULTS / f"{name}.png", dpi=120)
    print(text)


def _machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {"processor": model[1] if model else platform.processor(), "cores": os.cpu_count()}
