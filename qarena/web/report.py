"""Reads the runs and sweeps that `qarena report` names, and writes their page."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from qarena.core.errors import InputError
from qarena.render.pages import report_html
from qarena.runs.sweep_results import read_sweep
from qarena.store.disk.runs import Runs
from qarena.store.disk.storage_path import StoragePath
from qarena.store.disk.sweeps import find_sweep
from qarena.store.location import locate
from qarena.web.run_catalog import read_report


def write_report(references: Sequence[str], output: str, runs: str | None) -> list[str]:
    """`references` are the names or paths of runs and sweeps. Returns their names on the page."""
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a web page: end its name in .html, not {output!r}")
    reports, sweeps = {}, {}
    for reference in references:
        if sweep := find_sweep(Runs(runs), reference):
            sweeps[str(sweep)] = read_sweep(sweep)
            continue
        with closing(locate(reference, runs)) as location:
            reports[str(location.folder)] = reference, read_report(location)
    # Runs from different folders may share a name. Those are called by what was typed.
    namesakes = Counter(report.name for _, report in reports.values())
    named = [replace(one, name=typed) if namesakes[one.name] > 1 else one for typed, one in reports.values()]
    StoragePath.at(output).write(report_html(named, list(sweeps.values())).encode())
    return [*(sweep.name for sweep in sweeps.values()), *(report.name for report in named)]
